"""Checksums, small JSON records that carry their own, and the error for a file that fails its check."""

import errno
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from elahpc.errors import InputError
from elahpc.store.disk import write_json

Content = TypeVar("Content")


class Damaged(InputError):
    """A file of a store is missing, or does not hold what was written to it."""

    def __init__(self, file: Path, fault: str) -> None:
        super().__init__(file, fault)
        self.file, self.fault = file, fault

    def __str__(self) -> str:
        return (
            f"the store is damaged: {self.file} {self.fault}. `elahpc status --verify` lists all damage, and "
            "running the study again repairs it"
        )


@contextmanager
def decoding(file: Path) -> Iterator[None]:
    """Turns a failure to decode `file` into `Damaged`. A failing file system says nothing about the file."""
    try:
        yield
    except Damaged:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # EINVAL: a bad offset
            raise
        raise Damaged(file, "is cut short or corrupt") from error


def checksum(values: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(values).data)


def sealed(content: dict[str, Any]) -> dict[str, Any]:
    return content | {"checksum": zlib.crc32(json.dumps(content).encode())}


def unsealed(text: bytes) -> Any:
    """The content of sealed JSON. Format 1 has no checksums, so a record without one passes."""
    content = json.loads(text)
    if "checksum" in content and content.pop("checksum") != sealed(content)["checksum"]:
        raise ValueError("wrong checksum")
    return content


def write_record(path: Path, content: dict[str, Any]) -> None:
    write_json(path, sealed(content))


def read_record(path: Path, parse: Callable[[Any], Content]) -> Content | None:
    """`parse` of the record's content, or None if there is no such file."""
    try:
        with decoding(path):
            return parse(unsealed(path.read_bytes()))
    except FileNotFoundError:
        return None
