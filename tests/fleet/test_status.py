import csv
import zipfile

import pytest
from junitparser import JUnitXml
from prometheus_client.parser import text_string_to_metric_families

from figbench.compare.metrics import STEP
from figbench.fleet import history as folders
from figbench.fleet.inventory import read_inventory
from figbench.publish.plots import trend
from figbench.report.file import read
from tests.support.reports import HOSTILE, cells, report

UUIDS = [report(number=number).device.uuid for number in range(3)]


@pytest.fixture
def status(cli):
    return lambda *options, status: cli(
        "fleet", "status", "h", *options, status=status
    ).splitlines()


def healthy(history, cards, **keywords):
    history.learn(cards, **keywords)
    for number in range(cards):
        history.add(number=number, days_ago=0.5, **keywords)


def test_a_healthy_fleet_is_one_line(history, status):
    healthy(history, 3)
    assert status(status=0) == ["3 cards: 3 ok."]
    assert len(status("--all", status=0)) == 4


def test_nothing_at_all_never_passes(history, status):
    status(status=3)
    history.folder.mkdir()
    (line,) = status(status=3)
    assert line.startswith("No card has reported. On each host, run: figbench nightly")


def test_a_card_that_was_ever_seen_is_expected_until_it_is_retired(history, status, cli):
    history.learn(first=7)
    healthy(history, 1)
    assert status(status=3)[1].endswith(f"it last ran on {history.day(56)}")
    status("--stale-after", "2000", status=5)
    cli("fleet", "retire", "h", "node7")
    assert status(status=0) == ["1 card: 1 ok."]
    history.add(number=7, days_ago=-0.5)
    assert status(status=0) == ["2 cards: 2 ok."]
    cli("fleet", "retire", "h", "GPU-0", status=2)
    cli("fleet", "retire", "h", "node8", status=2)


def test_a_report_from_the_future_cannot_keep_a_card_fresh(history, status):
    healthy(history, 1)
    path = history.add(days_ago=-400)
    assert f"{path.name} is dated" in status(status=3)[1]
    history.confirmed(1.3)
    assert status(status=3)[0] == "1 card: 1 slower."


def test_a_card_that_its_host_left_out_is_missed_at_once(history, status):
    history.learn(2, host="a")
    for number, days_ago in ((0, 0.95), (1, 0.95), (0, 0)):
        history.add(number=number, host="a", days_ago=days_ago)
    assert "without it" in status(status=3)[1]


def test_a_stale_card_keeps_its_wrong_result(history, status):
    history.add(status="wrong_result", days_ago=9)
    status(status=4)


def test_an_inventory_says_which_cards_are_expected(history, status, tmp_path):
    history.learn(first=7)
    healthy(history, 1)
    (tmp_path / "cards.txt").write_text(f"{UUIDS[0].upper()}\n{UUIDS[2]}\n")
    lines = status("--inventory", "cards.txt", status=3)
    assert lines == ["2 cards: 1 missing, 1 ok.", f"missing: {UUIDS[2]}: it has never run"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff{0}\r\n\r\n# {2}\r\n{1}  # rack 2",
        "GPU 0: NVIDIA H100 (UUID: {0})\nGPU 1: NVIDIA H100 (UUID: {1})\n",
        'sep=;\nOur cards\nhost;UUID\ngpu-01;"{0}"\n;\ngpu-02;{1}\n',
    ],
)
def test_inventories_as_people_save_them(tmp_path, text):
    (path := tmp_path / "cards.csv").write_bytes(text.format(*UUIDS).encode())
    assert read_inventory(path) == UUIDS[:2]


def test_a_line_without_a_card_is_refused(history, cli, tmp_path):
    (tmp_path / "cards.txt").write_text(f"{UUIDS[0]}\nnode7\n")
    cli("fleet", "status", "h", "--inventory", "cards.txt", status=2)
    assert "line 2" in cli.err


def test_a_card_with_several_faults_is_one_line(history, status):
    healthy(history, 4)
    history.confirmed(1.3, mebibytes=200, card={"ecc_uncorrected": 9})
    _, line, _ = status(status=1)
    assert all(words in line for words in ("node0", "ECC", "30% longer", "memory", "3 peers"))


@pytest.mark.parametrize(
    ("how", "exit_status", "changed"),
    [
        ({"driver": "590.2"}, 1, "what changed: driver 580.1 -> 590.2"),
        ({"libraries": {"jax": "0.11"}}, 5, "the software changed: jax 0.10 -> 0.11"),
        ({}, 1, "no driver or library changed"),
    ],
)
def test_a_shared_shift_is_reported_once_but_hides_no_worse_card(
    history, status, cli, how, exit_status, changed
):
    healthy(history, 7)
    for number in range(6):
        history.confirmed(1.12, number, **how)
    _, line, _ = status(status=exit_status)
    assert all(
        words in line for words in ("6 of", "node0, node1", "together", "12% longer", changed)
    )
    history.confirmed(1.6, 6, **how)
    assert sum("node6" in line for line in status(status=1)) == 1
    assert cli("fleet", "accept", "h", status=1).count("not accepted unless named") == 1
    assert status(status=1)[0] == "7 cards: 1 slower, 6 ok."


