import os
from types import SimpleNamespace

import psutil
import pytest

from figbench.machine import devices, host, host_watch
from figbench.machine.nvml import Missing
from figbench.report.format import Device


@pytest.fixture
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "PROC", tmp_path / "proc")
    monkeypatch.setattr(host, "CGROUP", tmp_path / "cgroup")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    return write


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cgroup/cpu.max": "max 100000"}, None),
        ({"cgroup/cpu.max": "250000 100000"}, 2.5),
        (
            {
                "proc/self/cgroup": "0::/user.slice/job",
                "cgroup/user.slice/job/cpu.max": "800000 100000",
                "cgroup/user.slice/cpu.max": "400000 100000",
            },
            4,
        ),
        ({"cgroup/cpu/cpu.cfs_quota_us": "-1", "cgroup/cpu/cpu.cfs_period_us": "100000"}, None),
        ({"cgroup/cpu/cpu.cfs_quota_us": "50000", "cgroup/cpu/cpu.cfs_period_us": "100000"}, 0.5),
    ],
)
def test_a_containers_quota(system, files, cores):
    system(files)
    assert host.describe_host().quota_cores == cores


@pytest.mark.parametrize(
    ("flags", "capability", "precisions"),
    [
        ("avx2 avx512f", None, {"fp32"}),
        ("avx512f avx512_bf16", None, {"fp32", "bf16"}),
        ("avx512f avx512_bf16", (7, 5), {"fp32"}),
        ("avx2", (8, 0), {"fp32", "tf32", "bf16"}),
    ],
)
def test_a_precision_that_would_be_emulated_is_refused(system, flags, capability, precisions):
    system({"proc/cpuinfo": f"flags\t: {flags}"})
    device = Device("cuda" if capability else "cpu", "it", 1, compute_capability=capability)
    offered = {p for p in ("fp32", "tf32", "bf16") if not devices.why_not_precision(device, p)}
    assert offered == precisions


@pytest.mark.parametrize(
    ("per_core", "seconds", "others"),
    [
        ([{"user": 2, "idle": 9}, {"user": 2}, {"system": 0.5, "steal": 0.5}], 2, 0.5),
        ([{"user": 2}, {"user": 2}, {"idle": 2}], 2, 0),
        ([{"user": 2}] * 3, 0.4, Missing("the window was under 0.5 s")),
        ([{}] * 3, 2, Missing("this sandbox hides the cores' own counts")),
    ],
)
def test_other_programs_count_on_the_usable_cores_only(monkeypatch, per_core, seconds, others):
    cores = iter([[{}] * 3, per_core])
    worker = (SimpleNamespace(user=spent, system=0) for spent in (7, 9))
    monkeypatch.setattr(host_watch, "usable_cores", lambda: {0, 2})
    monkeypatch.setattr(host_watch, "process_time", lambda: 0)
    monkeypatch.setattr(psutil.Process, "cpu_times", lambda self: next(worker))
    monkeypatch.setattr(
        psutil, "cpu_times", lambda percpu: [SimpleNamespace(**core) for core in next(cores)]
    )
    watch = host_watch.HostWatch()
    watch.open(os.getpid())
    watch.close()
    assert watch.findings(seconds)["other_busy_cores"] == others


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("AMD EPYC", " (family 23 model 1)"),
        ("Intel(R) Xeon(R) CPU @ 2.20GHz", " (family 23 model 1)"),
        ("AMD EPYC 7601 32-Core Processor", ""),
    ],
)
def test_a_cpu_named_without_its_model_gets_its_generation(system, name, told):
    lines = ["cpu family\t: 23", "model\t\t: 1", f"model name\t: {name}", "power management:"]
    system({"proc/cpuinfo": "\n".join(lines)})
    assert host.describe_host().cpu == name + told
