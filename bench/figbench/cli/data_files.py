"""`figbench data fetch` and `figbench data generate`."""

import shlex
from functools import partial
from pathlib import Path

from figbench.cli.output import writable
from figbench.cli.sources import bar
from figbench.data import figtab_file
from figbench.errors import BadInput
from figbench.report.words import counted
from figbench.sources import downloads
from figbench.storage import atomically


def fetch(name: str, folder: Path, url: str | None, force: bool) -> None:
    download = downloads.DOWNLOADS[name]
    path, url = folder / download.name, url or download.url
    if download.is_at(path):
        print(f"Already there, with the right checksum: {path}")
    elif path.is_file() and not force:
        raise BadInput(f"{path} exists, but has the wrong checksum. Pass --force to replace it.")
    else:
        progress = partial(bar, f"Fetching {url}")
        downloads.fetch(url, download.sha256, writable(path, force), progress)
        print(f"Wrote {path}")
    options = shlex.join(["--workload", download.workload, "--data", str(path)])
    print(f"{download.credit}. It needs no unpacking:\n  figbench run --backend all {options}")


def generate(out: Path, task: str, count: int, side: int, seed: int, force: bool) -> None:
    label = f"{counted(count, 'picture')} of {side}x{side} for the {task} task"
    with atomically(writable(out, force)) as draft, bar(f"Drawing {label}", count) as advance:
        figtab_file.write(draft, task, count, side, seed, advance)
    print(f"Wrote {out}: {label}, with seed {seed}")