def test_a_library_that_draws_more_power_is_one_line_and_no_cards_fault(history, status):
    healthy(history, 4)
    for number in range(4):
        capped = {"clock_reasons": {"power_cap": 0.6}}
        history.add(1, number, libraries={"jax": "0.11"}, card=capped)
    _, line, _ = status(status=5)
    assert all(words in line for words in ("4 of 4", "power cap", "jax 0.10 -> 0.11"))


def test_one_hosts_cards_share_a_line_too(history, status):
    healthy(history, 9)
    for number in range(3):
        history.confirmed(1.2, number, host="hot")
    _, line, _ = status(status=1)
    assert "3 of 3 cards on hot" in line


def test_new_cards_share_a_line(history, status):
    for number in range(20):
        history.add(number=number)
    _, line = status(status=5)
    assert line.startswith("learning: 20 cards on node0")


def test_a_bad_file_is_named_and_the_rest_is_still_judged(history, status):
    healthy(history, 1)
    (history.folder / "just-claimed.json").touch()
    status(status=0)
    (history.folder / "cut.json").write_text('{"schema": 1')
    assert status(status=3) == ["1 card: 1 ok.", "unreadable: h/cut.json is truncated"]


def test_the_index_is_used_but_never_trusted_over_the_files(history, status, monkeypatch):
    healthy(history, 1)
    status(status=0)
    reads = []
    monkeypatch.setattr(folders, "read", lambda path: reads.append(path) or read(path))
    status(status=0)
    assert not reads
    path = history.add(status="oom")
    status(status=3)
    assert len(reads) == 1
    path.write_bytes(path.read_bytes().replace(b'"oom"', b'"wrong_result"'))
    status(status=4)
    path.unlink()
    status(status=0)
    index = path.parent / folders.INDEX
    index.write_bytes(index.read_bytes().replace(b"node0", b"node9"))
    assert "node0" in status("--all", status=0)[1]


def test_a_node_reads_only_its_own_cards_and_some_peers(history, monkeypatch):
    monkeypatch.setattr(folders, "MOST_PEERS", 2)
    for number in range(5):
        history.add(number=number)
    near = folders.load(history.folder, near=[history.folder / "GPU-4"])
    assert sorted(card[:12] for card in near.runs) == [
        "GPU-00000000",
        "GPU-00000001",
        "GPU-00000004",
    ]


def test_damaged_or_newer_decisions_stop_the_command(history, cli):
    history.add()
    cli("fleet", "accept", "h")
    (path,) = (history.folder / "decisions").iterdir()
    path.write_text(path.read_text().replace('"format":1', '"format":2'))
    cli("fleet", "status", "h", status=2)
    assert "newer figbench" in cli.err


def test_junit_and_prometheus(history, cli):
    healthy(history, 2)
    history.confirmed(1.3, host=HOSTILE[4])
    history.add(number=2)
    xml = JUnitXml.fromstring(cli("fleet", "status", "h", "--format", "junit", status=1).encode())
    assert (xml.tests, xml.failures, xml.errors) == (3, 1, 1)
    text = cli("fleet", "status", "h", "--format", "prometheus", status=1)
    families = {family.name: family.samples for family in text_string_to_metric_families(text)}
    statuses = {each.labels["uuid"]: each.value for each in families["figbench_card_exit_status"]}
    assert statuses == dict(zip(UUIDS, (1, 0, 5), strict=True))
    assert families["figbench_fleet_exit_status"][0].value == 1


def test_the_suffix_of_out_chooses_the_format(history, status, tmp_path):
    history.add()
    for name in ("s.xml", "s.prom"):
        status("--out", name, status=5)
    assert JUnitXml.fromfile(str(tmp_path / "s.xml")).errors == 1
    assert "figbench_fleet_exit_status" in (tmp_path / "s.prom").read_text()
    status("--out", "s.csv", status=2)


def test_the_evidence_has_one_card_and_no_host(history, cli, tmp_path):
    healthy(history, 2)
    history.add(status="wrong_result", reason="node0 wrote /home/ada/x")
    history.confirmed(1.3)
    cli("fleet", "evidence", "h", UUIDS[0], "--out", "card.zip")
    with zipfile.ZipFile(tmp_path / "card.zip") as archive:
        texts = {name: archive.read(name).decode() for name in archive.namelist()}
        archive.extractall(tmp_path / "sent")
    assert all(words in texts["README.txt"] for words in (UUIDS[0], "slower", "30% longer"))
    assert not any(word in text for text in texts.values() for word in ("node0", "/ada", UUIDS[1]))
    rows = [*csv.DictReader(texts["nights.csv"].splitlines())]
    assert float(rows[-2]["step_seconds"]) == pytest.approx(0.013, rel=1e-3)
    assert cli("validate", "sent/reports").count("valid,") == 9


def test_the_site_and_plot_show_trends(history, cli, tmp_path):
    history.learn()
    history.add(1.5, libraries={"jax": "0.11"})
    history.add(status="crashed")
    cli("plot", "h", "--kind", "trend", "--out", "trend.svg")
    cli("site", "h", "--out", "a.html")
    assert '<img alt="Trends' in (tmp_path / "a.html").read_text()
    figure = trend.draw(cells(*map(read, history.folder.rglob("*.json"))), STEP)
    times, failures, change = figure.axes[0].lines
    assert list(times.get_ydata()) == pytest.approx([10] * 5 + [15])
    assert (len(failures.get_xdata()), change.get_xdata()[0]) == (1, times.get_xdata()[-1])
