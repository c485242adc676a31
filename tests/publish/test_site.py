import shutil

import pytest

from figbench.report.words import printable
from tests.support.reports import HOSTILE, WIDE, hostile, report, result, steady

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
REPORTS = (
    report(
        result(0.1, card={"temperature_celsius": steady(71)}),
        result(0.002, backend="torch", noise=WIDE),
        result(0.3, batch=2048),
        result(backend="keras", status="crashed", reason="node7 lost /home/ada/x.so"),
        command="figbench run --backend all --workload /home/ada/mine.toml --size large --seed 3",
    ),
    report(result(0.03), card="NVIDIA RTX PRO 6000 Blackwell Workstation Edition", number=1),
)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, cli, tmp_path):
    """Offline. Any request for another file, error or breach of the page's policy fails."""
    troubles, contexts = [], []

    def open_page(*reports, width=1280, **options):
        cli("site", *reports)
        size = {"width": width, "height": 800}
        contexts.append(browser.new_context(offline=True, viewport=size, **options))
        page, address = contexts[-1].new_page(), (tmp_path / "figbench-site/index.html").as_uri()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda r: r.url.startswith((address, "data:")) or troubles.append(r.url))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not troubles


def column(page, name):
    return page.locator(f'#results tbody:visible [data-name="{name}"]').all_inner_texts()


@pytest.mark.parametrize("width", [1280, 360])
def test_sorting_filtering_and_conditions(visit, width):
    page = visit(*REPORTS, width=width)
    heading = page.get_by_role("button", name="milliseconds a step")
    for expected in (["2.00", "30.0", "100", "300"], ["300", "100", "30.0", "2.00"]):
        heading.click()
        shown = page.locator('[data-name="milliseconds a step"] span').all_inner_texts()
        assert shown == [*expected, "crashed"]

    page.select_option("[name=backend]", "jax")
    page.select_option("[name=device]", "H100")
    assert column(page, "batch") == ["2048", "32"]
    assert page.inner_text("#count") == "2 of 5 results"
    page.select_option("#metric select", "step")
    assert page.locator(".bar:visible .number").all_inner_texts() == ["100", "300"]

    details = page.locator("#results tbody:visible details").last
    details.locator("summary").click()
    assert "71 \N{DEGREE SIGN}C" in details.inner_text()
    assert details.locator("code").inner_text() == (
        "figbench run --backend jax --workload mine.toml --size standard --seed 3 --mode tuned "
        "--precision fp32"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 2


def test_bars_are_in_proportion_and_rescale_to_what_is_shown(visit):
    page = visit(*REPORTS)

    def widths():
        bars = page.locator("figure:visible").first.locator(".bar:visible rect")
        return bars.evaluate_all("bars => bars.map(bar => bar.getBoundingClientRect().width)")

    slow, failed, fast, other = widths()
    assert [slow / fast, failed, other / fast] == pytest.approx([0.02, 0, 0.002 / 0.03], abs=1e-3)
    page.select_option("[name=backend]", "jax")
    slow, other = widths()
    assert slow / other == pytest.approx(0.3, abs=1e-3)
    assert other > fast / 2


def test_it_reads_without_scripts(visit):
    page = visit(*REPORTS, java_script_enabled=False)
    assert len(column(page, "backend")) == 5
    assert page.locator(".bar:visible").count() == 5


def test_names_stay_text(visit):
    page = visit(*hostile(), width=360)
    assert set(column(page, "device")) == set(map(printable, HOSTILE))
    assert (page.title(), page.locator("script").count()) == ("figbench results", 1)
    page.select_option("[name=device]", printable(HOSTILE[0]))
    assert set(column(page, "backend")) == {HOSTILE[0]}
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_page_names_no_host_user_or_uuid(cli, tmp_path):
    cli("site", *REPORTS, report(number=2), "--out", "a.html", "--title", "<Ours>")
    page = (tmp_path / "a.html").read_text()
    assert "&lt;Ours&gt;" in page
    assert "crashed: &lt;host&gt; lost &lt;path&gt;" in page
    assert not any(private in page for private in ("node7", "/ada", "GPU-0000000"))


def test_a_page_of_failures_alone_says_so(cli, tmp_path):
    cli("site", report(result(status="oom")), "--out", "a.html")
    assert "oom: it broke" in (tmp_path / "a.html").read_text()
