"""Measure the errors of correct code against the check's bounds.

    python -m scripts.measure_bounds [--seeds N] [--batch N] [--precision P] [--mode M]
                                     [BACKEND_OR_EMULATION ...]

Prints the table of `docs/check.md`: the worst case over the seven workloads and all seeds.
"""

import argparse
import itertools
from collections.abc import Iterator

from figbench.check.bounds import BOUNDS
from figbench.check.evidence import checked_workload
from figbench.check.verdict import Finding
from figbench.spec.load import BUILT_IN, load
from tests.support.checking import ON_A_CPU, Target, evidence, findings, framework_process
from tests.support.numpy_backend import EMULATIONS, emulating

KINDS = ("loss", "gradient", "update", "two steps")


def measure(name: str, options: argparse.Namespace) -> Iterator[Finding]:
    for source, seed in itertools.product(BUILT_IN, range(options.seeds)):
        workload = checked_workload(load(source, options.batch), options.mode)
        if name in EMULATIONS:
            bounds = BOUNDS["cuda", EMULATIONS[name][0]]
            with emulating(name):
                gathered = evidence(Target(), workload, seed)
        else:
            target = Target(name, precision=options.precision, mode=options.mode)
            bounds = target.bounds
            with framework_process(target) as call:
                gathered = call(evidence, target, workload, seed)
        yield from findings(workload, gathered, bounds, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*ON_A_CPU, *EMULATIONS])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--batch", type=int)
    parser.add_argument("--precision", default="fp32", help="of backends; emulations have theirs")
    parser.add_argument("--mode", default="tuned")
    arguments = parser.parse_args()
    print(f"| | {' | '.join(KINDS)} |\n|{'---|' * (len(KINDS) + 1)}")
    for name in arguments.names:
        found = list(measure(name, arguments))
        cells = []
        for kind in KINDS:
            these = [finding for finding in found if kind in finding.what]
            error = max(finding.error or 0 for finding in these)
            cells.append(f"{error:.0e} ({max(finding.share_of_bound for finding in these):.0%})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
