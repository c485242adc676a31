"""Whole nights through the real command, with real workers on fake cards."""

import time
import venv
from pathlib import Path

import pytest

from figbench.cli import nightly as command
from figbench.errors import Unavailable
from figbench.machine.host import describe_host
from figbench.measure.run import Run
from figbench.report.file import find, read
from figbench.report.words import now, timestamp
from tests.support import reports as made
from tests.support.fake_driver import GTX950, H100


@pytest.fixture
def night(with_cards):
    """Steps sleep, so that their time hardly depends on what else the machine is doing."""
    with_cards.environment["FAKE_PENDING"] = "0"
    options = ("--backend", "numpy", *with_cards.workloads("ailing"), "--precision", "fp32")

    def run(*more, soak="0", **keywords):
        quick = ("--epochs", "3", "--steps", "1", "--repeats", "1", "--soak", soak)
        return with_cards("nightly", "--history", "h", *options, *quick, *more, **keywords)[0]

    run.reports = lambda: [read(path) for path in find([with_cards.folder / "h"])]
    return run


def test_a_healthy_night_passes_and_a_slowed_or_corrupted_worker_does_not(night, with_cards):
    slowed = with_cards.folder / "slowed"
    with_cards.environment["FAKE_CARDS"] = "1"
    for count in range(1, 6):
        assert f"{count} of 5 clean nights" in night(status=5)
    assert f"ok: {night.reports()[0].host.name} Fake H100 {H100}" in night()

    slowed.write_text(".")
    assert "a rerun did not confirm" in night()
    slowed.write_text("..")
    assert "% longer; since" in night(status=1)
    assert sum(report.rerun for report in night.reports()) >= 2
    with_cards("fleet", "status", "h", status=1)

    (with_cards.folder / "corrupt").write_text("1")
    assert "wrong_result in ailing" in night(status=4)
    with_cards("fleet", "status", "h", status=4)
    with_cards("validate", "h")


def test_the_soak_loads_the_card_and_checks_it_again_and_again(night, with_cards):
    night("--device", H100[:12], "--steps", "2", soak="1.5", status=5)
    (report,) = night.reports()
    usual, soak = report.results
    assert 1 <= soak.repeats[0].conditions.window_seconds < 5
    losses = [sum("loss" in each.what for each in r.check.findings[0]) for r in (usual, soak)]
    assert losses == [2, 12]
    with_cards("validate", "h")
    assert "standard size, soak" in with_cards("table", "h")[0]

    (with_cards.folder / "corrupt").write_text("9")
    assert "wrong_result in ailing soak" in night(
        "--device", H100, "--steps", "2", soak="0.3", status=4
    )
    assert sorted(r.status for r in night.reports()[-1].results) == ["ok", "wrong_result"]


def test_every_card_runs_and_one_that_has_gone_is_missed(night, with_cards):
    night("--parallel", status=5)
    assert {report.device.uuid for report in night.reports()} == {H100, GTX950}
    out = night(status=3, FAKE_CARDS="1")
    assert f"{GTX950}: CUDA no longer sees it" in out
    night("--device", "cuda:0", status=1, FAKE_CARDS="1", FAKE_ECC="4")
    night(status=3, FAKE_FAIL="cuInit", FAKE_STATUS="100")
    assert all(report.device.uuid for report in night.reports())


def test_a_lost_card_fails_and_the_next_is_still_tried(night):
    out = night(status=3, FAKE_FAIL="nvmlDeviceGetClockInfo", FAKE_STATUS="15")
    assert out.count("the card has failed") == 2


def test_a_night_without_a_framework_is_a_failure_in_the_history(with_cards):
    venv.create(with_cards.folder / "bare")
    out, _ = with_cards(
        "nightly", "--history", "h", "--python", "bare", *with_cards.small, status=3
    )
    morning, _ = with_cards("fleet", "status", "h", status=3)
    for text in (out, morning):
        assert text.startswith("2 cards: 2 failed.")
        assert text.count("The torch backend needs torch") == 2
        assert r"\n" not in text


