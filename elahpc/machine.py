"""How much of this machine a process may use, which on a login node or in a container is not what it sees."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from elahpc.errors import InputError

_ROOT = Path("/")
# What SLURM, PBS Pro, Torque, Grid Engine and LSF tell a job of its cores on this node
_CORE_VARIABLES = (
    "SLURM_CPUS_ON_NODE",
    "SLURM_CPUS_PER_TASK",
    "NCPUS",
    "PBS_NUM_PPN",
    "NSLOTS",
    "LSB_DJOB_NUMPROC",
)


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of its ancestors, whose limits hold too."""
    with suppress(OSError):
        for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or controller in controllers.split(","):  # version 2 names none
                mount, own = _ROOT / "sys/fs/cgroup" / (controllers and controller), PurePosixPath(group[1:])
                yield from (mount / folder for folder in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    """Empty where a file is missing or says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for file in files for word in file.read_text().split()]
    return []


def _variable(name: str) -> list[int]:
    return [int(text)] if (text := os.environ.get(name, "")).isdecimal() else []


def usable_cores() -> int:
    process = psutil.Process()
    limits = [len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1]
    limits += [count for name in _CORE_VARIABLES for count in _variable(name)]
    for group in _control_groups("cpu"):
        quota = _numbers(group / "cpu.max") or _numbers(
            group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"
        )
        limits += [math.ceil(quota[0] / quota[1])] if quota else []
    return min(limit for limit in limits if limit > 0)


def usable_memory() -> int:
    """In bytes."""
    limits = [psutil.virtual_memory().total]
    limits += [2**20 * size for size in _variable("SLURM_MEM_PER_NODE")]
    limits += [
        2**20 * size * n for size in _variable("SLURM_MEM_PER_CPU") for n in _variable("SLURM_CPUS_ON_NODE")
    ]
    for group in _control_groups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limits += _numbers(group / name)
    return min(limit for limit in limits if limit > 0)


def check_worker_count(workers: int | None) -> None:
    if workers is not None and not (isinstance(workers, int) and 1 <= workers <= 100_000):
        raise InputError(f"workers must be a whole number from 1 to 100,000, not {workers!r}")


def workers_that_fit(memory_each: float) -> int:
    """One for each core, as far as the memory goes. The driver takes about as much as a worker."""
    return max(1, min(usable_cores(), int(usable_memory() / memory_each) - 1))
