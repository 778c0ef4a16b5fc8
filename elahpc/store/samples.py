"""Designs and y in a store: each is computed by a task, saved, and then marked with its checksum."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from elahpc.features.inputs import rounding_warning
from elahpc.store.folder import Store, cell_name
from elahpc.store.records import Damaged, checksum, read_record, write_record
from elahpc.study.blocks import Block, Key
from elahpc.study.chunking import INSTANCE_STEP
from elahpc.study.inputs import Draw, evaluated_ahead, inputs_of
from elahpc.study.recipe import Evaluated, Recipe


def by_y_chunk(store: Store, problems: Iterable[Key]) -> dict[tuple[int, int], list[Key]]:
    found: dict[tuple[int, int], list[Key]] = {}
    for problem in problems:
        found.setdefault(store.chunking.y_chunk(problem), []).append(problem)
    return found


def _within_y_chunk(store: Store, problems: Sequence[Key]) -> list[int]:
    return [store.chunking.position(problem)[1] % INSTANCE_STEP for problem in problems]


class YMarker(NamedTuple):
    lost: list[dict[str, Any]]
    """Each failed call of an expensive function: its row, point and message."""
    checksums: dict[str, int]
    """Of y, of the bounds, and of the design that was evaluated. Format 1 has none."""
    warning: str


def design_marker(store: Store, draw: Draw) -> Path:
    return store.progress / "samples" / cell_name(draw.dim, draw.n) / f"design_{draw.number}.json"


def y_marker(store: Store, draw: Draw, y_chunk: tuple[int, int]) -> Path:
    return (
        store.progress
        / "samples"
        / cell_name(draw.dim, draw.n)
        / f"y_{draw.number}_{y_chunk[0]}_{y_chunk[1]}.json"
    )


def read_y_marker(store: Store, draw: Draw, y_chunk: tuple[int, int]) -> YMarker | None:
    def parse(content: Any) -> YMarker:
        lost = [{key: call[key] for key in ("row", "x", "message")} for call in content["lost"]]
        return YMarker(lost, content.get("checksums", {}), content.get("warning", ""))

    return read_record(y_marker(store, draw, y_chunk), parse)


def chunk_of(name: str, draw: Draw, y_chunk: tuple[int, int] = (0, 0)) -> tuple[str, tuple[int, ...]]:
    """The array, and the chunk in it, of a draw's "design", or of one chunk's "y" or "bounds"."""
    index = {"design": (draw.number, 0, 0), "y": (*y_chunk, draw.number, 0), "bounds": (*y_chunk, 0, 0)}[name]
    return f"samples/{cell_name(draw.dim, draw.n)}/{name}", index


def _read(store: Store, chunk: tuple[str, tuple[int, ...]], expected: int | None) -> np.ndarray:
    """Without a checksum, only a missing chunk can be detected."""
    values = store.read_chunk(*chunk)
    if np.isnan(values).all() if expected is None else checksum(values) != expected:
        raise store.damaged_chunk(*chunk, "fails its checksum")
    return values


def _design_checksums(store: Store, draw: Draw) -> dict[str, int] | None:
    return read_record(design_marker(store, draw), lambda content: content.get("checksums", {}))


def read_design(store: Store, draw: Draw) -> np.ndarray | None:
    """None unless it is stored."""
    checksums = _design_checksums(store, draw)
    return None if checksums is None else _read(store, chunk_of("design", draw), checksums.get("design"))[0]


def design_checksum(store: Store, draw: Draw) -> int | None:
    """None where its marker does not say."""
    with suppress(Damaged):
        return (_design_checksums(store, draw) or {}).get("design")
    return None


def load_design(store: Store, recipe: Recipe, draw: Draw) -> np.ndarray:
    stored = read_design(store, draw)
    return recipe.draw(*draw) if stored is None else stored


def save_design(store: Store, recipe: Recipe, draw: Draw) -> None:
    if not design_marker(store, draw).exists():
        unit = recipe.draw(*draw)
        store.write_chunk(*chunk_of("design", draw), unit[None])
        write_record(design_marker(store, draw), {"checksums": {"design": checksum(unit)}})


def save_y(
    store: Store, draw: Draw, problems: Sequence[Key], found: Evaluated, lost: list[dict[str, Any]]
) -> None:
    """`problems` are all that the store has in one chunk of y."""
    y_chunk, checksums = store.chunking.y_chunk(problems[0]), {"design": checksum(found.unit)}
    instances = min(INSTANCE_STEP, len(store.chunking.instances) - y_chunk[1] * INSTANCE_STEP)
    for name, values in (("y", found.y[:, None]), ("bounds", found.bounds)):
        whole = np.full((1, instances, *values.shape[1:]), np.nan)
        whole[0, _within_y_chunk(store, problems)] = np.where(np.isnan(values), np.nan, values)
        store.write_chunk(*chunk_of(name, draw, y_chunk), whole)
        checksums[name] = checksum(whole)
    warning = max(rounding_warning(f"The y of {problems[0][0]!r}", y) for y in found.y)
    write_record(y_marker(store, draw, y_chunk), YMarker(lost, checksums, warning)._asdict())


def read_y(store: Store, draw: Draw, y_chunk: tuple[int, int], design: int | None) -> np.ndarray:
    """(instances of the chunk, rows). `design` is the checksum of the points that it must belong to."""
    lost, checksums, _ = _required_marker(store, draw, y_chunk)
    if len(lost) == draw.dim * draw.n and not store.has_chunk(*chunk_of("y", draw, y_chunk)):
        return store.read_chunk(*chunk_of("y", draw, y_chunk))[0, :, 0]  # every call failed
    if design is not None and checksums.get("design", design) != design:
        raise Damaged(store.chunk_path(*chunk_of("y", draw, y_chunk)), "was evaluated on another design")
    return _read(store, chunk_of("y", draw, y_chunk), checksums.get("y"))[0, :, 0]


def read_bounds(store: Store, draw: Draw, y_chunk: tuple[int, int]) -> np.ndarray:
    """(instances of the chunk, dim, 2)."""
    checksums = _required_marker(store, draw, y_chunk).checksums
    return _read(store, chunk_of("bounds", draw, y_chunk), checksums.get("bounds"))[0]


def _required_marker(store: Store, draw: Draw, y_chunk: tuple[int, int]) -> YMarker:
    if (marker := read_y_marker(store, draw, y_chunk)) is None:
        raise Damaged(y_marker(store, draw, y_chunk), "is missing")
    return marker


def evaluate_and_save(store: Store, recipe: Recipe, draw: Draw, groups: Sequence[Sequence[Key]]) -> None:
    unit = load_design(store, recipe, draw)
    for problems in groups:
        if not y_marker(store, draw, store.chunking.y_chunk(problems[0])).exists():
            save_y(store, draw, problems, recipe.evaluate(problems, unit), [])


def load_samples(store: Store, recipe: Recipe, draw: Draw, problems: Sequence[Key]) -> Evaluated:
    """Reads the y that a store keeps, and evaluates the rest."""
    unit = load_design(store, recipe, draw)
    kept, known = by_y_chunk(store, evaluated_ahead(recipe, problems)), dict[Key, Any]()
    design = checksum(unit) if kept else None
    for y_chunk, keys in kept.items():
        y, bounds = read_y(store, draw, y_chunk, design), read_bounds(store, draw, y_chunk)
        known |= {key: (y[k], bounds[k]) for key, k in zip(keys, _within_y_chunk(store, keys), strict=True)}
    return recipe.evaluate(problems, unit, known)


def kept_y(store: Store, recipe: Recipe, blocks: list[Block]) -> set[tuple[Draw, tuple[int, int]]]:
    """Each draw and chunk of y that is stored for these blocks."""
    inputs = (inputs_of(recipe, block) for block in blocks)
    return {pair for designs, problems in inputs for pair in product(designs, by_y_chunk(store, problems))}
