"""What this process may use of the machine."""

import ctypes
import math
import os
import sys
from contextlib import suppress
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
# Where versions 2 and 1 state a container's quota of processor time, and its period.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def usable_cores(cgroup: Path = _CGROUP) -> int:
    """The machine's cores, less what affinity or a container's quota rules out."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            if quota > 0:
                limits.append(math.ceil(quota / period))
    return min(limits)


def return_freed_memory() -> None:
    """glibc keeps it for the process unless it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
