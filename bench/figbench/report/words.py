"""How numbers and users' text are written, in any format."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal

from figbench.errors import BadInput


def figure(value: float) -> str:
    """At least three significant digits, and no exponent."""
    decimals = max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
    return f"{value:,.{decimals}f}"


def percent(share: float) -> str:
    """As a user would have typed it."""
    return f"{Decimal(f'{share * 100:g}'):f}%"


def rough_percent(share: float) -> str:
    """With two significant digits at least."""
    return f"{share:.0%}" if share >= 0.095 else f"{share * 100:.2g}%"


def span(low: float | None, high: float | None, between: str = " to ", scale: float = 1) -> str:
    """An interval's ends, or nothing if it has none."""
    return f"{figure(low * scale)}{between}{figure(high * scale)}" if low and high else ""


def accuracy_text(share: float) -> str:
    """With enough digits that only no mistake at all reads 100%."""
    digits = (
        2 if share in (0, 1) or share < 0.9998 else max(3, -math.floor(math.log10(1 - share)) - 2)
    )
    return f"{share:.{digits}%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def size_text(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.1f} MiB"


def now() -> str:
    """A run's start. Runs are put in order by it, and two can start within a second."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def timestamp(started: str) -> float:
    try:
        time = datetime.fromisoformat(started)
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(f"a report's start is not a time: {started!r}") from None


def day(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d}"


def printable(text: str) -> str:
    """On one line, with control characters spelt out so that no terminal or parser obeys them."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def by_text(
    labelled: Iterable[tuple[str, str]], total: int, everything: str = "All results"
) -> Iterator[str]:
    """Each text once, after the labels that have it."""
    labels: dict[str, dict[str, None]] = {}
    for label, text in labelled:
        labels.setdefault(text, {})[label] = None
    for text, names in labels.items():
        yield f"{everything if len(names) == total > 1 else '; '.join(names)}: {text}"


def telling_apart(descriptions: Sequence[Mapping[str, str]]) -> list[str]:
    """For each description, the entries that not all share."""
    first = descriptions[0]
    shared = {name for name in first if all(d.get(name) == first[name] for d in descriptions)}
    return [
        ", ".join(f"{name} {value}" for name, value in each.items() if name not in shared)
        for each in descriptions
    ]
