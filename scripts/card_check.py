"""Try figbench on a machine with a card and no package index, in under eight minutes.

    python scripts/card_check.py prepare --python-version 3.12    (where pip has an index)
    python scripts/card_check.py run --out card-check             (on the card's machine)

`run` takes the card-marked tests and a short run of every installed backend, carries on past
failures, and leaves its logs and reports in one folder.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WHEELHOUSE = ROOT / "wheelhouse"
PIP = (sys.executable, "-m", "pip")
PLATFORMS = [f"manylinux_2_{minor}_x86_64" for minor in range(17, 35)] + ["manylinux2014_x86_64"]
TOO_LARGE_TO_CARRY = (
    "grpcio",
    "numpy",
    "playwright",
    "scipy",
    "tensorboard",
    "tensorboard_data_server",
    "uv",
)
TOTAL_SECONDS = 470
RUN_SECONDS = 270
GRACE_SECONDS = 15  # pytest-xdist waits 10 s for its workers before it reports
SHORT_RUN = ("--workload", "cifar2", "--repeats", "1", "--mode", "tuned", "--mode", "stock")
FEW_THREADS = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}
# XLA leaves convolutions out of its CUDA graphs unless asked. This tries whether asking pays.
XLA_GRAPHS = {
    "XLA_FLAGS": "--xla_gpu_enable_command_buffer=+CONVOLUTION --xla_gpu_graph_min_graph_size=1"
}
LIST_BACKENDS = (
    "from figbench.install.installation import every_installation, select;"
    "from figbench.machine.devices import choose_device;"
    "print(*(each.name for each in select(['all'], every_installation(), choose_device(%r))))"
)


def prepare(python_version: str) -> None:
    """Fill the wheelhouse with figbench, Keras, the test tools and what they need."""
    for stale in WHEELHOUSE.glob("*.whl"):
        stale.unlink()
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", WHEELHOUSE, ROOT], check=True)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = [*project["dependencies"], *project["optional-dependencies"]["test"], "keras"]
    target = ["--python-version", python_version, *(f"--platform={name}" for name in PLATFORMS)]
    download = [*PIP, "download", "--only-binary=:all:", *target, "--dest", str(WHEELHOUSE)]
    subprocess.run([*download, *needs], check=True)
    for name in TOO_LARGE_TO_CARRY:
        for large in WHEELHOUSE.glob(f"{name}-*.whl"):
            large.unlink()


def install_missing(site: Path) -> dict[str, str]:
    """Unpack the wheels that this Python lacks, and return an environment that finds them."""
    present = {each.name.lower().replace("-", "_") for each in distributions()}
    wheels = [w for w in WHEELHOUSE.glob("*.whl") if w.name.split("-")[0].lower() not in present]
    if wheels:
        options = ["--quiet", "--no-index", "--no-deps", "--target", str(site)]
        options += ["--ignore-requires-python"]  # figbench's source also runs on the card's 3.12
        subprocess.run([*PIP, "install", *options, *wheels], check=True)
    # The source comes first; figbench's wheel is there for its entry points.
    paths = (ROOT / "bench", ROOT / "backends", site)
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONUNBUFFERED": "1"}


def attempt(arguments: list[str], seconds: float, log: Path, environment: dict[str, str]) -> str:
    with log.open("a") as file:
        print("$ python", *arguments, file=file, flush=True)
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=ROOT,
            env=environment,
            stdout=file,
            stderr=file,
            process_group=0,
        )
    with suppress(subprocess.TimeoutExpired):
        return f"exit {process.wait(seconds - GRACE_SECONDS)}"
    process.send_signal(signal.SIGINT)  # figbench and pytest both report what they finished
    with suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    return f"stopped after {seconds:.0f} s"


def run(out: Path, device: str, site: Path) -> bool:
    started = time.monotonic()
    out.mkdir(parents=True, exist_ok=True)
    environment = install_missing(site)
    listing = [sys.executable, "-c", LIST_BACKENDS % device]
    backends = subprocess.check_output(listing, env=environment, text=True).split()
    # Each run leaves its spare time to those after it, and PyTorch takes longest to compile.
    runs = [("jax-graphs", "jax", XLA_GRAPHS)] if "jax" in backends else []
    runs += [(backend, backend, {}) for backend in backends]
    outcomes = {}
    for done, (name, backend, extra) in enumerate(runs):
        report = str(out / f"{name}.json")
        options = ["--backend", backend, "--device", device, *SHORT_RUN, "--out", report, "--force"]
        share = (started + RUN_SECONDS - time.monotonic()) / (len(runs) - done)
        command = ["-m", "figbench", "run", *options]
        outcomes[name] = attempt(command, share, out / "runs.log", environment | extra)

    # Tests only compare values, so they can share the card.
    processes = min(12, max(1, (os.cpu_count() or 1) * 3 // 4))
    tests = ["-m", "pytest", "-m", "card", "-v", "--tb=short", "-n", str(processes)]
    tests += ["--dist", "worksteal"]  # spreads the backends, so that none waits for the end
    left = started + TOTAL_SECONDS - time.monotonic()
    outcomes["tests"] = attempt(tests, left, out / "tests.log", environment | FEW_THREADS)
    print((out / "runs.log").read_text())
    for name, outcome in outcomes.items():
        print(f"{name}: {outcome}")
    print(f"Logs and reports: {out}")
    return set(outcomes.values()) == {"exit 0"}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("prepare").add_argument("--python-version", default="3.12")
    run_options = commands.add_parser("run")
    run_options.add_argument("--out", type=Path, default=Path("card-check"))
    run_options.add_argument("--device", default="cuda:0")
    arguments = parser.parse_args()
    if arguments.command == "prepare":
        prepare(arguments.python_version)
        return
    with tempfile.TemporaryDirectory() as site:
        sys.exit(0 if run(arguments.out.resolve(), arguments.device, Path(site)) else 1)


if __name__ == "__main__":
    main()
