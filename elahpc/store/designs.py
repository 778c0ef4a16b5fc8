"""Designs in a store: each is drawn by a task, saved, and then marked with its checksum."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from elahpc.store.folder import Store, cell_name
from elahpc.store.records import Damaged, checksum, read_record, write_record
from elahpc.study.inputs import Draw
from elahpc.study.recipe import Recipe


def design_marker(store: Store, draw: Draw) -> Path:
    return store.sample_markers(draw.dim, draw.n) / f"design_{draw.number}.json"


def design_chunk(draw: Draw) -> tuple[str, tuple[int, ...]]:
    """Its array, and its index in that."""
    return f"samples/{cell_name(draw.dim, draw.n)}/design", (draw.number, 0, 0)


def _checksums(store: Store, draw: Draw) -> dict[str, int] | None:
    return read_record(design_marker(store, draw), lambda content: content.get("checksums", {}))


def read_design(store: Store, draw: Draw) -> np.ndarray | None:
    """None unless it is stored."""
    if (checksums := _checksums(store, draw)) is None:
        return None
    unit = store.read_chunk(*design_chunk(draw))[0]
    store.check_sample(*design_chunk(draw), unit, checksums.get("design"))
    return unit


def design_checksum(store: Store, draw: Draw) -> int | None:
    """None where its marker does not say."""
    with suppress(Damaged):
        return (_checksums(store, draw) or {}).get("design")
    return None


def load_design(store: Store, recipe: Recipe, draw: Draw) -> np.ndarray:
    stored = read_design(store, draw)
    return recipe.draw(*draw) if stored is None else stored


def save_design(store: Store, recipe: Recipe, draw: Draw) -> None:
    if (marker := design_marker(store, draw)).exists():
        return
    unit = recipe.draw(*draw)
    with store.locked(cell_name(draw.dim, draw.n)):
        if not marker.exists():
            store.write_chunk(*design_chunk(draw), unit[None])
            write_record(marker, {"checksums": {"design": checksum(unit)}})
