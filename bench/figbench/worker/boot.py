"""A worker's first code, run as a script by the backend's interpreter.

That interpreter need not have figbench installed. It is lent the parent's own packages, and
nothing else of the parent's, so the two always run the same code and never share a framework.
"""

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


class Lender:
    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None


if __name__ == "__main__":
    descriptor, folders, *imports = sys.argv[1:]
    sys.meta_path.insert(0, Lender(json.loads(folders)))

    from figbench.worker.serve import serve

    serve(int(descriptor), imports)
    os._exit(0)  # frameworks take seconds to tear down
