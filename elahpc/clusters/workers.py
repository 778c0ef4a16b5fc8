"""The settings and the environment of Dask's workers and scheduler, on every kind of cluster."""

import os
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
