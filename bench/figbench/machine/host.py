"""Describing the machine."""

import os
import platform
import re
import sys
from pathlib import Path

import psutil

from figbench.report.format import Host

PROC, CGROUP = Path("/proc"), Path("/sys/fs/cgroup")


def describe_host() -> Host:
    return Host(
        name=platform.node(),
        system=platform.platform(),
        cpu=_cpu_name(),
        usable_cores=len(usable_cores()),
        quota_cores=quota_cores(),
        memory_bytes=psutil.virtual_memory().total,
        python=platform.python_version(),
    )


def _cpu_name() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.+)$", _text(PROC / "cpuinfo"), re.MULTILINE))
    name = str(fields.get("model name", platform.machine()))
    # Hypervisors give several generations one name, such as "AMD EPYC", which must not be pooled.
    numbered = re.search(r"\d", name.partition("@")[0])
    if not numbered and {"cpu family", "model"} <= fields.keys():
        return f"{name} (family {fields['cpu family']} model {fields['model']})"
    return name


def usable_cores() -> set[int]:
    return os.sched_getaffinity(0) if sys.platform == "linux" else set(range(psutil.cpu_count()))


def cpu_has_bf16() -> bool:
    return bool(re.search(r"\b(avx512_bf16|amx_bf16|bf16)\b", _text(PROC / "cpuinfo")))


def oom_kills() -> int:
    """How many processes the kernel has killed for want of memory."""
    count = re.search(r"^oom_kill (\d+)$", _text(PROC / "vmstat"), re.MULTILINE)
    return int(count[1]) if count else 0


def quota_cores() -> float | None:
    """The tightest limit on CPU time, as `docker run --cpus` sets, under either cgroup version."""
    own = re.search(r"^0::/(.*)$", _text(PROC / "self" / "cgroup"), re.MULTILINE)
    group = Path(own[1] if own else "")
    limits = [_text(CGROUP / each / "cpu.max") for each in (group, *group.parents)]
    limits.append(" ".join(_text(CGROUP / f"cpu/cpu.cfs_{n}_us") for n in ("quota", "period")))
    pairs = (re.fullmatch(r"(\d+)\s+(\d+)\s*", limit) for limit in limits)
    return min((int(pair[1]) / int(pair[2]) for pair in pairs if pair), default=None)


def _text(path: Path) -> str:
    """Empty where the system has no such file."""
    try:
        return path.read_text()
    except OSError:
        return ""
