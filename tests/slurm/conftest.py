"""A real Slurm of four nodes on this machine, with two fake cards each."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import psutil
import pytest

from tests.cli.conftest import figbench, with_cards  # noqa: F401

CONFIGURATION = """
ClusterName=figbench
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
KillWait=2
GresTypes=gpu
NodeName=DEFAULT CPUs=2 RealMemory=4000
NodeName=gpu1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} Gres=gpu:fake:2
NodeName=gpu2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} Gres=gpu:fake:2
NodeName=gpu3 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[3]} Gres=gpu:fake:2
NodeName=plain NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[4]}
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=gpu[1-3] PriorityTier=2
"""
CARDS = "".join(f"NodeName=gpu[1-3] Name=gpu Type=fake File=/dev/{n}\n" for n in ("null", "zero"))
NODES = ("gpu1", "gpu2", "gpu3", "plain")


class Cluster:
    def __init__(self, folder):
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf")}

    def __call__(self, *command):
        environment = os.environ | self.environment
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, self("sinfo", "-N") + self("squeue")
            time.sleep(0.2)

    def idle(self):
        return self("sinfo", "-h", "-N", "-p", "usual", "-o", "%T").split() == ["idle"] * len(NODES)


def _free_ports(count):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@pytest.fixture(scope="session")
def _daemons(tmp_path_factory):
    if not (shutil.which("slurmctld") and os.geteuid() == 0):
        pytest.skip("needs Slurm and root")
    # Slurm listens at the address of the host's name, so the daemons get a name of their own.
    as_localhost = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"]
    if subprocess.run([*as_localhost, "true"]).returncode:
        pytest.skip("needs a UTS namespace, to keep Slurm on loopback")
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, ports=_free_ports(5)))
    (folder / "gres.conf").write_text(CARDS)
    (folder / "key").write_bytes(os.urandom(128))
    (folder / "key").chmod(0o600)
    cluster, daemons = Cluster(folder), []

    def start(*command):
        with (folder / "daemons.log").open("a") as log:
            environment = os.environ | cluster.environment
            daemons.append(
                subprocess.Popen([*as_localhost, *command], env=environment, stdout=log, stderr=log)
            )

    try:
        files = [f"--{name}-file={folder / name}" for name in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
        cluster.until((folder / "munge").exists)
        start("slurmctld", "-D")
        for node in NODES:
            start("slurmd", "-D", "-N", node)
        cluster.until(cluster.idle, seconds=30)
        sockets = [each for d in daemons for each in psutil.Process(d.pid).net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        yield cluster
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait(30)


@pytest.fixture
def cluster(_daemons, with_cards):  # noqa: F811
    with_cards.environment |= _daemons.environment | {"FAKE_PENDING": "0"}
    yield _daemons
    _daemons("scancel", "--user=root")
    _daemons("scontrol", "update", "NodeName=gpu[1-3]", "State=RESUME")
    _daemons.until(_daemons.idle)
