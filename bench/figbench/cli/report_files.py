"""`figbench validate` and `figbench anonymize`, which take reports one by one."""

from collections.abc import Sequence
from pathlib import Path

from figbench.cli.output import writable
from figbench.errors import BadInput, Exit
from figbench.report.anonymize import anonymized
from figbench.report.file import encode, find, read
from figbench.report.validate import faults
from figbench.report.words import counted, printable
from figbench.storage import write

MOST_SHOWN = 10


def validate(paths: Sequence[Path]) -> Exit:
    status = Exit.FINE
    for path in find(paths):
        try:
            report = read(path)
            lines = [f"{path}: {fault}" for fault in faults(report)]
        except BadInput as error:
            lines = [str(error)]
        if lines:
            status = Exit.BAD_INPUT
            more = len(lines) - MOST_SHOWN
            lines = lines[:MOST_SHOWN] + [f"{path}: and {more:,} more"] * (more > 0)
        else:
            unfinished = "" if report.complete else " of a run that did not finish"
            lines = [f"{path}: valid, with {counted(len(report.results), 'result')}{unfinished}"]
        print(*map(printable, lines), sep="\n")
    return status


def anonymize(paths: Sequence[Path], out: Path, force: bool) -> None:
    sources: dict[Path, Path] = {}
    for given in paths:
        if out.is_dir() and given.resolve() in out.resolve().parents:
            raise BadInput(f"--out {out} is among the reports to read; write it outside {given}")
        for path in find([given]):
            name = path.relative_to(given) if given.is_dir() else path.name
            target = out if out.suffix.lower() == ".json" else out / name
            if sources.setdefault(target, path) != path:
                raise BadInput(f"{sources[target]} and {path} would both be written to {target}")
    # All are read first, so that a bad one leaves nothing half done.
    contents = {target: encode(anonymized(read(path))) for target, path in sources.items()}
    for target in [writable(target, force) for target in contents]:
        write(target, contents[target])
        print(f"Wrote {target}")
