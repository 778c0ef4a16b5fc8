"""Writing and locking files so that a kill, a crash or a full disk leaves nothing half done."""

import errno
import json
import os
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import locket

TEMPORARY = ".partial"  # Zarr's own temporary files end the same way

_TRANSIENT = {errno.ESTALE, errno.EIO, errno.EAGAIN, errno.EBUSY, errno.ENOTCONN, errno.EHOSTUNREACH}
_IN_USE = {5, 32}  # Windows refuses to replace a file that a reader or a virus scanner has open
_NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, 524}  # 524: Cray's DVS


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears under `path` whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{uuid.uuid4().hex}{TEMPORARY}")
    try:
        with temporary.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def _replace(source: Path, target: Path) -> None:
    for pause in (0.05, 0.2, 1.0, None):
        try:
            return os.replace(source, target)
        except OSError as error:
            if pause is None or not is_transient(error):
                raise
            time.sleep(pause)


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(content).encode())


def read_json(path: Path, default: Any) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default


def is_transient(error: BaseException | None) -> bool:
    """Whether it, or its cause, is an error that Windows or a network file system gives now and then."""
    if isinstance(error, OSError):
        is_known = error.errno in _TRANSIENT or getattr(error, "winerror", None) in _IN_USE
        return is_known or isinstance(error, (TimeoutError, ConnectionError))
    return error is not None and is_transient(error.__cause__)


@contextmanager
def locked(path: Path, timeout: float | None = None) -> Iterator[None]:
    """Hold a lock that ends with its process. Raises `locket.LockError` after `timeout` seconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = locket.lock_file(str(path), timeout=timeout)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        warnings.warn(
            "this file system has no locks: make sure that only one run uses the store", stacklevel=1
        )
        yield
        return
    try:
        yield
    finally:
        lock.release()
