"""Where a command's file goes. Trouble is found before the work starts."""

from contextlib import suppress
from pathlib import Path

from figbench.errors import BadInput
from figbench.report.file import read
from figbench.storage import new_stem, require_writable


def new_name() -> str:
    return f"{new_stem()}.json"


def report_path(out: Path, force: bool) -> Path:
    if out.is_dir() or out.suffix.lower() != ".json":
        # A suffix of digits is more likely a version, as in `driver-580.1`, than a file type.
        if not out.is_dir() and (out.suffix[1:2].isalpha() or out.exists() or out.name == "-"):
            raise BadInput(f"--out {out}: expected a .json file or a folder")
        out /= new_name()
    return writable(out, force)


def report_to_resume(out: Path, command: str) -> Path | None:
    """The file itself, or the folder's newest unfinished report of this command."""
    if not out.is_dir():
        return out if out.is_file() else None
    other = None
    for path in sorted(out.glob("*.json"), key=lambda path: path.lstat().st_mtime, reverse=True):
        with suppress(BadInput, OSError):
            if not (report := read(path)).complete:
                if report.command == command:
                    return path
                other = other or f"{path} is of another command: {report.command}"
    if other:
        raise BadInput(f"--resume: {out} has no unfinished run of this command. {other}")
    return None


def writable(path: Path, force: bool) -> Path:
    try:
        taken = path.is_symlink() or path.exists()
    except OSError as error:
        raise BadInput(f"cannot write to {path}: {error.strerror}") from None
    if taken and not path.is_file():
        raise BadInput(f"--out {path} is not a regular file")
    if taken and not force:
        raise BadInput(f"{path} exists. Pass --force to replace it.")
    require_writable(path.parent)
    return path


def picture_path(path: Path, force: bool) -> Path:
    from figbench.publish.plots.canvas import picture_format  # matplotlib is slow to import

    picture_format(path)
    return writable(path, force)
