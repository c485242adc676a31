"""Time the commands that read reports, over folders of growing size, as in `docs/results.md`.

    python -m scripts.time_readers

Each report is a default run's, with seven results of three repeats. They are copies of a real one,
with jittered times, so the figures in them mean nothing.
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from figbench.report.file import encode, read

REAL = Path(__file__).parents[1] / "results" / "amd-zen3-2-cores" / "standard.json"
COUNTS = (1, 1000, 10_000)
COMMANDS = ("table {}", "table {} --format csv", "compare {} {}")


def fill(folder: Path, count: int, cards: int) -> None:
    real, rng = read(REAL), random.Random(0)
    kept = [each for each in real.results if (each.backend, each.mode) == ("jax", "tuned")]

    def jittered(repeat):
        factor = rng.lognormvariate(0, 0.02)
        return replace(repeat, step_seconds=[factor * each for each in repeat.step_seconds])

    for number in range(count):
        results = [replace(each, repeats=[*map(jittered, each.repeats)]) for each in kept]
        device = replace(real.device, name="Made-up card", uuid=f"GPU-{number % cards:08x}")
        (folder / f"{number}.json").write_bytes(
            encode(replace(real, results=results, device=device))
        )


def seconds(command: str, folder: Path) -> float:
    words = [str(folder) if word == "{}" else word for word in command.split()]
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "figbench", *words], stdout=subprocess.DEVNULL)
    assert done.returncode in (0, 5)
    return time.perf_counter() - started


def main() -> None:
    print("| reports | cards |", *(f"`{each.format('F', 'F')}` |" for each in COMMANDS))
    print("|---" * (2 + len(COMMANDS)) + "|")
    for count in COUNTS:
        for cards in dict.fromkeys((min(10, count), count)):
            with tempfile.TemporaryDirectory() as name:
                fill(folder := Path(name), count, cards)
                times = [statistics.median(seconds(c, folder) for _ in range(3)) for c in COMMANDS]
            print(f"| {count:,} | {cards:,} |", *(f"{each:.2f} s |" for each in times), flush=True)


if __name__ == "__main__":
    main()
