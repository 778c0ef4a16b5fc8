"""The checks that a worker must pass: before a run starts, and again with every task."""

import os
from collections.abc import Callable
from typing import Any

import cloudpickle
from distributed import Client, get_worker
from threadpoolctl import threadpool_limits

from elahpc import __version__
from elahpc.errors import RunError
from elahpc.kernels.jit import on_compiling
from elahpc.store.folder import Store

COMPILING_TOPIC = "elahpc-compiling"
"""Of the event that a worker sends when it begins to compile a kernel."""


def worker_check(store: Store, version: str) -> Callable[[], str]:
    """A function that says why its process cannot serve as a worker, or else returns "".

    It is pickled by value, so it also runs where elahpc is not installed.
    """
    path, identity = str(store.path), store.identity

    def check() -> str:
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

    return check


def check_workers(client: Client, store: Store, addresses: list[str]) -> None:
    """Raises if one of these workers fails its check. Workers that have left are ignored."""
    answers = client.run(worker_check(store, __version__), workers=addresses, on_error="ignore")
    for failure in filter(None, answers.values()):
        raise RunError(failure)


def serialise_task(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    """The first of `arguments` is the store. The scheduler passes bytes on without looking into them."""
    return cloudpickle.dumps((__version__, function, arguments))


def run_task(serialised: bytes) -> Any:
    version, function, (store, *arguments) = cloudpickle.loads(serialised)
    if failure := worker_check(store, version)():
        raise RunError(failure)
    with threadpool_limits(1), on_compiling(lambda: get_worker().log_event(COMPILING_TOPIC, "")):
        return function(store.for_one_task(), *arguments)