def test_a_card_that_could_not_start_is_not_also_said_to_have_gone(cli, monkeypatch):
    def refuse(*_, **__):
        raise Unavailable("one\ntwo")

    earlier = made.report(host=describe_host(), started=now())
    made.save(Path("h/earlier.json"), earlier)
    monkeypatch.setattr(command, "every_card", lambda: ([earlier.device], []))
    monkeypatch.setattr(command, "build_request", refuse)
    tally, line = cli("nightly", "--history", "h", status=3).splitlines()
    assert tally == "1 card: 1 failed."
    assert line.endswith(": one; two")


def test_a_host_without_cards_measures_its_cpu(figbench):
    options = (
        "--backend",
        "numpy",
        *figbench.workloads("small"),
        "--repeats",
        "1",
        "--epochs",
        "1",
    )
    assert " CPU-" in figbench("nightly", "--history", "h", *options, status=5)[0]
    figbench("nightly", "--history", "h", "--device", "all", *options, status=3)


@pytest.fixture
def requested(cli, monkeypatch):
    """What a night would measure."""

    def stop(visits, parallel, rerun):
        found.extend((visit.request, visit.folder, parallel) for visit in visits)
        raise SystemExit(0)

    def run(*options):
        cli("nightly", *options)
        return found.pop()

    found = []
    monkeypatch.setattr(command, "_measure", stop)
    return run


def test_runs_that_start_within_a_second_keep_their_order(requested):
    request, _, _ = requested("--history", "h", "--device", "cpu")
    starts = []
    for _ in range(3):
        starts.append(timestamp(Run(request).report().started))
        time.sleep(0.01)
    assert starts[0] < starts[1] < starts[2]


def test_the_default_set_and_a_command_that_repeats_it(requested):
    request, _, _ = requested("--history", "h", "--device", "cpu")
    workloads = {workload.name: workload.batch for workload in request.workloads}
    assert workloads == {"figtab1": 32, "figtab3": 256, "cifar1": 32}
    assert len(request.installations) == 1
    assert "--preset nightly" in request.command
    assert "--workload" not in request.command


def test_a_file_gives_options_and_the_command_line_wins(requested, figbench):
    figbench.workloads("mine")
    (folder := figbench.folder / "etc").mkdir()
    text = 'history = "h"\ndevice = "cpu"\nworkload = ["cifar2", "../mine.toml"]\nrepeats = 4\n'
    (folder / "n.toml").write_text(f"\ufeff{text}soak = 5\nparallel = true\n", newline="\r\n")
    request, where, parallel = requested("--config", "etc/n.toml", "--repeats", "2")
    assert [workload.name for workload in request.workloads] == ["cifar2", "mine"]
    assert (request.repeats, request.soak_seconds, parallel) == (2, 5, True)
    assert where.parts[:2] == ("etc", "h")


@pytest.mark.parametrize("python", ["env", "env/bin/python", "torch=env", "torch=./env"])
def test_an_interpreter_in_the_file_is_found_from_its_folder(requested, tmp_path, python):
    for decoy_or_meant in ("env", "etc/env"):
        venv.create(tmp_path / decoy_or_meant, symlinks=True)
    (tmp_path / "etc/n.toml").write_text(f'backend = "torch"\npython = "{python}"\n')
    request, _, _ = requested("--config", "etc/n.toml", "--history", "h", "--device", "cpu")
    assert request.installations[0].python == str(tmp_path / "etc/env/bin/python")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeets = 3", "Did you mean 'repeats'"),
        ("repeats = 2.5", "n.toml: repeats: "),
        ("repeats = [1]", "n.toml: repeats: expected"),
        ('mode = "fast"', "n.toml: mode: "),
        ('backend = "torck"', "from the command line and n.toml"),
        ('history = "~no-such-user/h"', "n.toml: history: ~no-such-user/h: there is no such user"),
        ('python = "jax=~no-such-user/env"', "n.toml: python: ~no-such-user/env: there is no"),
        ("format = 2", "newer figbench"),
        ('format = "1"', "expected the number 1, got '1'\n"),
        ("[nightly]\nrepeats = 1", "unknown key 'nightly'"),
        ("repeats 3", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(cli, tmp_path, text, message):
    (tmp_path / "n.toml").write_text(text)
    cli("nightly", "--history", "h", "--config", "n.toml", status=2)
    assert message in cli.err
