"""Print what the nightly verdict raises and catches, as the table of `docs/results.md`.

python -m scripts.simulate_alarms
"""

from concurrent.futures import ProcessPoolExecutor

from tests.support.alarms import figures

CARD_NIGHTS, TRIALS = 100_000, 4000
CASES = {
    "8 cards": {"cards": 8},
    "8 cards, Student-t noise": {"cards": 8, "tails": 5},
    "a lone card": {"cards": 1},
    "a lone card, Student-t noise": {"cards": 1, "tails": 5},
    "8 cards, 5-night baseline": {"cards": 8, "baseline": 5},
    "a lone card, 5-night baseline": {"cards": 1, "baseline": 5},
}


def row(name: str) -> str:
    alarms, tenth, twentieth, decay = figures(CARD_NIGHTS, TRIALS, **CASES[name]).values()
    return f"| {name} | {alarms:.2f} | {tenth:.1%} | {twentieth:.1%} | {decay:.1%} |"


def main() -> None:
    print(
        "| fleet | false alarms in 1,000 card-nights | 10% caught on the first night "
        "| 5% caught within three | worst decay when caught |\n|---|---|---|---|---|"
    )
    with ProcessPoolExecutor() as pool:
        for line in pool.map(row, CASES):
            print(line, flush=True)


if __name__ == "__main__":
    main()
