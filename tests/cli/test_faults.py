"""What a real machine does to a run."""

import json
import re
import resource
import signal
import time

import psutil
import pytest

from tests.support.processes import ended


def interrupted(figbench, interrupt=signal.SIGINT, out=("--out", "r.json")):
    """A run with one of `fine`'s two repeats done, and the options that it had."""
    options = ("--backend", "numpy", "--repeats", "2", *out, *figbench.workloads("fine", "hangs"))
    process = figbench.start("run", *options)
    pids = figbench.wait_for_hang(process)
    process.send_signal(interrupt)
    figbench.out, _ = process.communicate(timeout=60)
    (figbench.folder / "go on").touch()
    return process, pids, options


def test_failed_cells_keep_their_reasons_and_lose_no_other(figbench):
    statuses = {
        "raises": "crashed",
        "aborts": "crashed",
        "orphans": "crashed",
        "exhausts": "oom",
        "hangs while timed": "timeout",
        "fine": "ok",
    }
    results = figbench.run(*figbench.workloads(*statuses), "--timeout", "8", repeats=2, status=3)
    assert [result["status"] for result in results] == list(statuses.values())
    assert "[bold]no kernel[/bold]" in figbench.out
    assert re.search("Aborted.*last words", results[1]["reason"])
    assert "status 7" in results[2]["reason"]
    assert "epoch 2 took over 8 s" in results[4]["reason"]
    assert len(results[-1]["repeats"]) == 2
    assert figbench.err.count("raises") == 1


def test_a_failed_probe_costs_only_the_roofline(figbench):
    (result,) = figbench.run(*figbench.workloads("fine"), FAKE_SMALL_DEVICE="1")
    assert (result["status"], result["roofline"]) == ("ok", None)
    assert "The probe through numpy at fp32 failed: oom" in figbench.out


@pytest.mark.parametrize(
    "interrupt", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL]
)
def test_an_interrupt_keeps_finished_results_and_ends_the_worker(figbench, interrupt):
    if signal.getsignal(interrupt) == signal.SIG_IGN:
        pytest.skip("the tests run with this signal ignored, and the command would inherit that")
    process, (worker, its_compiler), _ = interrupted(figbench, interrupt)
    assert ended(worker)
    assert ended(its_compiler)
    report = figbench.report()
    assert (report["complete"], [r["workload"] for r in report["results"]]) == (False, ["fine"])
    if interrupt != signal.SIGKILL:
        assert process.returncode == 130
        assert "repeat the command with: --resume --out r.json" in figbench.out


@pytest.mark.parametrize("out", [("--out", "r.json"), ()], ids=["file", "default-folder"])
def test_resume_measures_only_what_is_missing(figbench, out):
    _, _, options = interrupted(figbench, signal.SIGKILL, out)
    (path,) = figbench.folder.glob("r.json" if out else "figbench-results/*")
    before = figbench.report(path)
    _, err = figbench("run", *options, "--resume")
    assert re.findall(r"(\w+) numpy.* repeat (\d)", err) == [
        ("hangs", "1"),
        ("fine", "2"),
        ("hangs", "2"),
    ]
    after = figbench.report(path)
    assert (after["complete"], after["started"], len(after["resumed"])) == (
        True,
        before["started"],
        1,
    )
    assert after["results"][0]["repeats"][:1] == before["results"][0]["repeats"]
    for result in after["results"]:
        assert len(result["repeats"]) == len(result["check"]["findings"]) == 2
        assert result["roofline"]


def test_resume_refuses_to_mix_unlike_repeats(figbench):
    _, _, options = interrupted(figbench, signal.SIGKILL)
    path, resume = figbench.folder / "r.json", ("run", *options, "--resume")
    saved = path.read_text()

    assert "another command: figbench run" in figbench(*resume, "--seed", "1", status=2)[1]
    _, err = figbench(*resume, "--seed", "1", "--out", ".", status=2)
    assert "no unfinished run of this command" in err
    _, err = figbench(*resume, status=2, OMP_NUM_THREADS="17")
    assert re.search("numpy environment OMP_NUM_THREADS was .* and is now 17", err)
    figbench.workloads("fine", filters=5)
    assert "fine spec was" in figbench(*resume, status=2)[1]
    assert path.read_text() == saved

    path.write_text(saved.replace('"usable_cores": ', '"usable_cores": 99'))
    assert "host usable_cores was 99" in figbench(*resume, status=2)[1]
    path.write_text(saved[:500])
    assert "is truncated" in figbench(*resume, status=2)[1]
    assert path.read_text() == saved[:500]


def test_resume_tries_a_crashed_result_again_and_remembers_the_crash(figbench):
    options = ("--backend", "numpy", "--out", "r.json", *figbench.workloads("crashes once"))
    figbench("run", *options, status=3)
    (crashed,) = figbench.report()["results"]
    assert (crashed["repeats"], len(crashed["repeats_before_failure"])) == ([], 2)
    out, _ = figbench("run", *options, "--resume")
    (result,) = figbench.report()["results"]
    assert result["repeats"][:-1] == crashed["repeats_before_failure"]
    assert result["earlier_failures"] == ["crashed: RuntimeError: uncorrectable ECC error"]
    assert "before resuming, it was crashed" in out


