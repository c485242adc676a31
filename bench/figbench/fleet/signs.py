"""What one run gives reason to suspect. A sign counts only once another run shows it too."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice, takewhile
from statistics import median
from typing import Literal, NamedTuple

from figbench.fleet import hardware, limits
from figbench.fleet.card import Card, Quantity
from figbench.fleet.peers import Peers, recent, scatter
from figbench.fleet.runs import Run, Series

SETTLING_NIGHTS = range(3, 6)
"""So many first nights under new software show what the software itself costs."""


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
    judged = [each for each in run.context.series if _has_baseline_before(card, each.key, night)]
    for cause, text in hardware.new_throttling(card.known_hardware, run.figures.sensors).items():
        keys = [series.key for series in judged[:1]]
        changed = [changes(card, run, key, card.baseline(key).nights[-1]) for key in keys]
        software, machine = changed[0] if changed else ((), ())
        # New code may draw more power, but no code should make a card overheat.
        yield Sign("throttling", cause, text, 0, None, software * (cause == "power_cap"), machine)
    for series in judged:
        yield from _against_itself(card, night, run, series, "time", peers)
        yield from _against_itself(card, night, run, series, "memory", peers)
    allowed = math.log(card.accepts[0].peer_ratio) if card.accepts else 0
    for series in run.context.series:
        yield from _against_peers(card, night, run, series, peers, allowed)


def _has_baseline_before(card: Card, key: str, night: int) -> bool:
    baseline = card.baseline(key)
    return baseline.nights_to_go(night) is None and night > baseline.nights[-1]


def changes(card: Card, run: Run, key: str, since: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """In the software and in the machine, between an earlier night and this run."""
    earlier = card.run_of(since, key)

    def differences(before: dict[str, str], after: dict[str, str]) -> tuple[str, ...]:
        names = [name for name in before | after if before.get(name) != after.get(name)]
        return tuple(f"{n} {before.get(n, 'none')} -> {after.get(n, 'none')}" for n in names)

    return (
        differences(dict(earlier.software(key)), dict(run.software(key))),
        differences(dict(earlier.context.machine), dict(run.context.machine)),
    )


def _against_peers(
    card: Card, night: int, run: Run, series: Series, peers: Peers, allowed: float
) -> Iterator[Sign]:
    key = series.key
    noise, reading = peers.noise(card, key, "time"), run.reading(key)
    if not (reading and (normal := peers.normal(run, key, noise))):
        return
    usual = normal.time + allowed
    deviations = [time - usual for time in (reading.time, *recent(card, night, run, key))]
    limit = partial(noise.limit, reference_variance=normal.variance, floor=limits.FLOORS["time"])
    if excess := limits.excess(deviations, limit):
        began = _beginning(card.before(night, key, "time"), usual, excess, night)
        whom = f"its {normal.peers:,} peers" if normal.peers > 1 else "its peer"
        text = f"{series.name} takes {_more(excess + allowed)} longer than on {whom}"
        yield Sign("peers", key, text, excess, began)


class _Rise(NamedTuple):
    excess: float
    began: int


class _Reference(NamedTuple):
    """A level that nights are held against."""

    level: float
    nights: float
    noise: limits.Noise
    floor: float

    def rise(self, values: Iterable[tuple[int, float]]) -> _Rise | None:
        """Of nights with their values, newest first."""
        rest = iter(values)
        last = [*islice(rest, max(limits.WINDOWS))]
        variance = self.noise.variance / self.nights
        limit = partial(self.noise.limit, reference_variance=variance, floor=self.floor)
        if not (last and (excess := limits.excess([v - self.level for _, v in last], limit))):
            return None
        return _Rise(excess, _beginning(chain(last[1:], rest), self.level, excess, last[0][0]))


def _against_itself(
    card: Card, night: int, run: Run, series: Series, quantity: Quantity, peers: Peers
) -> Iterator[Sign]:
    key, baseline = series.key, card.baseline(series.key).nights
    usual, tonight = scatter(card, key, quantity, baseline), getattr(run.reading(key), quantity)
    if tonight is None or usual is None:
        return
    noise = peers.noise(card, key, quantity)
    reference = _Reference(usual.mean, usual.freedom + 1, noise, limits.FLOORS[quantity])

    def values() -> Iterator[tuple[int, float]]:
        yield night, tonight
        yield from takewhile(lambda each: each[0] > baseline[-1], card.before(night, key, quantity))

    if rise := reference.rise(values()):
        software = changes(card, run, key, baseline[-1])[0]
        if software and (own := _rise_within_one_software(card, key, reference, [*values()])):
            rise, software = own, ()
        # A few nights early, since the beginning is an estimate.
        *_, (good, _) = islice(card.before(rise.began, key, quantity), SETTLING_NIGHTS[0] + 1)
        machine = changes(card, run, key, max(good, baseline[-1]))[1]
        what = "takes {} longer" if quantity == "time" else "needs {} more memory"
        text = f"{series.name} {what.format(_more(rise.excess))}"
        yield Sign(quantity, key, text, *rise, software, machine)
    if rise or quantity == "memory":
        return
    if gain := reference._replace(level=-usual.mean).rise((n, -value) for n, value in values()):
        text = f"{series.name} takes {-math.expm1(-gain.excess):.0%} less time"
        yield Sign("faster", key, text, *gain, *changes(card, run, key, baseline[-1]))


def _rise_within_one_software(
    card: Card, key: str, baseline: _Reference, values: Sequence[tuple[int, float]]
) -> _Rise | None:
    """A rise while the software stood still is the card's, whatever was installed since."""
    usual = card.run_of(card.baseline(key).nights[-1], key).software(key)
    for software, group in groupby(
        values[::-1], lambda each: card.run_of(each[0], key).software(key)
    ):
        nights, reference = [*group], baseline
        is_past = nights[-1] != values[0]
        if software != usual:
            first = [value for _, value in nights[:-1][: SETTLING_NIGHTS[-1]]]
            if len(first) not in SETTLING_NIGHTS:
                continue
            # A median is worth about two thirds of its nights.
            reference = baseline._replace(level=median(first), nights=len(first) / 1.5)
            nights = nights[len(first) :]
        rise = reference.rise(nights[::-1])
        if rise and (not is_past or rise.began < nights[-1][0]):
            return rise
    return None


def _beginning(
    earlier: Iterable[tuple[int, float]], usual: float, excess: float, night: int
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
