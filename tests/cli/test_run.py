import json
import math
import re
import shlex
import statistics

import pytest

from figbench.machine.host import cpu_has_bf16
from tests.support.checking import ON_A_CPU, Target, skip_unless_usable


def test_a_default_run(figbench):
    workloads = [*figbench.workloads("costly", filters=32), *figbench.workloads("cheap")]
    out, err = figbench("run", "--backend", "numpy", *workloads)
    (path,) = (figbench.folder / "figbench-results").iterdir()
    report = figbench.report(path)

    assert "Measuring on the CPU" in err
    turns = re.findall(r"(\w+) numpy tuned fp32, repeat (\d)/3: .* images/s( \(provisional)?", err)
    assert [(name, int(n), bool(provisional)) for name, n, provisional in turns] == [
        (name, n, n < 3) for n in (1, 2, 3) for name in ("cheap", "costly")
    ]
    assert re.search(r"costly +[\d.]+ +[\d.]+ to [\d.]+ ", out)
    assert "backend numpy, mode tuned, precision fp32, batch 6, status ok, repeats 3" in out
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
        assert result["spread"] == pytest.approx(statistics.stdev(map(math.log, medians)))
        assert result["roofline"]["floor_seconds"] == pytest.approx(
            result["roofline"]["share"] * step["median"]
        )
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
    for name in ON_A_CPU:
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
    assert [result["backend"] for result in results] == sorted([*ON_A_CPU, "numpy", "tuned-only"])
    for result in results:
        assert result["digests"] == results[0]["digests"]
        assert result["repeats"][0]["losses"] == pytest.approx(
            results[0]["repeats"][0]["losses"], 1e-4
        )
        assert not {"scanned-epoch", "looped-epoch"} & set(result["lowering"]["choices"])
        assert result["lowering"]["environment"]["OMP_NUM_THREADS"] == "1"
    assert "hunter2" not in json.dumps(figbench.report())


def test_stock_and_tuned_stand_side_by_side(figbench):
    options = ("--mode", "stock", "--mode", "tuned", *figbench.workloads("small"))
    stock, tuned = figbench.run(*options, repeats=2)
    assert stock["digests"] == tuned["digests"]
    assert (stock["check"]["without_dropout"], tuned["check"]["without_dropout"]) == (True, False)
    assert "checked with dropout off" in figbench.out
    gain = stock["step_seconds"]["median"] / tuned["step_seconds"]["median"]
    assert re.search(rf"small +[\d.]+ +[\d.]+ +{gain:.2f}x +[\d.,]+ to ", figbench.out)
    assert "MALLOC_MMAP_MAX_" in tuned["lowering"]["environment"]
    assert "MALLOC_MMAP_MAX_" not in stock["lowering"]["environment"]
    assert len(figbench.report()["ceilings"]) == 1


def test_stock_mode_is_checked_too_and_is_never_another_mode_relabelled(figbench):
    options = ("--backend", "tuned-only", "--mode", "stock", *figbench.workloads("miscalculates"))
    wrong, lacking = figbench.run(*options, status=4)
    assert (wrong["status"], lacking["status"]) == ("wrong_result", "unsupported")


def test_a_backend_runs_those_of_the_modes_that_it_has(figbench):
    options = ("--mode", "stock", "--mode", "tuned", *figbench.workloads("small"))
    (result,) = figbench.run(*options, backend="tuned-only")
    assert (result["mode"], result["status"]) == ("tuned", "ok")


def test_interpreted_kernels_never_give_a_speed(figbench):
    small = figbench.workloads("small")
    (result,) = figbench.run(*small, backend="triton", status=3, TRITON_INTERPRET="1")
    assert (result["status"], result["step_seconds"]) == ("unsupported", None)
    assert "needs an NVIDIA card" in result["reason"]


def test_sizes_and_a_sweep_of_batches(figbench):
    options = ("--size", "large", "--batch", "6", "--batch", "3", "--batch", "14")
    results = figbench.run(*figbench.workloads("small"), *options)
    sizes = [(result["batch"], result["size"], result["steps_per_epoch"]) for result in results]
    assert sizes == [(3, None, 10), (6, "standard", 5), (14, "large", 2)]
    assert re.findall(r"^small +(\d+) ", figbench.out, re.MULTILINE) == ["3", "6", "14"]
    assert "small batch 3; small batch 6: the last batch lacks 7% of" in figbench.out


