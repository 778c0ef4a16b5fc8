"""The record of what is done.

A block is saved as a part. Once all of a chunk's blocks are there, they are packed into the arrays, the
chunk's marker names what it now covers, and only then do the parts go. Neither a NaN nor a missing file means
"not computed"; only the absence of a marker or a part does.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from elahpc.engine.disk import TEMPORARY, read_json, replacing, write_json
from elahpc.engine.store import Store, cell_name
from elahpc.features.selection import Vectors
from elahpc.study.blocks import Block, Chunk


class Marker(NamedTuple):
    blocks: list[Block]
    messages: dict[str, str]
    """For each of a user's features that raised, one of the messages."""


def chunk_name(chunk: Chunk) -> str:
    functions, instances, dim, n, replicates = chunk
    return f"{cell_name(dim, n)}_{functions}_{instances}_{replicates}"


def _marker_path(store: Store, chunk: Chunk) -> Path:
    return store.progress / "chunks" / f"{chunk_name(chunk)}.json"


def _read_marker(path: Path) -> Marker:
    content = read_json(path, {"blocks": [], "messages": {}})
    return Marker([Block.from_plain(block) for block in content["blocks"]], content["messages"])


def read_marker(store: Store, chunk: Chunk) -> Marker:
    return _read_marker(_marker_path(store, chunk))


def all_markers(store: Store) -> list[Marker]:
    return [_read_marker(path) for path in (store.progress / "chunks").glob("*.json")]


def write_marker(store: Store, chunk: Chunk, marker: Marker) -> None:
    content = {"blocks": [block.plain() for block in marker.blocks], "messages": marker.messages}
    write_json(_marker_path(store, chunk), content)


def _parts_folder(store: Store, chunk: Chunk) -> Path:
    return store.progress / "parts" / chunk_name(chunk)


def part_path(store: Store, chunk: Chunk, block: Block) -> Path:
    digest = hashlib.sha256(json.dumps(block.plain()).encode()).hexdigest()[:20]
    return _parts_folder(store, chunk) / f"{digest}.npz"


def write_part(path: Path, block: Block, vectors: Vectors) -> None:
    header = json.dumps({"block": block.plain(), "messages": vectors.messages}).encode()
    with replacing(path) as file:
        np.savez(file, header=np.array(header), values=vectors.values, reasons=vectors.reasons)


def read_part(path: Path) -> Vectors:
    with np.load(path) as part:
        return Vectors(part["values"], part["reasons"], json.loads(part["header"].item())["messages"])


def parts(store: Store, chunk: Chunk | None = None) -> dict[Path, Block]:
    """The saved blocks of one chunk, or of all."""
    paths = (
        (store.progress / "parts").glob("*/*.npz")
        if chunk is None
        else _parts_folder(store, chunk).glob("*.npz")
    )
    found = {}
    for path in paths:
        with suppress(FileNotFoundError), np.load(path) as part:  # a run may be packing it
            found[path] = Block.from_plain(json.loads(part["header"].item())["block"])
    return found


def requests(store: Store) -> list[Block]:
    """What the runs on this store have asked for."""
    return [Block.from_plain(block) for block in read_json(store.progress / "requests.json", [])]


def add_requests(store: Store, cells: list[Block]) -> None:
    earlier = requests(store)
    if new := [cell for cell in cells if cell.without(earlier)]:
        kept = [block for block in earlier if block.without(new)]
        write_json(store.progress / "requests.json", [block.plain() for block in kept + new])


def sweep(store: Store) -> None:
    """Remove the temporary files that kills have left. Only the holder of the store's lock may."""
    for path in store.path.rglob(f"*{TEMPORARY}"):
        path.unlink(missing_ok=True)
