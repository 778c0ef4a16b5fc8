"""Looking for damage in a store's results, samples and records. It changes nothing."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from elahpc.store import samples
from elahpc.store.chunks import feature_chunks
from elahpc.store.completion import calls, journal, ledger
from elahpc.store.folder import Store, cell_name
from elahpc.store.integrity.repairs import Repair, reopened_sample, results_of
from elahpc.store.reading import StoredStudy
from elahpc.store.records import Damaged
from elahpc.store.samples import kept_y
from elahpc.study.blocks import Block, Key
from elahpc.study.chunking import Chunk
from elahpc.study.inputs import Draw, expensive_draws, kept_designs

Cell = tuple[int, int]

_THREADS = 4  # they mostly wait for the disk, or decompress
_SAMPLE_MARKER = re.compile(r"(?:design_(\d+)|y_(\d+)_(\d+)_(\d+))\.json")


def find_damage(
    stored: StoredStudy, cells: Collection[Cell] | None = None, quick: bool = False
) -> list[Repair]:
    """A repair for each damaged file of these (dim, n), by default of all.

    It reads everything. If `quick`, it reads the records and looks only for chunks that are missing.
    """
    store, unreadable = stored.store, list(stored.unreadable)
    cells = [(dim, n) for dim in store.dims for n in store.n] if cells is None else cells
    parts = ledger.all_parts(store, unreadable.append)
    for path in () if quick else parts:
        try:
            ledger.read_part(path)
        except FileNotFoundError:  # a run has packed it meanwhile
            continue
        except Damaged as damaged:
            unreadable.append(damaged)
    found = [Repair(damaged, files=(damaged.file,)) for damaged in unreadable]
    chunks = [chunk for chunk in stored.markers if chunk[2:4] in cells]
    with ThreadPoolExecutor(_THREADS) as threads:
        for repairs in threads.map(lambda chunk: list(_in_chunk(stored, chunk, quick)), chunks):
            found += repairs
        in_cell = partial(_in_samples, stored, [*stored.packed, *parts.values()], quick)
        for repairs in threads.map(lambda cell: list(in_cell(cell)), cells):
            found += repairs
    return found


def lost_calls(repairs: list[Repair]) -> list[str]:
    """A sentence for each expensive function whose evaluations are beyond repair."""
    calls = sum((Counter(repair.lost_calls) for repair in repairs), Counter[str]())
    return [
        f"saved evaluations of {label!r} are lost. Unless you restore the files from a copy, making them "
        f"again costs {count:,} call{'s' * (count != 1)}"
        for label, count in calls.items()
    ]


def _in_chunk(stored: StoredStudy, chunk: Chunk, quick: bool) -> Iterator[Repair]:
    store, marker = stored.store, stored.markers[chunk]
    for piece in feature_chunks(store, chunk, marker.blocks):
        try:
            (piece.check_absent_files if quick else piece.read)(marker)
        except Damaged as damaged:
            files = tuple(store.chunk_path(name, piece.index) for name in piece.arrays)
            yield Repair(damaged, files, tuple(piece.shares(marker.blocks)))


def _in_samples(stored: StoredStudy, computed: list[Block], quick: bool, cell: Cell) -> Iterator[Repair]:
    store, recipe = stored.store, stored.recipe
    computed, asked = ([b for b in blocks if (b.dim, b.n) == cell] for blocks in (computed, stored.requests))
    # A sample must be there if it has a marker, or if something was computed from it.
    designs = kept_designs(recipe, computed)
    y_chunks = kept_y(store, recipe, computed)
    for path in (store.progress / "samples" / cell_name(*cell)).glob("*.json"):
        if match := _SAMPLE_MARKER.fullmatch(path.name):
            if match[1]:
                designs.add(Draw(*cell, int(match[1])))
            else:
                y_chunks.add((Draw(*cell, int(match[2])), (int(match[3]), int(match[4]))))
    for draw in sorted(designs):
        yield from _in_design(store, draw, quick)
    problems = samples.by_y_chunk(store, stored.study.problems.keys)
    for draw, y_chunk in sorted(y_chunks):
        yield from _in_y(stored, draw, problems[y_chunk], quick)
    for label, draws in expensive_draws(recipe, asked).items():
        for draw in sorted(set(draws)):
            if (draw, store.chunking.y_chunk((label, 1))) not in y_chunks:
                yield from _in_open_sample(stored, label, draw)


def _in_design(store: Store, draw: Draw, quick: bool) -> Iterator[Repair]:
    chunk, marker = samples.chunk_of("design", draw), samples.design_marker(store, draw)
    try:
        if not marker.exists():
            raise Damaged(marker, "is missing")
        if not (quick and store.has_chunk(*chunk)):
            samples.read_design(store, draw)
    except Damaged as damaged:
        yield Repair(damaged, files=(store.chunk_path(*chunk), marker))


def _in_y(stored: StoredStudy, draw: Draw, problems: list[Key], quick: bool) -> Iterator[Repair]:
    store, label, marker = stored.store, problems[0][0], None
    y_chunk = store.chunking.y_chunk(problems[0])
    chunks = [samples.chunk_of(name, draw, y_chunk) for name in ("y", "bounds")]
    try:
        marker = samples.read_y_marker(store, draw, y_chunk)
        if not (quick and marker and all(store.has_chunk(*chunk) for chunk in chunks)):
            samples.read_y(store, draw, y_chunk, samples.design_checksum(store, draw))
            samples.read_bounds(store, draw, y_chunk)
    except Damaged as damaged:
        if stored.recipe.is_expensive(label):
            yield reopened_sample(stored, label, draw, damaged)
            return
        # A factory may give another y the second time, and format 1 computed on y that was missing.
        is_suspect = label in stored.recipe.custom_problems or (marker and not marker.checksums)
        results = (results_of(stored, draw, problems),) if is_suspect else ()
        yield Repair(damaged, (store.chunk_path(*chunks[0]), samples.y_marker(store, draw, y_chunk)), results)


def _in_open_sample(stored: StoredStudy, label: str, draw: Draw) -> Iterator[Repair]:
    """One that has no marker and no results, as while its calls are being made."""
    store, y_chunk = stored.store, stored.store.chunking.y_chunk((label, 1))
    journalled = calls.journalled(store, label, draw)
    has_y = store.has_chunk(*samples.chunk_of("y", draw, y_chunk))
    if has_y and len(journalled) < draw.dim * draw.n:
        yield reopened_sample(
            stored, label, draw, Damaged(samples.y_marker(store, draw, y_chunk), "is missing")
        )
        return
    left = draw.dim * draw.n - len(journalled)
    for path in calls.journal_files(store, label, draw):
        if lines := journal.corrupt_lines(path):
            damaged = Damaged(path, f"has {lines:,} torn or corrupt line{'s' * (lines != 1)}")
            kept = list(journal.read([path]).values())
            yield Repair(damaged, journals={path: kept}, lost_calls={label: min(lines, left)})
