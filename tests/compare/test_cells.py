import pytest
from msgspec.structs import replace

from figbench.compare.metrics import ENERGY, MEMORY, THROUGHPUT, TIME
from figbench.compare.selection import resolve
from figbench.errors import BadInput
from figbench.report.anonymize import anonymized
from tests.support.reports import TIGHT, WIDE, cells, report, result


def test_a_report_counts_once_however_it_is_given_again():
    whole = report()
    earlier = report(result(noise=TIGHT[:2]), complete=False)
    (cell,) = cells(whole, whole, anonymized(whole), earlier)
    assert len(cell.repeats) == 5


def test_runs_are_pooled_and_equal_times_within_one_all_count():
    (cell,) = cells(report(result(noise=[1, 1, 1])), report(result(noise=[1, 1]), day=2))
    assert len(cell.repeats) == 5


def test_noise_is_judged_on_the_pool():
    runs = [report(result(noise=WIDE), day=day) for day in range(1, 11)]
    assert cells(runs[0])[0].flags == ["noisy"]
    assert cells(*runs)[0].flags == []
    assert cells(report(result(0.01)), report(result(0.02), day=2))[0].flags == ["noisy"]


@pytest.mark.parametrize(
    "other",
    [
        report(number=1),
        report(result(libraries={"jax": "0.11"})),
        report(result(steps=4)),
        report(method=2),
    ],
)
def test_what_moves_a_speed_is_kept_apart(other):
    assert len(cells(report(), other)) == 2


def test_power_limits_are_kept_apart():
    assert len(cells(*(report(result(card={"power_limit_watts": w})) for w in (300, 700)))) == 2


def test_anonymizing_changes_no_pool_and_no_label_has_a_path():
    reports = [report(), report(day=2)]
    for each, folder in zip(reports, ("12", "13"), strict=True):
        each.results[0].lowering.environment["XLA_FLAGS"] = f"--dir=/home/ada/cuda-{folder}"
    found = cells(*reports, *map(anonymized, reports))
    assert [len(cell.repeats) for cell in found] == [5, 5]
    assert "ada" not in str([cell.setup for cell in found])


def test_a_wrong_result_voids_the_figure_and_another_failure_flags_it():
    (wrong,) = cells(
        report(result(card={"power_limit_watts": 700}), day=2),
        report(result(status="wrong_result")),
    )
    assert (wrong.status, wrong.repeats) == ("wrong_result", [])
    for runs in ([report(result(status="oom"), day=2)], [report(result(earlier_failures=["oom"]))]):
        (cell,) = cells(report(), *runs)
        assert (cell.status, cell.flags) == ("ok", ["failed-once"])


def test_metrics_agree_with_the_reports_own_summaries():
    whole = report(result(noise=(0.9, 1.0, 1.05, 1.2), steps=7))
    (cell,), (stored,) = cells(whole), whole.results
    for metric, expected in (
        (TIME, stored.epoch_seconds),
        (THROUGHPUT, stored.images_per_second),
        (ENERGY, stored.energy.joules_per_epoch),
    ):
        found = metric.sample(cell).interval()
        assert [found.median, found.low, found.high] == pytest.approx(
            [expected.median, expected.low, expected.high]
        )
    assert MEMORY.sample(cell).median * 2**20 == stored.memory.allocator_peak_bytes


def test_values_name_their_field_and_devices_match_by_whole_words():
    a10, a100 = report(card="NVIDIA A10"), report(card="NVIDIA A100-SXM4", number=1)
    known = cells(a10, a100, report(result(backend="stock"), result(mode="stock"), card=None))
    assert resolve("--only", ["a10", "JAX", "batch=32"], known) == {
        "device": {"NVIDIA A10"},
        "backend": {"jax"},
        "batch": {"32"},
    }
    assert resolve("--only", ["GPU-00000001", "cpu"], known) == {
        "device": {"NVIDIA A100-SXM4", "Some CPU, 4 cores"}
    }
    with pytest.raises(BadInput, match="backend=stock or mode=stock"):
        resolve("--only", ["stock"], known)
    with pytest.raises(BadInput, match="Did you mean 'cifar1'"):
        resolve("--only", ["cifra1"], known)


def test_cpus_with_other_cores_are_other_devices():
    one = report(card=None)
    assert len(cells(one, replace(one, host=replace(one.host, usable_cores=8)))) == 2
