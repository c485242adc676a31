import pytest

from figbench.fleet.slurm import count_cards


@pytest.mark.parametrize(
    ("resources", "count"),
    [
        ("(null)", 0),
        ("gpu:8", 8),
        ("gpu:a100:4(S:0,1),gpu:t4:2(S:1),shard:8,gpumem:9", 6),
        ("gpu", 1),
    ],
)
def test_counting_a_nodes_cards(resources, count):
    assert count_cards(resources) == count


def test_without_slurm_it_says_so(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    cli("fleet", "submit", "h", status=3)
    assert "sinfo is not on the PATH" in cli.err
