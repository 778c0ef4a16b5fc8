"""Dask clients: for workers on this machine, and for a scheduler that is already running."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec

import dask
from distributed import Client, LocalCluster

from elahpc.clusters.workers import (
    DASHBOARD,
    SCHEDULER_SETTINGS,
    WORKER_SETTINGS,
    allow_open_files,
    quiet_start,
    worker_environment,
)
from elahpc.errors import InputError
from elahpc.machine import usable_memory

_FILES_PER_WORKER = 13  # its nanny lives in the driver's process
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"


@contextmanager
def _main_not_imported_again() -> Iterator[None]:
    """Keep spawned workers from running a user's unguarded script: they skip a spec with this name."""
    main = sys.modules["__main__"]
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec


@contextmanager
def local_client(workers: int, dashboard: str = DASHBOARD) -> Iterator[Client]:
    """Worker processes of one thread each, on loopback. The driver alone answers Ctrl-C."""
    allow_open_files(_FILES_PER_WORKER * workers)
    settings = WORKER_SETTINGS | SCHEDULER_SETTINGS
    with _main_not_imported_again(), worker_environment(), dask.config.set(settings):
        with quiet_start():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=usable_memory() // workers,
                host="127.0.0.1",
                dashboard_address=dashboard,
                worker_dashboard_address="127.0.0.1:0",
                silence_logs=logging.CRITICAL + 1,
                preload=[_IGNORE_CTRL_C],
            )
        with cluster, Client(cluster, set_as_default=False) as client:
            yield client


def connect(address: str) -> Client:
    """Join a running cluster. TLS keys come from Dask's own configuration."""
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot join a Dask scheduler at {address!r}: {error}") from None
