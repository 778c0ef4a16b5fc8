"""The settings and the environment of Dask's workers and scheduler, on every kind of cluster."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"),
    # With Dask's default, glibc returns every freed array to the system, which costs page faults.
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}
WORKER_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.pause": False,  # a block cannot give memory back, so a pause would only stall
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.tick.limit": "10 minutes",
}
SCHEDULER_SETTINGS = {
    "distributed.scheduler.allowed-failures": 10,
    "distributed.scheduler.worker-saturation": 1.0,  # no block waits behind another while a worker is idle
}
DASHBOARD = "127.0.0.1:8787"
_OWN_FILES = 64
_MOST_FILES = 10_240 if sys.platform == "darwin" else 2**18  # macOS reports no hard limit, but has one


def allow_open_files(for_workers: int) -> None:
    """Raise the soft limit, which is often 1,024, or 256 on macOS."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    if soft == resource.RLIM_INFINITY:
        return
    if soft < most:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft := most, hard))
    if soft < (needed := for_workers + _OWN_FILES):
        warnings.warn(
            f"this many workers need about {needed:,} open files, and the limit here is {soft:,}; "
            "use fewer, or have `ulimit -H -n` raised",
            stacklevel=1,
        )


@contextmanager
def quiet_start() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Port .* is already in use")  # Dask takes another, which is printed
        yield


@contextmanager
def worker_environment() -> Iterator[None]:
    """Workers inherit this process's environment, which Dask lets win over its own settings."""
    before = {name: os.environ[name] for name in ENVIRONMENT if name in os.environ}
    os.environ.update(ENVIRONMENT)
    try:
        yield
    finally:
        for name in ENVIRONMENT:
            os.environ.pop(name, None)
        os.environ.update(before)
