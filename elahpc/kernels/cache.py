"""Compiled kernels on disk, safe for many processes and processors that share one folder.

Numba numbers its files through an index, so two processes that compile at once can take the same number for
different code. Here a file is named by all that its content depends on, and appears whole or not at all. That
needs no lock; the lock only spares the others the compiling. This file holds every private name of Numba's
cache.
"""

import gc
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import locket
import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps

_PATIENCE = 120  # seconds to wait for another process that compiles, before doing it here too


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


# A kernel holds a copy of each one that it calls, so a change to any makes all stale. They are read on
# import, since the files may be updated under a running process.
_ALL_KERNELS = _digest(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))))


class _Files:
    """Stands in for Numba's index and data files."""

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        source = Path(function.__code__.co_filename)
        self._folder, self._name = folder, f"{source.stem}.{function.__name__}"
        self._version = _digest(_ALL_KERNELS + source.read_bytes()).hex()[:12]

    def path(self, key: Any) -> Path:
        built_for = _digest(repr((key, numba.__version__, sys.implementation.cache_tag)).encode())
        return self._folder / f"{self._name}-{self._version}-{built_for.hex()[:20]}.nbc"

    def load(self, key: Any) -> Any:
        stored = (path := self.path(key)).read_bytes()
        check, content = stored[:32], stored[32:]
        return pickle.loads(content) if check == _digest(path.name.encode() + content) else None

    def save(self, key: Any, data: Any) -> None:
        path, content = self.path(key), dumps(data)
        temporary = path.with_suffix(f".{uuid.uuid4().hex[:12]}")
        try:
            temporary.write_bytes(_digest(path.name.encode() + content) + content)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
        for other in self._folder.glob(f"{self._name}-*"):
            if self._version not in other.name:
                other.unlink(missing_ok=True)


class _Cache(FunctionCache):
    """Whatever goes wrong with a file, the kernel is compiled instead."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path), function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)

    @contextmanager
    def turn(self, signature: Any, context: Any) -> Iterator[None]:
        """Unless the kernel is on disk, wait for any other process that compiles it."""
        path = self._cache_file.path(self._index_key(signature, context.codegen()))
        with ExitStack() as held:
            with suppress(OSError, locket.LockError):
                if not path.exists():
                    held.enter_context(locket.lock_file(str(path.with_suffix(".lock")), timeout=_PATIENCE))
            yield


def keep_on_disk(dispatcher: Any) -> None:
    """Give a jitted function this cache, in the folder that Numba chooses. Without one, it keeps nothing."""
    try:
        dispatcher._cache = kept = _Cache(dispatcher.py_func)
    except (RuntimeError, OSError):
        return
    load_or_compile = dispatcher.compile

    def compile_in_turn(signature: Any) -> Any:
        # Numba's own lock comes first, or two threads could each wait for the lock that the other holds.
        with global_compiler_lock, kept.turn(signature, dispatcher.targetctx):
            collects = gc.isenabled()
            gc.disable()  # or a tenth of the time goes to searching the imported libraries for garbage
            try:
                return load_or_compile(signature)
            finally:
                if collects:
                    gc.enable()

    dispatcher.compile = compile_in_turn
