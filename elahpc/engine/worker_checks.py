"""The checks that a worker must pass: before a run starts, and again with every task."""

import os
from collections.abc import Callable
from typing import Any

import cloudpickle
from distributed import Client
from threadpoolctl import threadpool_limits

from elahpc import __version__
from elahpc.errors import RunError
from elahpc.store.folder import Store


def complaint_function(store: Store, version: str) -> Callable[[], str]:
    """What is wrong with the process that calls the result. It travels by value, so it needs no elahpc."""
    path, identity = str(store.path), store.identity

    def complaint() -> str:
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
