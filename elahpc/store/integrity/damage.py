"""Looking for damage in a store's results, samples and records. It changes nothing."""

from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from elahpc.store import designs
from elahpc.store.chunks import feature_chunks
from elahpc.store.completion import calls, journal, ledger
from elahpc.store.folder import Store
from elahpc.store.integrity.repairs import Repair, reopened_sample, results_of, sample_files
from elahpc.store.reading import StoredStudy
from elahpc.store.records import Damaged
from elahpc.store.samples import kept_y, marked_samples
from elahpc.store.y_chunks import YChunk
from elahpc.study.blocks import Block, Key
from elahpc.study.chunking import Chunk
from elahpc.study.inputs import Draw, expensive_draws, kept_designs

Cell = tuple[int, int]

_THREADS = 4  # they mostly wait for the disk, or decompress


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
    draws, y_chunks = marked_samples(store, *cell)
    used = {y_chunk: list[Key]() for y_chunk in y_chunks} | kept_y(store, recipe, computed)
    for draw in sorted(draws | kept_designs(recipe, computed)):
        yield from _in_design(store, draw, quick)
    problems = store.chunking.by_y_chunk(stored.study.problems.keys, cell[0] * cell[1])
    for y_chunk in sorted(used):
        if y_chunk.index in problems:  # else a run has grown the store since
            yield from _in_y(stored, y_chunk, problems[y_chunk.index], used[y_chunk], quick)
    for label, expensive in expensive_draws(recipe, asked).items():
        for draw in sorted(set(expensive)):
            if calls.y_chunk_of(store, label, draw) not in used:
                yield from _in_open_sample(stored, label, draw)


def _in_design(store: Store, draw: Draw, quick: bool) -> Iterator[Repair]:
    chunk, marker = designs.design_chunk(draw), designs.design_marker(store, draw)
    try:
        if not marker.exists():
            raise Damaged(marker, "is missing")
        if not (quick and store.has_chunk(*chunk)):
            designs.read_design(store, draw)
    except Damaged as damaged:
        yield Repair(damaged, files=(store.chunk_path(*chunk), marker))


def _in_y(
    stored: StoredStudy, y_chunk: YChunk, problems: list[Key], used: list[Key], quick: bool
) -> Iterator[Repair]:
    """`problems` are all that the store has in the chunk, and `used` those that have results."""
    draw, label, marker = y_chunk.draw, problems[0][0], None
    try:
        marker = y_chunk.require_marker(used)
        if not (quick and y_chunk.path("y").exists() and y_chunk.path("bounds").exists()):
            y_chunk.read_samples(used, designs.design_checksum(stored.store, draw))
        width = stored.recipe.outputs(label, draw.dim).width
        for problem in marker.problems if width > 1 else ():
            if not (quick and stored.store.has_chunk(*y_chunk.outputs_chunk(problem, width))):
                y_chunk.read_outputs(problem, width, marker)
    except Damaged as damaged:
        if stored.recipe.is_expensive(label):
            yield reopened_sample(stored, label, draw, damaged)
            return
        # A factory may give another y the second time, and format 1 computed on y that was missing.
        is_suspect = label in stored.recipe.custom_problems or (marker and not marker.checksums)
        results = (results_of(stored, draw, problems),) if is_suspect else ()
        yield Repair(damaged, (*sample_files(stored, y_chunk, problems), y_chunk.marker_path), results)


def _in_open_sample(stored: StoredStudy, label: str, draw: Draw) -> Iterator[Repair]:
    """One that has no marker and no results, as while its calls are being made."""
    store, y_chunk = stored.store, calls.y_chunk_of(stored.store, label, draw)
    journalled = calls.journalled(store, label, draw)
    is_saved = any(path.exists() for path in sample_files(stored, y_chunk, [(label, 1)]))
    if is_saved and len(journalled) < draw.dim * draw.n:
        yield reopened_sample(stored, label, draw, Damaged(y_chunk.marker_path, "is missing"))
        return
    left = draw.dim * draw.n - len(journalled)
    for path in calls.journal_files(store, label, draw):
        if lines := journal.corrupt_lines(path):
            damaged = Damaged(path, f"has {lines:,} torn or corrupt line{'s' * (lines != 1)}")
            kept = list(journal.read([path]).values())
            yield Repair(damaged, journals={path: kept}, lost_calls={label: min(lines, left)})
