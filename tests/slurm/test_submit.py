import signal

import pytest

from figbench.report.file import find, read

HISTORY = "50% of a 'history'"


@pytest.fixture
def arguments(with_cards):
    def make(*options, workload="small"):
        night = ("--backend", "numpy", *with_cards.workloads(workload), "--precision", "fp32")
        quick = ("--repeats", "1", "--epochs", "1", "--soak", "0")
        return "fleet", "submit", HISTORY, *options, "--", *night, *quick

    return make


def test_every_card_of_every_node_runs_and_a_down_node_is_missed(cluster, with_cards, arguments):
    cluster("scontrol", "update", "NodeName=gpu3", "State=DRAIN", "Reason=test")
    out, _ = with_cards(*arguments(), status=3)
    assert "missing: gpu3: no run from 2 of its 2 cards: the node is drained" in out
    reports = [read(path) for path in find([with_cards.folder / HISTORY])]
    assert len({report.device.uuid for report in reports if report.complete}) == 4
    jobs = {report.slurm_job for report in reports}
    descriptions = [cluster("scontrol", "show", "job", job) for job in jobs]
    assert len(jobs) == 2
    assert all("OverSubscribe=NO" in each and "gpu:2" in each for each in descriptions)
    assert "2 cards: 2 " in with_cards(*arguments("--nodes", "gpu1"), status=5)[0]


def test_jobs_that_are_pre_empted_run_out_of_time_or_never_start(cluster, with_cards, arguments):
    def occupy(node):
        options = ("-p", "urgent", "-w", node, "--exclusive", "-o", "/dev/null")
        cluster("sbatch", *options, "--wrap", "sleep 300")

    def job_on(node):
        return cluster("squeue", "-h", "-w", node, "-t", "RUNNING", "-o", "%i").strip()

    occupy("gpu3")
    cluster.until(lambda: job_on("gpu3"))
    submit = with_cards.start(*arguments("--queue-minutes", "0.15", workload="hangs"))
    cluster.until(lambda: job_on("gpu1") and job_on("gpu2"))
    cluster("scontrol", "update", f"JobId={job_on('gpu2')}", "EndTime=now+1")
    occupy("gpu1")
    out, _ = submit.communicate(timeout=120)
    assert submit.returncode == 3
    assert "gpu1: no run from 2 of its 2 cards: its job was pre-empted" in out
    assert "gpu2: no run from 2 of its 2 cards: its job ran out of time" in out
    assert "gpu3: no run from 2 of its 2 cards: its job did not start in time" in out
    assert not cluster("squeue", "-h", "-n", "figbench-nightly", "-t", "PENDING")


def test_a_node_with_fewer_cards_than_slurm_expects(cluster, with_cards, arguments):
    out, _ = with_cards(*arguments("--nodes", "gpu1"), status=3, FAKE_CARDS="1")
    assert "gpu1: no run from 1 of its 2 cards: its job ended; see " in out


def test_an_interrupt_takes_the_jobs_with_it(cluster, with_cards, arguments):
    submit = with_cards.start(*arguments("--nodes", "gpu1", workload="hangs"))
    with_cards.wait_for_hang(submit)
    submit.send_signal(signal.SIGTERM)
    submit.communicate(timeout=30)
    cluster.until(lambda: not cluster("squeue", "-h"), seconds=20)


def test_mistakes_are_found_before_anything_is_submitted(cluster, with_cards, arguments):
    assert "--repeets" in with_cards(*arguments(), "--repeets", "3", status=2)[1]
    assert "no card on plain" in with_cards(*arguments("--nodes", "gpu1,plain"), status=2)[1]
    refused, _ = with_cards(*arguments("--nodes", "gpu1", "--sbatch=--constraint=none"), status=3)
    assert "sbatch failed" in refused
    assert not cluster("squeue", "-h")
