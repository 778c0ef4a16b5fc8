"""The record of what is done, and of what was asked for.

A block is saved as a part. Once all of a chunk's blocks are there, they are packed into the arrays, the
chunk's marker names what it now covers, and only then do the parts go. Neither a NaN nor a missing file means
"not computed"; only the absence of a marker or a part does.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from elahpc.features.selection import Vectors
from elahpc.store.disk import TEMPORARY, replacing
from elahpc.store.folder import Store, cell_name
from elahpc.store.records import Damaged, decoding, read_record, unsealed, write_record
from elahpc.study.blocks import Block
from elahpc.study.chunking import Chunk, Chunking

OnDamage = Callable[[Damaged], None]
"""Is told of each file that a listing leaves out because it cannot be read."""

_CHUNK_NAME = re.compile(r"dim(\d+)_n(\d+)_(\d+)_(\d+)_(\d+)")
_PART_NAME = re.compile(r"[0-9a-f]{20}\.npz")


class Marker(NamedTuple):
    blocks: list[Block]
    messages: dict[str, str]
    """For each of a user's features that raised, one of the messages."""
    checksums: dict[str, int]
    """By array: of the values that the blocks cover. Those that format 1 wrote have none."""


def chunk_name(chunk: Chunk) -> str:
    functions, instances, dim, n, replicates = chunk
    return f"{cell_name(dim, n)}_{functions}_{instances}_{replicates}"


def _chunks_in(store: Store, folder: str, suffix: str = "") -> Iterator[Chunk]:
    """Passes over foreign files, such as macOS's `._*`, and cells that came after the store was opened."""
    for path in sorted((store.progress / folder).glob(f"*{suffix}")):
        if match := _CHUNK_NAME.fullmatch(path.name.removesuffix(suffix)):
            dim, n, functions, instances, replicates = map(int, match.groups())
            if dim in store.dims and n in store.n:
                yield functions, instances, dim, n, replicates


def marker_path(store: Store, chunk: Chunk) -> Path:
    return store.progress / "chunks" / f"{chunk_name(chunk)}.json"


def read_marker(store: Store, chunk: Chunk) -> Marker:
    try:
        with decoding(path := marker_path(store, chunk)):
            return _parsed_marker(path.read_bytes(), store.chunking, chunk)
    except FileNotFoundError:
        return Marker([], {}, {})


@lru_cache(maxsize=512)  # readers ask again for each feature
def _parsed_marker(text: bytes, chunking: Chunking, chunk: Chunk) -> Marker:
    content = unsealed(text)
    blocks = [Block.from_plain(block) for block in content["blocks"]]
    if any(other != chunk for block in blocks for other, _ in chunking.split(block)):
        raise ValueError("it names values of another chunk")
    return Marker(blocks, content["messages"], content.get("checksums", {}))


def all_markers(store: Store, on_damage: OnDamage) -> dict[Chunk, Marker]:
    markers = {}
    for chunk in _chunks_in(store, "chunks", ".json"):
        try:
            markers[chunk] = read_marker(store, chunk)
        except Damaged as damaged:
            on_damage(damaged)
    return markers


def write_marker(store: Store, chunk: Chunk, marker: Marker) -> None:
    content = marker._asdict() | {"blocks": [block.plain() for block in marker.blocks]}
    write_record(marker_path(store, chunk), content)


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
    with decoding(path), path.open("rb") as file, np.load(file) as part:
        if part.zip.testzip() is not None:  # a part is a zip file, which has checksums of its own
            raise Damaged(path, "fails its checksum")
        return Vectors(part["values"], part["reasons"], json.loads(part["header"].item())["messages"])


def parts(store: Store, chunk: Chunk, on_damage: OnDamage | None = None) -> dict[Path, Block]:
    """The saved blocks of a chunk. Without `on_damage`, one that cannot be read raises `Damaged`."""
    found = {}
    for path in _parts_folder(store, chunk).glob("*.npz"):
        try:
            if _PART_NAME.fullmatch(path.name):
                found[path] = _block_of(path)
        except FileNotFoundError:  # a run has packed it meanwhile
            continue
        except Damaged as damaged:
            if on_damage is None:
                raise
            on_damage(damaged)
    return found


def _block_of(path: Path) -> Block:
    with decoding(path), path.open("rb") as file, np.load(file) as part:
        return Block.from_plain(json.loads(part["header"].item())["block"])


def all_parts(store: Store, on_damage: OnDamage) -> dict[Path, Block]:
    chunks = _chunks_in(store, "parts")
    return {path: block for chunk in chunks for path, block in parts(store, chunk, on_damage).items()}


def remove_parts(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()


def requests_path(store: Store) -> Path:
    return store.progress / "requests.json"


def requests(store: Store) -> list[Block]:
    """What the runs on this store have asked for."""

    def parse(content: Any) -> list[Block]:
        listed = content if isinstance(content, list) else content["blocks"]  # format 1 has a bare list
        blocks = [Block.from_plain(block) for block in listed]
        for block in blocks:
            list(store.chunking.split(block))  # fails on a problem that the store does not have
        return blocks

    return read_record(requests_path(store), parse) or []


def write_requests(store: Store, blocks: list[Block]) -> None:
    write_record(requests_path(store), {"blocks": [block.plain() for block in blocks]})


def add_requests(store: Store, cells: list[Block]) -> None:
    earlier = requests(store)
    if new := [cell for cell in cells if cell.without(earlier)]:
        write_requests(store, [block for block in earlier if block.without(new)] + new)


def sweep(store: Store) -> None:
    """Remove the temporary files that kills have left. Only the holder of the store's lock may."""
    for path in store.path.rglob(f"*{TEMPORARY}"):
        if not path.is_dir():  # a user's feature may have such a name
            path.unlink(missing_ok=True)
