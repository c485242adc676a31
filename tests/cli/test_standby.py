"""The worker that waits for its turn while another is timed."""

import signal

import psutil
import pytest

from figbench.machine.host import describe_host
from figbench.measure.standby import has_spare_core
from tests.support.processes import ended, workers_of

pytestmark = pytest.mark.skipif(not has_spare_core(describe_host()), reason="one core")


def held_in_a_window(figbench):
    """The command, its timed worker, and its other workers."""
    options = ("--backend", "numpy", "--repeats", "2", "--epochs", "3", "--out", "r.json")
    process = figbench.start("run", *options, *figbench.workloads("stalls"))
    (timed,) = figbench.wait_for_hang(process)
    return process, timed, [each for each in workers_of(process.pid) if each.pid != timed]


def finish(figbench, process):
    """The PID of the last repeat's worker."""
    (figbench.folder / "go on").touch()
    process.communicate(timeout=60)
    (result,) = figbench.report()["results"]
    assert (process.returncode, result["status"], len(result["repeats"])) == (0, "ok", 2)
    return int((figbench.folder / "hanging").read_text())


def test_it_is_stopped_during_a_window_and_takes_the_next_repeat(figbench):
    process, _, (waiting,) = held_in_a_window(figbench)
    status = waiting.status()
    assert finish(figbench, process) == waiting.pid
    assert status == psutil.STATUS_STOPPED


def test_if_it_dies_a_new_worker_takes_its_repeat(figbench):
    process, timed, (waiting,) = held_in_a_window(figbench)
    waiting.kill()
    assert ended(waiting.pid)
    assert finish(figbench, process) not in (timed, waiting.pid)


@pytest.mark.parametrize("interrupt", [signal.SIGTERM, signal.SIGKILL])
def test_it_ends_with_the_command(figbench, interrupt):
    process, _, (waiting,) = held_in_a_window(figbench)
    process.send_signal(interrupt)
    process.communicate(timeout=60)
    assert ended(waiting.pid)


def test_none_waits_beside_a_card(with_cards):
    with_cards.environment.pop("CUDA_VISIBLE_DEVICES")
    process, _, others = held_in_a_window(with_cards)
    finish(with_cards, process)
    assert with_cards.report()["device"]["platform"] == "cuda"
    assert others == []


def test_its_memory_costs_no_result(figbench):
    (result,) = figbench.run(*figbench.workloads("needs all the memory"), repeats=3)
    assert (result["status"], len(result["repeats"])) == ("ok", 3)
    assert figbench.err.count("Memory ran out while the next worker waited") == 1
