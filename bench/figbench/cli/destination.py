"""Where something made from reports goes, and in which format."""

import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from figbench.cli.output import writable
from figbench.errors import BadInput
from figbench.publish.formats import latex, markdown, spreadsheet, terminal
from figbench.publish.sheet import Document
from figbench.report.file import find
from figbench.storage import write

_TABLES = {".md": "markdown", ".csv": "csv", ".tex": "latex"}
_OTHERS = {".docx", ".html", ".json", ".pdf", ".png", ".prom", ".svg", ".xlsx", ".xml", *_TABLES}
"""Suffixes under which a terminal's text would pass for something else."""


class Destination:
    def __init__(self, out: Path | None, force: bool, inputs: Sequence[Path]) -> None:
        if (
            out
            and out.is_file()
            and any(path.exists() and out.samefile(path) for path in find(inputs))
        ):
            raise BadInput(f"--out {out} is among the reports to read; write it elsewhere")
        self.path = writable(out, force) if out and str(out) != "-" else None

    def write(self, content: bytes) -> None:
        if self.path is None:
            sys.stdout.buffer.write(content)
            sys.stdout.flush()
            return
        write(self.path, content)
        print(f"Wrote {self.path}")

    def format(self, named: str | None, by_suffix: Mapping[str, str]) -> str:
        suffix = self.path.suffix.lower() if self.path else ""
        if not named and suffix in _OTHERS - by_suffix.keys():
            raise BadInput(
                f"--out {self.path}: this command does not write {suffix} files. "
                f"Use {', '.join(by_suffix)} or .txt, or pass --format."
            )
        return named or by_suffix.get(suffix, "terminal")

    def show(
        self,
        text_format: str | None,
        document: Callable[[], Document],
        records: Callable[[], Iterable[spreadsheet.Record]],
    ) -> None:
        match self.format(text_format, _TABLES):
            case "csv":
                text = spreadsheet.render(records())
            case "markdown":
                text = markdown.render(document())
            case "latex":
                text = latex.render(document())
            case _:
                on_screen = self.path is None and sys.stdout.isatty()
                text = terminal.render(
                    document(), shutil.get_terminal_size()[0] if on_screen else None
                )
        self.write(text.encode())
