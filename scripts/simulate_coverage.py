"""Print how often the 95% intervals cover the truth, as the table of `docs/results.md`.

python -m scripts.simulate_coverage
"""

from tests.support import coverage

TRIALS = 40_000


def main() -> None:
    print("| case | covers |\n|---|---|")
    for name, case in (coverage.CASES | coverage.REJECTED).items():
        print(f"| {name} | {coverage.share_covered(case, TRIALS):.1%} |", flush=True)


if __name__ == "__main__":
    main()
