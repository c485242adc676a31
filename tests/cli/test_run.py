import json
import re
import shlex
import signal
import statistics
import time
from pathlib import Path

import psutil
import pytest

from figbench.backend import registry
from tests.support.checking import Target, skip_unless_usable

SCHEMA = Path(__file__).parents[2] / "docs" / "report.schema.json"


def validate(report):
    import jsonschema  # not at the top, so that card tests can be collected without it

    jsonschema.validate(report, json.loads(SCHEMA.read_text()))


def test_a_default_run(figbench):
    workloads = [*figbench.workloads("costly", filters=32), *figbench.workloads("cheap")]
    out, err = figbench("run", "--backend", "numpy", *workloads)
    (path,) = (figbench.folder / "figbench-results").iterdir()
    report = figbench.report(path)
    validate(report)

    assert "Measuring on the CPU" in err
    turns = re.findall(r"(\w+) numpy fp32, repeat (\d)/3: .* images/s( \(provisional\))?\n", err)
    assert [(name, int(n), bool(provisional)) for name, n, provisional in turns] == [
        (name, n, n < 3) for n in (1, 2, 3) for name in ("cheap", "costly")
    ]
    assert re.search(r"costly +ok +[\d.]+ +[\d.]+ to [\d.]+ ", out)
    assert "backend numpy, precision fp32, batch 6, repeats 3" in out
    assert "generated pictures" in out
    assert path.name in out

    assert report["complete"]
    assert [result["workload"] for result in report["results"]] == ["costly", "cheap"]
    for result in report["results"]:
        medians = [statistics.median(repeat["step_seconds"]) for repeat in result["repeats"]]
        step = result["step_seconds"]
        assert step["low"] < step["median"] == statistics.median(medians) < step["high"]
        assert result["epoch_seconds"]["median"] == pytest.approx(5 * step["median"])
        assert result["images_per_second"]["median"] == pytest.approx(28 / 5 / step["median"])
        assert len({tuple(repeat["losses"]) for repeat in result["repeats"]}) == 1
        assert result["check"]["passed"]
        assert len(result["check"]["findings"]) == 3
        assert result["data"]["generated"]
        assert result["memory"]["process_peak_bytes"] > 2**24
        assert set(result["memory"]["missing"]) == {"allocator_peak_bytes", "device_delta_bytes"}


def test_the_reports_command_repeats_it(figbench):
    options = ("--steps", "2", "--epochs", "4", "--seed", "7", "--batch", "5")
    (first,) = figbench.run(*figbench.workloads("it s"), *options)
    assert (first["batch"], first["timed_steps"], first["steps_per_epoch"]) == (5, 2, 6)
    assert len(first["repeats"][0]["step_seconds"]) == 4
    assert first["epoch_seconds"]["projected"]
    assert first["step_seconds"]["low"] is None
    assert "~ projected" in figbench.out

    figbench(*shlex.split(figbench.report()["command"])[1:], "--out", "again.json")
    (again,) = figbench.report("again.json")["results"]
    assert again["digests"] == first["digests"]
    assert again["repeats"][0]["losses"] == first["repeats"][0]["losses"]


def test_every_backend_trains_alike_whatever_the_environment_says(figbench):
    for name in registry.names():
        skip_unless_usable(Target(name))
    results = figbench.run(
        *figbench.workloads("small"),
        backend="all",
        KERAS_BACKEND="torch",
        KERAS_MAX_STEPS_PER_EPOCH="1",
        JAX_ENABLE_X64="1",
        TORCHDYNAMO_DISABLE="1",
        OMP_NUM_THREADS="1",
        SECRET_TOKEN="hunter2",
    )
    assert [result["backend"] for result in results] == sorted([*registry.names(), "numpy"])
    for result in results:
        assert result["digests"] == results[0]["digests"]
        assert result["repeats"][0]["losses"] == pytest.approx(
            results[0]["repeats"][0]["losses"], 1e-4
        )
        assert result["lowering"]["environment"]["OMP_NUM_THREADS"] == "1"
    assert "hunter2" not in json.dumps(figbench.report())


