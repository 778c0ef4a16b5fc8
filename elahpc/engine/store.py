"""A store on disk: recognising one, and what its root attributes say. docs/store.md has the format."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zarr

from elahpc.errors import InputError
from elahpc.study.blocks import Grid

FORMAT = 1


@dataclass(frozen=True)
class Store:
    """Where things lie. It is small enough to go with every task."""

    path: Path
    identity: str
    grid: Grid
    dims: tuple[int, ...]
    n: tuple[int, ...]
    """Like `dims`, in stored order: axes are only appended to."""
    resamples: bool

    @property
    def progress(self) -> Path:
        return self.path / "progress"

    def array(self, name: str, mode: Any = "r") -> zarr.Array:
        return zarr.open_array(self.path / name, mode=mode, zarr_format=3)


def cell_name(dim: int, n: int) -> str:
    return f"dim{dim}_n{n}"


def store_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, (str, os.PathLike)) or "://" in str(path):
        raise InputError(f"a store is a folder on a file system, not {path!r:.80}")
    return Path(path).expanduser().resolve()


def read_attributes(path: Path) -> dict[str, Any]:
    """The root attributes of a store that this version can open."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    try:
        attributes = json.loads((path / "zarr.json").read_bytes())["attributes"]
        version = attributes["elahpc_format"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} holds something that is not an elahpc store") from None
    if version != FORMAT:
        raise InputError(
            f"{path} has store format {version}, newer than the format {FORMAT} that this elahpc knows; "
            "upgrade elahpc"
        )
    return attributes


def describe_store(path: Path, attributes: dict[str, Any]) -> Store:
    layout = attributes["layout"]
    grid = Grid(tuple(layout["function"]), tuple(layout["instance"]), *layout["chunk_steps"])
    resamples = attributes["scheme"] != "independent"
    return Store(path, layout["identity"], grid, tuple(layout["dim"]), tuple(layout["n"]), resamples)
