"""Time reading data beside the usual loaders, as in `docs/results.md`. It needs 12 GB of disk.

    python -m scripts.time_data [FOLDER:WORKLOAD ...]

Each FOLDER holds class folders of JPEGs. Every figure is from a fresh process, with the files in
the page cache: the median of five, taken in turns. A loader's clock starts after its imports.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

FIGBENCH = """
from figbench.sources.frame import frame_of
from figbench.sources.source import Source
frame = frame_of(workload)
start()
with Source(path) as source:
    source.read("train", frame)
"""
H5PY = """
import h5py
start()
with h5py.File(path) as file:
    count = int(file["num_images"][()])
    x, y = numpy.empty((count, *workload.input.shape), "uint8"), numpy.empty(count, int)
    for i in range(count):
        x[i], y[i] = file[f"img_{i}"][()], file[f"cls_{i}"][()]
"""
KERAS = """
import keras
keras.ops.zeros(1)
height, width, channels = workload.input.shape
start()
options = {"color_mode": "rgb" if channels == 3 else "grayscale", "image_size": (height, width)}
for x, y in keras.utils.image_dataset_from_directory(path, shuffle=False, verbose=False, **options):
    pass
"""
PROGRAM = """
import sys, time, numpy, pathlib
from figbench.spec.load import load
path, workload, started = pathlib.Path(sys.argv[1]), load(sys.argv[2]), []
start = lambda: started.append(time.perf_counter())
{}
print(time.perf_counter() - started[0])
"""


def loader_seconds(code: str, path: Path, workload: str, cache: str) -> float:
    command = [sys.executable, "-c", PROGRAM.format(code), path, workload]
    environment = os.environ | {"FIGBENCH_CACHE": cache}
    return float(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def inspect(path: Path, workload: str, watch: bool = False) -> tuple[float, int]:
    """The whole command's seconds with an empty cache, and the peak memory of all its processes."""
    command = [sys.executable, "-m", "figbench", "data", "inspect", path, "--workload", workload]
    with tempfile.TemporaryDirectory() as cache:
        started, peak, nowhere = time.perf_counter(), 0, subprocess.DEVNULL
        environment = os.environ | {"FIGBENCH_CACHE": cache}
        process = psutil.Popen(command, env=environment, stdout=nowhere, stderr=nowhere)
        while watch and process.poll() is None:
            try:
                family = (process, *process.children())
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.02)
        assert not process.wait()
        return time.perf_counter() - started, peak


def side_by_side(name: str, path: Path, workload: str, opponent: str) -> None:
    def turn() -> list[float]:
        with tempfile.TemporaryDirectory() as cache:
            loaders = (opponent, FIGBENCH, FIGBENCH)
            seconds = [loader_seconds(code, path, workload, cache) for code in loaders]
        return [*seconds, inspect(path, workload)[0]]

    theirs, ours, cached, whole = map(
        statistics.median, zip(*(turn() for _ in range(5)), strict=True)
    )
    times = f"{theirs:.2f} s | {ours:.2f} s | {theirs / ours:.1f}x | {cached:.2f} s | {whole:.2f} s"
    print(f"| {name}, for {workload} | {times} |", flush=True)


def generated(folder: str, count: int) -> Path:
    path = Path(folder, f"{count}.h5")
    command = ["-m", "figbench", "data", "generate", "--count", str(count), "--out", path]
    subprocess.run([sys.executable, *command], capture_output=True, check=True)
    return path


def main() -> None:
    print("| data | the usual loader | figbench | ratio | cached | `data inspect`, uncached |")
    print("|---|---|---|---|---|---|")
    for argument in sys.argv[1:]:
        folder, _, workload = argument.rpartition(":")
        side_by_side(folder, Path(folder), workload, KERAS)
    with tempfile.TemporaryDirectory() as folder:
        files = {count: generated(folder, count) for count in (5000, 50_000, 500_000)}
        side_by_side("50,000 FigTab pictures", files[50_000], "figtab3", H5PY)
        print("\n| pictures | their size | `data inspect` | peak memory |\n|---|---|---|---|")
        for count, path in files.items():
            seconds, peak = inspect(path, "figtab3")[0], inspect(path, "figtab3", watch=True)[1]
            sizes = (count * 48 * 48 * 3 >> 20, peak >> 20)
            print(f"| {count:,} | {sizes[0]:,} MiB | {seconds:.1f} s | {sizes[1]:,} MiB |")


if __name__ == "__main__":
    main()