def test_failed_cells_keep_their_reasons_and_lose_no_other(figbench):
    names = ("raises", "aborts", "exhausts", "hangs", "fine")
    results = figbench.run(*figbench.workloads(*names), "--timeout", "10", repeats=2, status=3)
    validate(figbench.report())
    assert [result["status"] for result in results] == [
        "crashed",
        "crashed",
        "oom",
        "timeout",
        "ok",
    ]
    assert "[bold]no kernel[/bold]" in figbench.out
    assert re.search("Aborted.*last words", results[1]["reason"])
    assert len(results[-1]["repeats"]) == 2
    assert figbench.err.count("raises") == 1


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("miscalculates", "first step: the loss is off by"),
        ("diverges", "checked steps agree with the reference, but the loss"),
        ("shirks", "15 steps were timed, but 9 were taken"),
        ("fails when hot", "the loss is off by"),
    ],
)
def test_a_wrong_result_has_no_speed_and_outranks_other_failures(figbench, name, reason):
    wrong, _ = figbench.run(*figbench.workloads(name, "raises"), repeats=2, status=4)
    validate(figbench.report())
    assert wrong["status"] == "wrong_result"
    assert reason in wrong["reason"]
    assert wrong["step_seconds"] is wrong["epoch_seconds"] is wrong["images_per_second"] is None
    assert wrong["repeats"] == []
    assert re.search(r"wrong_result *\n", figbench.out)


def test_what_the_machine_lacks_is_unsupported_in_a_written_report(figbench):
    options = ("--backend", "absent", "--precision", "fp32", "--precision", "tf32")
    results = figbench.run(*figbench.workloads("small"), *options, status=3)
    assert [result["status"] for result in results] == ["ok", *["unsupported"] * 3]
    assert "has no tf32" in results[1]["reason"]
    assert "Install with: pip install no_such_framework" in figbench.out


def test_no_card_exits_3_and_runs_nothing(figbench):
    _, err = figbench("run", "--backend", "numpy", "--device", "cuda:0", status=3)
    assert "cuda:0 is not usable" in err
    assert not (figbench.folder / "note").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--backend", "pytorch"], "Did you mean 'torch'"),
        (["--workload", "cifar"], "Did you mean 'cifar"),
        (["--device", "gpu"], "Expected cpu, or cuda:N"),
        (["--steps", "0"], "--steps"),
        (["--epochs", "9" * 30], "--epochs"),
        (["--out", "table.csv"], "a .json file or a folder"),
        (["--precision", "fp16"], "fp32"),
        (["--out", "taken.json"], "Pass --force"),
        (["--out", "taken.json/below.json"], "cannot write to taken.json"),
        (["--workload", "cifar1", "--workload", "cifar1.toml"], "both called 'cifar1'"),
    ],
)
def test_mistakes_exit_2_before_any_work(figbench, options, message):
    figbench.workloads("cifar1")
    (figbench.folder / "taken.json").write_text("mine")
    _, err = figbench("run", "--backend", "numpy", *options, status=2)
    assert message in err
    assert (figbench.folder / "taken.json").read_text() == "mine"
    assert not (figbench.folder / "note").exists()


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_keeps_finished_results_and_ends_the_worker(figbench, interrupt):
    if signal.getsignal(interrupt) == signal.SIG_IGN:
        pytest.skip("the tests run with this signal ignored, and the command would inherit that")
    options = ("--backend", "numpy", "--out", "r.json", *figbench.workloads("fine", "hangs"))
    process = figbench.start("run", *options)
    while "fine numpy" not in process.stderr.readline():
        assert process.poll() is None
    while not (workers := psutil.Process(process.pid).children()):
        time.sleep(0.05)
    time.sleep(0.5)
    process.send_signal(interrupt)
    out, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "interrupted" in out
    assert not workers[0].is_running()
    report = figbench.report()
    assert (report["complete"], [r["workload"] for r in report["results"]]) == (False, ["fine"])
