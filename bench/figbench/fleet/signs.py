"""What one run gives reason to suspect. A sign counts only once another run shows it too."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice, takewhile
from statistics import fmean
from typing import Literal, NamedTuple

from figbench.fleet import hardware, limits
from figbench.fleet.card import Card, Quantity
from figbench.fleet.peers import Peers, recent
from figbench.fleet.runs import Run, Series

SETTLED_NIGHTS = 3
"""New software is cleared of a slowdown that begins after so many good nights."""


class Sign(NamedTuple):
    kind: Literal["time", "memory", "faster", "peers", "throttling"]
    about: str
    """A series' key, or a cause of throttling."""
    text: str
    excess: float = 0
    began: int | None = None
    """The number of the night."""
    software: tuple[str, ...] = ()
    """What changed around then that is not the card's doing."""
    machine: tuple[str, ...] = ()


def signs(card: Card, night: int, run: Run, peers: Peers) -> Iterator[Sign]:
    for cause, text in hardware.new_throttling(card.known_hardware, run.figures.sensors).items():
        yield Sign("throttling", cause, text)
    for series in run.context.series:
        if card.nights_to_go(series.key, night) is None and night > card.baseline(series.key)[-1]:
            yield from _against_itself(card, night, run, series, "time", peers)
            yield from _against_itself(card, night, run, series, "memory", peers)
        if not (card.accepted and card.accepted.slower_than_peers):
            yield from against_peers(card, night, run, series, peers)


def changes(card: Card, run: Run, key: str, since: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """In the software and in the machine, between an earlier night and this run."""
    earlier = next(each for each in card.nights[since] if each.reading(key))

    def differences(before: dict[str, str], after: dict[str, str]) -> tuple[str, ...]:
        names = [name for name in before | after if before.get(name) != after.get(name)]
        return tuple(f"{n} {before.get(n, 'none')} -> {after.get(n, 'none')}" for n in names)

    return (
        differences(dict(earlier.software(key)), dict(run.software(key))),
        differences(dict(earlier.context.machine), dict(run.context.machine)),
    )


def against_peers(
    card: Card, night: int, run: Run, series: Series, peers: Peers, strictness: float = 1
) -> Iterator[Sign]:
    key = series.key
    noise, reading = peers.noise(card, key, "time"), run.reading(key)
    if not (reading and (normal := peers.normal(run, key, noise))):
        return
    deviations = [time - normal.time for time in (reading.time, *recent(card, night, run, key))]

    def limit(nights: int) -> float:
        return strictness * noise.limit(nights, normal.variance, limits.FLOORS["time"])

    if excess := limits.excess(deviations, limit):
        began = _beginning(card.before(night, key, "time"), normal.time, excess, night)
        whom = f"its {normal.peers:,} peers" if normal.peers > 1 else "its peer"
        text = f"{series.name} takes {_more(excess)} longer than on {whom}"
        yield Sign("peers", key, text, excess, began)


def _against_itself(
    card: Card, night: int, run: Run, series: Series, quantity: Quantity, peers: Peers
) -> Iterator[Sign]:
    key, baseline = series.key, card.baseline(series.key)
    values = [value for n in baseline if (value := card.value(n, key, quantity)) is not None]
    tonight = getattr(run.reading(key), quantity)
    if tonight is None or not values:
        return
    usual, noise = fmean(values), peers.noise(card, key, quantity)
    limit = partial(
        noise.limit, reference_variance=noise.variance / len(values), floor=limits.FLOORS[quantity]
    )

    def since_baseline() -> Iterator[tuple[int, float]]:
        return takewhile(lambda each: each[0] > baseline[-1], card.before(night, key, quantity))

    earlier = [value for _, value in islice(since_baseline(), max(limits.WINDOWS) - 1)]
    deviations = [value - usual for value in (tonight, *earlier)]
    if excess := limits.excess(deviations, limit):
        began = _beginning(since_baseline(), usual, excess, night)
        good = [n for n, _ in islice(card.before(began, key, quantity), SETTLED_NIGHTS + 1)]
        changed = changes(card, run, key, since=max(good[-1], baseline[-1]))
        what = "takes {} longer" if quantity == "time" else "needs {} more memory"
        yield Sign(
            quantity, key, f"{series.name} {what.format(_more(excess))}", excess, began, *changed
        )
    elif quantity == "time" and (gain := limits.excess([-each for each in deviations], limit)):
        text = f"{series.name} takes {-math.expm1(-gain):.0%} less time"
        mirrored = ((number, 2 * usual - value) for number, value in since_baseline())
        began = _beginning(mirrored, usual, gain, night)
        yield Sign("faster", key, text, gain, began, *changes(card, run, key, since=baseline[-1]))


def _beginning(
    earlier: Iterator[tuple[int, float]], usual: float, excess: float, night: int
) -> int:
    """The night from which a step of this size fits best: the peak of a cumulative sum."""
    total, best = 0.0, 0.0
    for number, value in earlier:
        total += min(value - usual, 1.5 * excess) - excess / 2
        if total > best:
            best, night = total, number
        elif total < best - 2 * excess:
            break
    return night


def _more(excess: float) -> str:
    share = math.expm1(excess)
    return f"{share:.1%}" if share < 0.095 else f"{share:.0%}"
