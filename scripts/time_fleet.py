"""Time `figbench fleet status` on a made-up history, as in `docs/results.md`. It needs 6 GB.

python -m scripts.time_fleet
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from tests.support.reports import report, result

CARDS, NIGHTS = 1000, 365
NOW = datetime.now(UTC)


def variants() -> list[bytes]:
    rng = random.Random(0)

    def cell(name: str, **fields: object) -> object:
        noise = [rng.lognormvariate(0, 0.015) for _ in range(3)]
        return result(0.001 * rng.lognormvariate(0, 0.01), name, noise, **fields)

    cells = (
        [*map(cell, ("figtab1", "figtab3", "cifar1")), cell("figtab3", soak=True)]
        for _ in range(500)
    )
    return [msgspec.json.encode(report(*each, started="WHEN")) for each in cells]


def add_night(history: Path, days_ago: int, reports: list[bytes]) -> None:
    rng, started = random.Random(days_ago), (NOW - timedelta(days_ago)).isoformat().encode()
    for card in range(CARDS):
        content = rng.choice(reports).replace(b"WHEN", started)
        content = content.replace(b"GPU-00000000", b"GPU-%08x" % card)
        (folder := history / "H100" / f"GPU-{card:08x}").mkdir(parents=True, exist_ok=True)
        (folder / f"{days_ago}.json").write_bytes(
            content.replace(b"node7", b"node%d" % (card // 8))
        )


def status(history: Path, case: str) -> None:
    started = time.perf_counter()
    command = [sys.executable, "-m", "figbench", "fleet", "status", str(history)]
    first_line = subprocess.run(command, capture_output=True, text=True).stdout.partition("\n")[0]
    seconds, memory = (
        time.perf_counter() - started,
        resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss,
    )
    print(f"| {case} | {seconds:.1f} s | {memory >> 10} MiB | {first_line} |", flush=True)


def main() -> None:
    healthy = variants()
    with tempfile.TemporaryDirectory() as name:
        history = Path(name)
        for days_ago in range(NIGHTS, 0, -1):
            add_night(history, days_ago, healthy)
        status(history, "with no index")
        status(history, "with the index")
        add_night(history, 0, healthy)
        status(history, "with a new night that is not yet in it")


if __name__ == "__main__":
    main()
