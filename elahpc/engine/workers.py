"""Local workers, joining a scheduler, and the checks that any worker must pass."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import Any

import cloudpickle
import dask
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_limits

from elahpc import __version__
from elahpc.engine.store import Store
from elahpc.errors import InputError, RunError

ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"),
    # Under Dask's own setting glibc hands back every freed array, and each replicate faults it in anew.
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

_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"


@contextmanager
def quiet_start() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Port .* is already in use")  # Dask takes another, which is printed
        yield


@contextmanager
def _main_not_imported_again() -> Iterator[None]:
    """A spawned worker would run a user's script anew, unless it is guarded or its spec has this name."""
    main = sys.modules["__main__"]
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec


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


@contextmanager
def local_client(workers: int, dashboard: str = DASHBOARD) -> Iterator[Client]:
    """Worker processes of one thread each, on loopback. The driver alone answers Ctrl-C."""
    settings = WORKER_SETTINGS | SCHEDULER_SETTINGS
    with _main_not_imported_again(), worker_environment(), dask.config.set(settings):
        with quiet_start():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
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


def complaint_function(store: Store, version: str) -> Callable[[], str]:
    """What is wrong with the process that calls the result. It travels by value, so it needs no elahpc."""
    path, identity = str(store.path), store.identity

    def complaint() -> str:
        import os
        import socket

        worker = f"a worker on {socket.gethostname()}"
        try:
            import elahpc
        except Exception as error:
            return f"{worker} cannot import elahpc ({error}); give the workers the driver's environment"
        if elahpc.__version__ != version:
            return f"{worker} has elahpc version {elahpc.__version__}, and the driver has {version}"
        try:
            with open(os.path.join(path, "zarr.json"), "rb") as file:
                seen = identity.encode() in file.read(4_000_000)
        except (FileNotFoundError, NotADirectoryError, PermissionError):  # others may pass
            seen = False
        return (
            ""
            if seen
            else f"{worker} cannot see the store {path}; put it on a file system that all nodes share"
        )

    return complaint


def check_workers(client: Client, store: Store, addresses: list[str]) -> None:
    """Raises if one of them is unfit. One that has gone since is no longer anybody's concern."""
    answers = client.run(complaint_function(store, __version__), workers=addresses, on_error="ignore")
    for complaint in filter(None, answers.values()):
        raise RunError(complaint)


def order(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    """A task as it travels, with the store as first argument. As bytes, it costs the scheduler nothing."""
    return cloudpickle.dumps((__version__, function, arguments))


def perform(ordered: bytes) -> Any:
    version, function, arguments = cloudpickle.loads(ordered)
    if complaint := complaint_function(arguments[0], version)():
        raise RunError(complaint)
    with threadpool_limits(1):
        return function(*arguments)
