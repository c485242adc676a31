from xml.etree import ElementTree

import pytest

from figbench.compare.metrics import STEP, THROUGHPUT
from figbench.publish.grid import grids
from figbench.publish.plots import bars, roofline, scaling
from figbench.spec import cost
from tests.support.reports import HOSTILE, WIDE, cells, hostile, report, result

SWEEP = report(result(0.01, noise=WIDE), result(0.04, batch=256), result(batch=2048, status="oom"))


def texts(path):
    return ["".join(each.itertext()) for each in ElementTree.parse(path).findall(".//{*}text")]


@pytest.mark.parametrize(
    ("kind", "name", "start"),
    [("bars", "a.svg", b"<?xml"), ("scaling", "a.PDF", b"%PDF"), ("roofline", "a.png", b"\x89PNG")],
)
def test_each_kind_and_format_is_the_same_every_time(cli, tmp_path, kind, name, start):
    cli("plot", SWEEP, "--kind", kind, "--out", name)
    first = (tmp_path / name).read_bytes()
    cli("plot", SWEEP, "--kind", kind, "--out", name, "--force")
    assert first.startswith(start)
    assert (tmp_path / name).read_bytes() == first


def test_bars_start_at_zero_and_carry_their_intervals():
    whole = report(result(noise=WIDE), result(backend="torch", status="oom"))
    (axes,) = bars.draw(grids(cells(whole), STEP)).axes
    assert [bar.get_width() for bar in axes.patches] == [10]
    assert axes.lines[0].get_xdata() == pytest.approx([7.77, 12.79], abs=0.01)
    assert axes.get_xlim()[0] == 0
    assert [text.get_text() for text in axes.texts] == ["10.0 [N] n=3", "oom"]


def test_scaling_plots_what_ran_and_names_what_failed():
    figure = scaling.draw(cells(SWEEP), THROUGHPUT)
    (line,) = figure.axes[0].lines
    assert list(line.get_xdata()) == [32, 256]
    assert line.get_ydata() == pytest.approx([50_000 / 15.63, 50_000 / (196 * 0.04)])
    assert "batch 2048 jax tuned fp32: oom" in figure.texts[0].get_text().replace("\n", " ")


def test_the_roofline_agrees_with_the_reports_share():
    whole = report()
    point, roof = roofline.draw(cells(whole), [whole]).axes[0].lines
    ((x, y),), (workload,) = point.get_xydata(), whole.workloads
    assert x == pytest.approx(cost.step_flops(workload) / cost.step_bytes(workload))
    assert y / min(1e4, 1e3 * x) == pytest.approx(whole.results[0].roofline.share)
    assert max(roof.get_ydata()) == 1e4


@pytest.mark.parametrize("kind", ["bars", "scaling", "roofline"])
def test_names_stay_text(cli, tmp_path, kind):
    cli("plot", *hostile(), "--kind", kind, "--out", "a.svg")
    assert HOSTILE[2] in " ".join(texts(tmp_path / "a.svg"))


def test_what_cannot_be_drawn_is_refused(cli, tmp_path):
    many = [report(number=number) for number in range(bars.MOST_BARS + 1)]
    for arguments, message in (
        ([report(), "--kind", "scaling"], "two batch sizes"),
        ([report(ceilings=[]), "--kind", "roofline"], "ceilings"),
        (many, "--only"),
    ):
        cli("plot", *arguments, "--out", "a.svg", status=2)
        assert message in cli.err
    cli("plot", report(), "--out", "a.gif", status=2)
    assert not [*tmp_path.glob("a.*")]