def test_an_interrupted_retry_leaves_the_failure_as_it_was(figbench):
    options = ("--backend", "numpy", "--out", "r.json", *figbench.workloads("fine", "hangs"))
    figbench("run", *options, "--repeats", "1", "--timeout", "5", status=3)
    before = figbench.report()["results"]
    (figbench.folder / "hanging").unlink()
    process = figbench.start("run", *options, "--repeats", "1", "--resume")
    figbench.wait_for_hang(process)
    process.terminate()
    process.communicate(timeout=60)
    assert figbench.report()["results"] == before


def test_a_sigterm_that_reaches_the_worker_first_is_no_crash(figbench):
    options = ("--backend", "numpy", "--out", "r.json", *figbench.workloads("fine", "hangs"))
    process = figbench.start("run", *options)
    worker, _ = figbench.wait_for_hang(process)
    psutil.Process(worker).terminate()
    assert ended(worker)
    process.terminate()
    process.communicate(timeout=60)
    assert [result["status"] for result in figbench.report()["results"]] == ["ok"]


def test_resume_never_turns_a_wrong_result_into_a_figure(figbench):
    options = ("run", "--backend", "numpy", "--out", "r.json", "--resume")
    _, err = figbench(*options, *figbench.workloads("miscalculates"), status=4)
    assert "nothing to resume" in err
    before = figbench.report()
    _, err = figbench(*options, *figbench.workloads("miscalculates"), status=4)
    assert "repeat" not in err
    assert figbench.report() == before


def test_a_file_that_appears_meanwhile_is_not_overwritten(figbench):
    options = ("--backend", "numpy", "--repeats", "1", "--out", "r.json")
    process = figbench.start("run", *options, *figbench.workloads("slow"), "--epochs", "10")
    assert "Measuring" in process.stderr.readline()
    (figbench.folder / "r.json").write_text("theirs")
    out, _ = process.communicate(timeout=60)
    (beside,) = figbench.folder.glob("r-*.json")
    assert (figbench.folder / "r.json").read_text() == "theirs"
    assert figbench.report(beside)["complete"]
    assert f"Report: {beside.name}" in out


def test_a_folder_that_goes_away_loses_nothing(figbench):
    options = ("--backend", "numpy", "--repeats", "1", "--out", "mount/r.json", "--epochs", "10")
    process = figbench.start(
        "run", *options, *figbench.workloads("slow"), TMPDIR=str(figbench.folder)
    )
    assert "Measuring" in process.stderr.readline()
    (figbench.folder / "mount").rmdir()
    process.communicate(timeout=60)
    (rescued,) = figbench.folder.glob("figbench-*.json")
    assert (process.returncode, figbench.report(rescued)["complete"]) == (3, True)


def test_when_every_disk_fills_the_last_report_stays_whole_and_the_rest_is_printed(figbench):
    options = ("--backend", "numpy", "--repeats", "2", "--out", "r.json", "--epochs", "10")
    process = figbench.start("run", *options, *figbench.workloads("slow"), FIGBENCH_CACHE="cache")
    while not (figbench.folder / "r.json").exists():
        assert process.poll() is None
        time.sleep(0.01)
    # From here on, writing to any file fails after a few bytes.
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, 100))
    out, _ = process.communicate(timeout=60)
    printed, _ = json.JSONDecoder().raw_decode(out)
    assert (process.returncode, printed["complete"]) == (3, True)
    assert len(printed["results"][0]["repeats"]) == 2
    assert len(figbench.report()["results"][0]["repeats"]) == 1
    assert not list(figbench.folder.glob(".*.part"))


def test_a_home_that_cannot_be_written(figbench):
    (figbench.folder / "home").write_text("not even root can make a folder in here")
    (figbench.folder / "tmp").mkdir()
    for name in ("FIGBENCH_CACHE", "FIGBENCH_ENVIRONMENTS", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        figbench.environment.pop(name, None)
    folders = {"HOME": str(figbench.folder / "home"), "TMPDIR": str(figbench.folder / "tmp")}
    figbench.run(*figbench.workloads("compiles"), **folders)
    assert "Using a temporary one" in figbench.err
    assert list((figbench.folder / "tmp").iterdir()) == []


def test_damaged_compiled_code_is_never_loaded(figbench):
    figbench.environment["FIGBENCH_CACHE"] = "cache"
    figbench.run(*figbench.workloads("compiles"))
    code = figbench.folder / "cache" / "compiled-numpy" / "0" / "code"
    code.write_text("whale")
    figbench.run(*figbench.workloads("compiles"), repeats=2)
    assert figbench.err.count("was damaged") == 1
    assert code.read_text() == "whole"
