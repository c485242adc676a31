"""Made-up repeats."""

from figbench.report.conditions import CardConditions, Conditions, HostConditions, Range
from figbench.report.format import Memory, Repeat


def steady(value):
    return Range(value, value, value)


def repeat(step_seconds=(1.0,), process_bytes=1, card=None, others=0.0, timed_share=1.0, **host):
    """Of a window of 2 s on four cores. `card` has fields of its conditions."""
    missing = {} if process_bytes else {"process_peak_bytes": "unreadable"}
    host = HostConditions(
        usable_cores=4, load_average=1, other_busy_cores=others, missing={}, **host
    )
    sensors = None if card is None else CardConditions(**{"missing": {}} | card)
    conditions = Conditions(2.0, timed_share, 0.0, host, sensors)
    memory = Memory(10, process_bytes, 30, missing)
    return Repeat(0, 0, list(step_seconds), [], memory, conditions)
