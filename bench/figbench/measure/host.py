"""Describing the machine."""

import os
import platform
import re
import sys
from pathlib import Path

import psutil

from figbench.report.format import Host


def describe_host() -> Host:
    linux = sys.platform == "linux"
    cpuinfo = Path("/proc/cpuinfo").read_text() if linux else ""
    model = re.search(r"^model name\s*: (.+)$", cpuinfo, re.MULTILINE)
    return Host(
        name=platform.node(),
        system=platform.platform(),
        cpu=model[1] if model else platform.machine(),
        usable_cores=len(os.sched_getaffinity(0)) if linux else psutil.cpu_count(),
        memory_bytes=psutil.virtual_memory().total,
        python=platform.python_version(),
    )
