"""A store on disk: recognising one, and what its root attributes say. docs/store.md has the format."""

import json
import os
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import zarr

from elahpc.errors import InputError
from elahpc.store.disk import locked, write_json
from elahpc.store.records import Damaged, checksum, decoding, read_record, write_record
from elahpc.study.blocks import ESTIMATE
from elahpc.study.chunking import Chunking

FORMAT = 2

_ATTRIBUTES = {
    "elahpc_format",
    "seed",
    "design",
    "scheme",
    "fraction",
    "scale_x",
    "scale_y",
    "study",
    "layout",
}
_ATTRIBUTES |= {"custom_features", "revisions", "options", "versions"}


@dataclass(frozen=True)
class Store:
    """The paths and the chunking of a store. It is small enough to send with every task."""

    path: Path
    identity: str
    chunking: Chunking
    dims: tuple[int, ...]
    n: tuple[int, ...]
    """Like `dims`, in stored order: axes are only appended to."""
    resamples: bool
    opened: dict[tuple[str, str], zarr.Array] | None = field(default=None, compare=False)
    """The arrays that it has opened, if it keeps them."""

    def for_one_task(self) -> Self:
        """The same, but it opens each array once. No array changes its shape while tasks run."""
        return replace(self, opened={})

    @property
    def progress(self) -> Path:
        return self.path / "progress"

    @property
    def first_replicate(self) -> int:
        """The one that is the estimate."""
        return ESTIMATE if self.resamples else 0

    def sample_markers(self, dim: int, n: int) -> Path:
        return self.progress / "samples" / cell_name(dim, n)

    def locked(self, name: str) -> AbstractContextManager[None]:
        """For a write and its marker: a worker that Dask counts as lost may still be at the same task."""
        return locked(self.progress / "locks" / name)

    def array(self, name: str, mode: Any = "r") -> zarr.Array:
        opened = {} if self.opened is None else self.opened
        if (name, mode) not in opened:
            if not (metadata := self.path / name / "zarr.json").exists():
                raise Damaged(metadata, "is missing")
            with decoding(metadata):
                opened[name, mode] = zarr.open_array(self.path / name, mode=mode, zarr_format=3)
        return opened[name, mode]

    def chunk_path(self, name: str, index: tuple[int, ...]) -> Path:
        return self.path / name / ".".join(["c", *map(str, index)])

    def has_chunk(self, name: str, index: tuple[int, ...]) -> bool:
        return self.chunk_path(name, index).exists()

    def damaged_chunk(self, name: str, index: tuple[int, ...], fault: str) -> Damaged:
        return Damaged(self.chunk_path(name, index), fault if self.has_chunk(name, index) else "is missing")

    def check_sample(
        self, name: str, index: tuple[int, ...], values: np.ndarray, expected: int | None
    ) -> None:
        """Without a checksum, only a missing chunk can be detected."""
        if np.isnan(values).all() if expected is None else checksum(values) != expected:
            raise self.damaged_chunk(name, index, "fails its checksum")

    def read_chunk(self, name: str, index: tuple[int, ...]) -> np.ndarray:
        """As far as it lies within the array."""
        array = self.array(name)
        with decoding(self.chunk_path(name, index)):
            return np.asarray(array[_region(array, index)])

    def write_chunk(self, name: str, index: tuple[int, ...], values: np.ndarray) -> None:
        """Replace a whole chunk. What `values` has beyond the array's end is left out."""
        array = self.array(name, "r+")
        region = _region(array, index)
        array[region] = values[tuple(slice(part.stop - part.start) for part in region)]
        # Zarr does not wait for the disk, and a marker must never get there before its data.
        if self.has_chunk(name, index):  # a chunk that holds only the fill value is not stored
            with self.chunk_path(name, index).open("r+b") as file:
                os.fsync(file.fileno())


def _region(array: zarr.Array, index: tuple[int, ...]) -> tuple[slice, ...]:
    sides = zip(index, array.chunks, array.shape, strict=True)
    return tuple(slice(min(k * step, length), min((k + 1) * step, length)) for k, step, length in sides)


def cell_name(dim: int, n: int) -> str:
    return f"dim{dim}_n{n}"


def store_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, (str, os.PathLike)) or "://" in str(path):
        raise InputError(f"a store is a folder on a file system, not {path!r:.80}")
    return Path(path).expanduser().resolve()


def attributes_path(path: Path) -> Path:
    """Where a store keeps its attributes with a checksum. The root has a copy, for other programs."""
    return path / "progress" / "attributes.json"


def read_attributes(path: Path) -> dict[str, Any]:
    """The attributes of a store that this version can open: its own record of them, or else the root's."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    copies: list[dict[str, Any]] = []
    with suppress(Damaged, NotADirectoryError):
        copies += filter(None, [read_record(attributes_path(path), dict)])
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        root = json.loads((path / "zarr.json").read_bytes())["attributes"]
        copies += [root] if isinstance(root["elahpc_format"], int) else []
    if not copies and (path / "progress" / "lock").exists():
        raise InputError(f"{path / 'zarr.json'} is missing or corrupt; restore it from a copy of the store")
    if not copies:
        raise InputError(f"{path} holds something that is not an elahpc store")
    if (version := max(copy["elahpc_format"] for copy in copies)) > FORMAT:
        raise InputError(
            f"{path} has store format {version}, newer than the format {FORMAT} that this elahpc knows; "
            "upgrade elahpc"
        )
    return {key: value for key, value in copies[0].items() if key in _ATTRIBUTES}


def write_attributes(path: Path, attributes: dict[str, Any]) -> None:
    """The record comes last: until it is replaced, a kill leaves the store as it was."""
    update_root(path, attributes | {"finished": None})
    write_record(attributes_path(path), attributes)


def update_root(path: Path, attributes: dict[str, Any]) -> None:
    """None removes an attribute. Zarr would parse all of the consolidated metadata for this, and not sync."""
    root = json.loads((path / "zarr.json").read_bytes())
    changed = root["attributes"] | attributes
    root["attributes"] = {key: value for key, value in changed.items() if value is not None}
    write_json(path / "zarr.json", root)


def y_chunk_limits(layout: dict[str, Any]) -> list[Any]:
    """The most instances and values in a chunk of y. Format 1 does not say, and has up to 15 instances."""
    return layout.get("y_chunk", [min(15, len(layout["instance"])), None])


def describe_store(path: Path, attributes: dict[str, Any]) -> Store:
    layout = attributes["layout"]
    steps = (*layout["chunk_steps"], *y_chunk_limits(layout))
    chunking = Chunking(tuple(layout["function"]), tuple(layout["instance"]), *steps)
    resamples = attributes["scheme"] != "independent"
    return Store(path, layout["identity"], chunking, tuple(layout["dim"]), tuple(layout["n"]), resamples)
