from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from figbench.fleet.status import Fleet
from figbench.fleet.verdict import judge
from tests.support.reports import report, result, save, steady

SENSORS = {
    "sm_clock_mhz": steady(1980),
    "temperature_celsius": steady(60),
    "pcie_width": steady(16),
    "ecc_uncorrected": 1,
    "remapping_pending": 0,
}


class History:
    """Made-up nights, whose runs are a second apart and end in the last hour."""

    def __init__(self, folder):
        self.folder, self.count = folder, 0
        self.start = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)

    def add(self, slowdown=1.0, number=0, *, days_ago=0, host=None, driver="580.1", **how):
        """Fields of the report, `card` for its sensors, and the rest for its first result."""
        whole = {n: how.pop(n) for n in ("rerun", "complete", "ceilings", "results") if n in how}
        how["card"] = SENSORS | how.get("card", {})
        others = {name: how[name] for name in ("libraries", "card") if name in how}
        cells = result(0.01 * slowdown, **how), result(0.02, "cifar2", **others)
        self.count += 1
        started = self.start + timedelta(days=-days_ago, seconds=self.count)
        made = report(*cells, number=number, started=started.isoformat())
        made = replace(
            made,
            host=replace(made.host, name=host or f"node{number}"),
            device=replace(made.device, driver=driver),
            **whole,
        )
        return save(self.folder / f"GPU-{number}" / f"{self.count}.json", made)

    def confirmed(self, *arguments, **keywords):
        self.add(*arguments, **keywords)
        self.add(*arguments, rerun=True, **keywords)

    def learn(self, cards=1, slowdown=1.0, first=0, **keywords):
        for days_ago in range(60, 55, -1):
            for number in range(first, first + cards):
                self.add(slowdown, number, days_ago=days_ago, **keywords)

    def verdict(self, number=0):
        fleet = Fleet(self.folder)
        return judge(fleet.named(f"GPU-{number:08x}")[0], fleet.peers)

    def day(self, days_ago):
        return f"{self.start - timedelta(days=days_ago):%Y-%m-%d}"


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "h")