def test_until_says_whether_the_interval_settled_or_the_budget_ran_out(figbench):
    options = (*figbench.workloads("slow"), "--steps", "2")
    (result,) = figbench.run(*options, "--until", "99%")
    assert (result["until"], len(result["repeats"])) == ("reached", 7)
    assert "1 of 1 results settled within 99%" in figbench.out

    (result,) = figbench.run(*options, "--until", "0.00001 %", "--budget", "1")
    assert result["until"] == "budget_spent"
    assert len(result["repeats"]) > 1
    assert figbench.report()["until"]["spent_seconds"] >= 1
    assert "--until 0.00001% --budget 1" in figbench.report()["command"]
    assert "The budget of 1 s ran out" in figbench.out


def test_resident_memory_has_the_windows_spike_and_not_the_compilers(figbench):
    (result,) = figbench.run(*figbench.workloads("spikes"), "--mode", "stock")
    assert 200 * 2**20 < result["memory"]["process_peak_bytes"] < 400 * 2**20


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
    assert wrong["status"] == "wrong_result"
    assert reason in wrong["reason"]
    assert wrong["step_seconds"] is wrong["epoch_seconds"] is wrong["images_per_second"] is None
    assert wrong["repeats"] == []
    assert re.search(r"wrong_result *\n", figbench.out)


def test_a_step_that_ignores_bf16_gets_no_figure_under_that_label(figbench):
    if not cpu_has_bf16():
        pytest.skip("this CPU has no bf16")
    (result,) = figbench.run(*figbench.workloads("small"), "--precision", "bf16", status=3)
    assert result["reason"].endswith("the step is as exact as float32")


def test_what_the_machine_lacks_is_unsupported_in_a_written_report(figbench):
    options = ("--backend", "absent", "--precision", "fp32", "--precision", "tf32")
    results = figbench.run(*figbench.workloads("small"), *options, status=3)
    assert [result["status"] for result in results] == ["ok", *["unsupported"] * 3]
    assert "has no tf32" in results[1]["reason"]
    assert "Install with: figbench setup absent" in figbench.out


def test_a_missing_framework_is_said_once_and_not_held_against_references(figbench):
    results = figbench.run(*figbench.workloads("one", "two"), backend="absent", status=3)
    assert [result["status"] for result in results] == ["unsupported"] * 2
    assert figbench.err.count("figbench setup absent") == 1
    assert "reference" not in figbench.out


def test_no_card_exits_3_and_runs_nothing(figbench):
    _, err = figbench("run", "--backend", "numpy", "--device", "cuda:0", status=3)
    assert "cuda:0 is not usable" in err
    assert not (figbench.folder / "note").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--backend", "pytorch"], "Did you mean 'torch'"),
        (["--workload", "cifar"], "Did you mean 'cifar"),
        (["--device", "gpu"], "Expected cpu, cuda:N"),
        (["--steps", "0"], "--steps"),
        (["--epochs", "9" * 30], "--epochs"),
        (["--out", "table.csv"], "a .json file or a folder"),
        (["--precision", "fp16"], "fp32"),
        (["--until", "0.01"], "such as 1%"),
        (["--until", "0%"], "such as 1%"),
        (["--budget", "60"], "pass --until too"),
        (["--batch", "32", "--batch", "10001"], "figtab1 at batch 10001: expected at most 10,000"),
        (["--workload", "sizeless.toml", "--size", "large"], "Set large_batch"),
        (["--python", "torch=/nowhere/python"], "no such interpreter"),
        (["--out", "taken.json", "--resume"], "is not JSON"),
        (["--out", "taken.json"], "Pass --force"),
        (["--out", "taken.json/below.json"], "cannot write to taken.json"),
        (["--workload", "cifar1", "--workload", "cifar1.toml"], "both called 'cifar1'"),
    ],
)
def test_mistakes_exit_2_before_any_work(figbench, options, message):
    figbench.workloads("cifar1")
    sized = (figbench.folder / "cifar1.toml").read_text()
    (figbench.folder / "sizeless.toml").write_text(sized.replace("large_batch", "#"))
    (figbench.folder / "taken.json").write_text("mine")
    _, err = figbench("run", "--backend", "numpy", *options, status=2)
    assert message in err
    assert (figbench.folder / "taken.json").read_text() == "mine"
    assert not (figbench.folder / "note").exists()
