"""One card's case, as a zip file for its vendor. It keeps the UUID, and no host name or path."""

import io
import math
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from figbench.fleet.card import Card
from figbench.fleet.runs import CEILINGS, COUNTS, Run
from figbench.fleet.summary import why
from figbench.fleet.verdict import Verdict
from figbench.publish.formats import spreadsheet
from figbench.report.anonymize import anonymized, scrubbed
from figbench.report.file import encode, read
from figbench.report.flags import THROTTLES
from figbench.report.words import printable

LAST_NIGHTS = 14
_GUIDE = """\
figbench trains fixed networks on fixed data, checks the maths against a float64 reference, and
times each step. To repeat the latest run:

    {command}

nights.csv has every run of this card: step times, clocks, temperature, power, throttling, error
counts and measured ceilings. reports/ has the raw reports of its baseline, of the night when the
trouble began, of any wrong results and of its last nights.
"""


def bundle(card: Card, verdict: Verdict) -> bytes:
    baseline = {
        n for series in card.latest.context.series for n in card.baseline(series.key).nights
    }
    chosen = [
        run
        for number, night in enumerate(card.nights)
        if number in baseline
        or number >= len(card.nights) - LAST_NIGHTS
        or night[0].figures.started == verdict.began
        or any(run.figures.status == "wrong_result" for run in night)
        for run in night
    ]
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, run in enumerate(chosen, start=1):
            report = read(Path(run.file))
            report = replace(anonymized(report), device=report.device)
            archive.writestr(f"reports/{number:03}-{_time(run):%Y%m%d-%H%M%S}.json", encode(report))
        facts = {
            "Card": f"{report.device.name}, {report.device.uuid or 'a CPU'}",
            "Driver": report.device.driver,
            "Verdict": verdict.kind,
            "Findings": scrubbed(why(verdict), card.latest.context.host),
        }
        head = "".join(f"{name}: {printable(text)}\n" for name, text in facts.items() if text)
        archive.writestr(
            "README.txt", f"{head}\n{_GUIDE.format(command=printable(report.command))}"
        )
        archive.writestr("nights.csv", spreadsheet.render(_records(card, baseline)))
    return output.getvalue()


def _time(run: Run) -> datetime:
    return datetime.fromtimestamp(run.figures.started, UTC)


def _records(card: Card, baseline: set[int]) -> Iterator[spreadsheet.Record]:
    for number, night in enumerate(card.nights):
        for run in night:
            context, figures, sensors = run.context, run.figures, run.figures.sensors
            times = zip(context.series, figures.readings, strict=True)
            seconds = {series.name: math.exp(reading.time) for series, reading in times}
            for cell in seconds or [""]:
                yield {
                    "started": _time(run).isoformat(),
                    "baseline": number in baseline,
                    "rerun": figures.rerun,
                    "trouble": scrubbed(figures.trouble, context.host),
                    "cell": cell,
                    "step_seconds": seconds.get(cell),
                    "driver": dict(context.machine).get("driver"),
                    "lowest_sm_clock_mhz": sensors.lowest_mhz,
                    "highest_celsius": sensors.celsius,
                    "highest_watts": sensors.watts,
                    "pcie_width": sensors.pcie_width,
                    **{f"{n}_share": v for n, v in zip(THROTTLES, sensors.throttled, strict=True)},
                    **dict(zip(COUNTS, sensors.counts, strict=True)),
                    **dict(zip(CEILINGS, sensors.ceilings, strict=True)),
                }
