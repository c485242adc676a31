"""Plain-words warnings about a result, from its repeats. None removes a sample."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from scipy.special import stdtrit

from figbench.report import summary
from figbench.report.conditions import CardConditions, Conditions, Flag
from figbench.report.format import Repeat
from figbench.report.words import rough_percent

THROTTLED_FROM = 0.001
QUOTA_REACHED_FROM = 0.9
HOST_BOUND_BELOW = 0.8
CPU_SHARED_ABOVE = 0.1
CARDS_HOST_SHARED_ABOVE = 0.75
DRIFT_ABOVE = 0.03
DRIFT_CONFIDENCE = 0.99
NOISY_ABOVE = 0.05

_COOL_IT = "Check the card's cooling, and run again."
_POWER_IT = "Check the card's power supply, cables and cooling, and run again."
# Idle, and clocks that the user set, are reasons too, but not throttling. The gravest come first.
THROTTLES = {
    "power_brake": _POWER_IT,
    "hardware_thermal": _COOL_IT,
    "hardware_slowdown": _POWER_IT,
    "software_thermal": _COOL_IT,
    "power_cap": "The card was at its power limit. Compare it with cards under the same limit.",
}


def flags(repeats: Sequence[Repeat]) -> list[Flag]:
    windows = [repeat.conditions for repeat in repeats]
    found = (
        _throttled(windows) or _held_by_quota(windows),
        _shared(windows),
        _host_bound(windows),
        _drifting(repeats),
        _noisy(repeats),
    )
    return [flag for flag in found if flag]


def _throttled(windows: list[Conditions]) -> Flag | None:
    shares = {name: max(throttled_share(each, name) for each in windows) for name in THROTTLES}
    causes = [name for name, share in shares.items() if share >= THROTTLED_FROM]
    if not causes:
        return None
    card = max(windows, key=lambda window: throttled_share(window, causes[0])).card
    assert card
    evidence = " and ".join(
        f"{name.replace('_', ' ')} for up to {rough_percent(shares[name])} of a window"
        for name in causes
    )
    return Flag("throttled", ", ".join([evidence, *_readings(card)]), THROTTLES[causes[0]])


def throttled_share(window: Conditions, cause: str) -> float:
    """The counters catch what falls between samples, and the samples serve older drivers."""
    if window.card is None:
        return 0.0
    counted: float = (getattr(window.card, f"{cause}_seconds", None) or 0) / window.window_seconds
    return min(1.0, max(counted, (window.card.clock_reasons or {}).get(cause, 0)))


def _readings(card: CardConditions) -> list[str]:
    readings = []
    if card.sm_clock_mhz:
        most = f" of {card.max_sm_clock_mhz:,}" if card.max_sm_clock_mhz else ""
        readings.append(f"the clock down to {card.sm_clock_mhz.min:,.0f}{most} MHz")
    if card.power_watts:
        limit = f" of {card.power_limit_watts:.0f}" if card.power_limit_watts else ""
        readings.append(f"{card.power_watts.max:.0f}{limit} W")
    if card.temperature_celsius:
        readings.append(f"{card.temperature_celsius.max:.0f} C")
    return readings


def _held_by_quota(windows: list[Conditions]) -> Flag | None:
    host = max((each.host for each in windows), key=lambda host: host.worker_busy_cores or 0)
    quota, busy = host.quota_cores, host.worker_busy_cores or 0
    if quota is None or quota >= host.usable_cores or busy < QUOTA_REACHED_FROM * quota:
        return None
    return Flag(
        "throttled",
        f"the worker used {busy:.1f} cores, under a quota of {quota:g} of {host.usable_cores}",
        "Give the container whole cores, as with docker run --cpuset-cpus, in place of a quota.",
    )


def _shared(windows: list[Conditions]) -> Flag | None:
    evidence = []
    if others := max((each.card and each.card.other_processes) or 0 for each in windows):
        evidence.append(f"{others} other process{'es' * (others > 1)} on the card")
    host = max((each.host for each in windows), key=lambda host: host.other_busy_cores or 0)
    # A card needs little of its host, so only a nearly full one is in the way.
    allowed = CARDS_HOST_SHARED_ABOVE if windows[0].card else CPU_SHARED_ABOVE
    if (busy := host.other_busy_cores or 0) > allowed * host.usable_cores:
        evidence.append(f"other programs kept {busy:.1f} of {host.usable_cores} cores busy")
    advice = "Stop the other work, or reserve the machine, and run again."
    return Flag("shared", ", and ".join(evidence), advice) if evidence else None


def _host_bound(windows: list[Conditions]) -> Flag | None:
    busy = [
        # The card also rests between epochs, which is off the clock.
        window.card.utilization_percent.median / 100 / window.timed_share
        for window in windows
        if window.card and window.card.utilization_percent
    ]
    if not busy or median(busy) >= HOST_BOUND_BELOW:
        return None
    return Flag(
        "host-bound",
        f"the card was busy for only {median(busy):.0%} of the time",
        "This measures the host more than the card. To compare cards, use tuned mode with "
        "--size large.",
    )


def _drifting(repeats: Sequence[Repeat]) -> Flag | None:
    """Fits one slope to the epochs of all repeats, each about its own mean."""
    points: list[tuple[float, float]] = []
    for repeat in repeats:
        logs = [math.log(seconds) for seconds in repeat.step_seconds]
        centre, last = fmean(logs), len(logs) - 1
        points += [(n / last - 0.5 if last else 0, log - centre) for n, log in enumerate(logs)]
    freedom = len(points) - len(repeats) - 1
    if freedom < 1:
        return None
    width = sum(x * x for x, _ in points)
    slope = sum(x * y for x, y in points) / width
    error = math.sqrt(sum((y - slope * x) ** 2 for x, y in points) / freedom / width)
    change = math.expm1(slope)
    if abs(change) <= DRIFT_ABOVE or abs(slope) <= error * stdtrit(
        freedom, (1 + DRIFT_CONFIDENCE) / 2
    ):
        return None
    return Flag(
        "drifting",
        f"a step took {rough_percent(abs(change))} {'longer' if change > 0 else 'less'} in a "
        "process's last epoch than in its first",
        "The speed had not settled. Time more epochs with --epochs, and watch the temperature.",
    )


def _noisy(repeats: Sequence[Repeat]) -> Flag | None:
    # A lone process has no interval, but its epochs can already show that one would be wide.
    alone = len(repeats) == 1
    samples = repeats[0].step_seconds if alone else summary.values(repeats)
    if len(samples) < 2 or (reach := summary.reach(samples)) <= NOISY_ABOVE:
        return None
    return Flag(
        "noisy",
        f"{len(samples)} {'epochs' if alone else 'processes'} spread by "
        f"{rough_percent(summary.spread(samples) or 0)}, so the figure is uncertain by "
        f"{rough_percent(reach)}",
        "Add repeats with --until 2%, or quieten the machine.",
    )
