"""`figbench compare`."""

from collections.abc import Sequence
from pathlib import Path

from figbench.cli.destination import Destination
from figbench.cli.shares import share
from figbench.cli.text import say
from figbench.compare.cells import gather, name_devices
from figbench.compare.pairing import pair, sides
from figbench.compare.selection import resolve, selected
from figbench.compare.verdict import Floors, judge, time_metric
from figbench.errors import Exit, Unavailable, gravest
from figbench.publish import comparison, records
from figbench.report.file import find, read_outline
from figbench.report.words import printable


def compare(
    base_path: Path,
    new_path: Path,
    across: Sequence[str],
    only: Sequence[str],
    floor_options: tuple[str, str],
    text_format: str | None,
    destination: Destination,
) -> Exit:
    floors = Floors(*map(share, ("--floor", "--memory-floor"), floor_options))
    base, new = (gather(map(read_outline, find([path]))) for path in (base_path, new_path))
    name_devices(base + new)
    selection = resolve("--only", only, base + new)
    fields, base, new = sides(across, selected(selection, base), selected(selection, new))
    if not (base or new):
        raise Unavailable("there are no results to compare")
    metric = time_metric(fields, base + new)
    outcomes = [judge(each, floors, metric) for each in pair(base, new, fields)]
    refused = [outcome for outcome in outcomes if outcome.verdict == "refused"]
    if len(refused) < len(outcomes):
        destination.show(
            text_format,
            lambda: comparison.document(outcomes, metric, floors),
            lambda: records.of_outcomes(outcomes, metric),
        )
    for reason in comparison.reasons(refused):
        say(f"figbench: not compared: {printable(reason)}")
    return gravest(outcome.exit_status for outcome in outcomes)
