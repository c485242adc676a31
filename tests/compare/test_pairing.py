import pytest
from msgspec.structs import replace

from figbench.report.anonymize import anonymized
from tests.support.reports import report, result, save

BASE = report()
DIGESTS = BASE.results[0].digests


@pytest.mark.parametrize(
    ("field", "new", "values"),
    [
        ("backend", report(result(backend="torch")), ("jax", "torch")),
        ("mode", report(result(mode="stock")), ("tuned", "stock")),
        ("precision", report(result(precision="bf16")), ("fp32", "bf16")),
        ("batch", report(result(batch=64)), ("32", "64")),
        ("spec", report(result(digests=replace(DIGESTS, spec="abc"))), (DIGESTS.spec, "abc")),
        ("data", report(result(digests=replace(DIGESTS, data="abc"))), (DIGESTS.data, "abc")),
        ("method", report(result(steps=5)), ("whole epochs", "the first 5 steps")),
        ("method", report(method=2), ("revision 1", "revision 2")),
    ],
)
def test_other_work_is_refused_unless_the_field_is_named(cli, field, new, values):
    assert not cli("compare", BASE, new, status=2)
    assert all(word in cli.err for word in (f"{field} is", f"--across {field}", *values))
    cli("compare", BASE, new, "--across", "device", status=2)
    (row,) = cli.records("compare", BASE, new, "--across", field)
    assert row["ratio"]


def test_naming_one_field_does_not_excuse_another(cli):
    new = report(result(backend="torch", precision="tf32"))
    cli("compare", BASE, new, "--across", "backend", status=2)
    assert "precision is fp32 in BASE and tf32 in NEW" in cli.err
    assert "backend is" not in cli.err


def test_one_refused_cell_fails_the_comparison_but_the_rest_are_shown(cli):
    base = report(result(), result(workload="cifar2"))
    new = report(result(steps=3), result(workload="cifar2"))
    rows = cli.records("compare", base, new, status=2)
    assert [row["verdict"] for row in rows] == ["refused", "same"]


def test_across_batch_compares_images_and_excuses_the_count_of_steps(cli):
    base, new = report(result(0.01, steps=20)), report(result(0.32, batch=2048, steps=3))
    (row,) = cli.records("compare", base, new, "--across", "batch")
    assert float(row["ratio"]) == pytest.approx(0.32 * 25 / (0.01 * 1563))


def test_two_values_pick_the_sides_out_of_one_report(cli):
    both = report(result(0.01), result(0.02, backend="torch"))
    cli("compare", both, both, "--across", "backend", status=2)
    assert "--across backend=ONE,OTHER" in cli.err
    (row,) = cli.records("compare", both, both, "--across", "backend=jax,torch", status=1)
    assert (row["backend"], float(row["ratio"])) == ("jax -> torch", pytest.approx(2))
    for mistake in ("bakend", "backend=jax", "backend=jax,keras", "spec=a,b"):
        cli("compare", both, both, "--across", mistake, status=2)


def test_with_several_cards_each_is_held_against_itself(cli, tmp_path):
    for number, (before, after) in enumerate([(0.01, 0.01), (0.02, 0.02), (0.01, 0.02)]):
        save(tmp_path / f"base/{number}.json", anonymized(report(result(before), number=number)))
        save(tmp_path / f"new/{number}.json", report(result(after), number=number))
    rows = cli.records("compare", "base", "new", status=1)
    assert {row["device"]: row["verdict"] for row in rows} == {
        "H100 (GPU-00000000)": "same",
        "H100 (GPU-00000001)": "same",
        "H100 (GPU-00000002)": "slower",
    }
    (tmp_path / "new/2.json").unlink()
    cli("compare", "base", "new", status=3)


def test_reports_of_different_software_are_not_pooled(cli, tmp_path):
    save(tmp_path / "base/a.json", BASE)
    save(tmp_path / "base/b.json", report(result(libraries={"jax": "0.11"}), day=2))
    cli("compare", "base", BASE, status=2)
    assert "(jax 0.10) and (jax 0.11)" in cli.err


def test_a_slice_is_never_compared_with_a_card(cli):
    sliced = replace(BASE, device=replace(BASE.device, uuid="MIG-1"))
    cli("compare", BASE, anonymized(sliced), "--across", "device", status=2)
    assert "MIG slice" in cli.err
