import pytest

from figbench.compare import references
from figbench.report.outline import outline_of
from tests.support.reports import report, result, save


@pytest.fixture
def standing(tmp_path, monkeypatch):
    save(tmp_path / "h100.json", report(result(), result(workload="cifar2"), number=9))
    monkeypatch.setattr(references, "FOLDER", tmp_path)
    return lambda whole: "\n".join(references.standing(outline_of(whole)))


def test_a_run_is_held_against_another_card_of_its_model(standing):
    slow = result(0.02, "cifar2", libraries={"jax": "0.11"})
    assert standing(report(result(), slow, result(precision="bf16"))) == (
        "Against figbench's reference for H100: 1 same, 1 slower, 1 result without a reference. "
        "A step took 1.00 to 2.00 times as long.\n"
        "  cifar2 batch 32 jax tuned fp32: slower, at 20.0 ms against 10.0, which was with jax 0.10"
    )


def test_it_says_when_there_is_none(standing):
    assert standing(report(card="A100")) == "figbench has no reference results for A100."
    assert "no reference results for H100 with these options" in standing(report(result(steps=3)))
