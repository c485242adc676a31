"""Print how often `figbench compare` gives each verdict, as the table of `docs/results.md`.

python -m scripts.simulate_verdicts
"""

from tests.support.verdicts import shares

TRIALS = 100_000
VERDICTS = ("slower", "same", "inconclusive", "faster")
CASES = {
    "5 repeats, 1.5% noise": {},
    "the same, with Student-t tails (5 degrees of freedom)": {"tails": 5},
    "3 repeats, 1.5% noise": {"repeats": 3},
    "3 repeats, 5% noise": {"repeats": 3, "noise": 0.05},
}


def main() -> None:
    print(f"| case | true slowdown | {' | '.join(VERDICTS)} |\n{'|---' * 6}|")
    for name, options in CASES.items():
        for slowdown in (0, 0.1) if options else (0, 0.03, 0.05, 0.1):
            found = shares(slowdown, TRIALS, **options)
            print(f"| {name} | {slowdown:.0%} |", *(f"{found[each]:.2%} |" for each in VERDICTS))


if __name__ == "__main__":
    main()
