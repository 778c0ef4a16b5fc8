"""Marking stored work as unfinished, so that a run computes it again.

That repairs damage, and it is how failed calls are retried.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from elahpc.features.reasons import Reason
from elahpc.store.chunks import feature_chunks
from elahpc.store.completion import calls, further_journals, journal, ledger
from elahpc.store.designs import design_checksum
from elahpc.store.folder import Store
from elahpc.store.reading import StoredStudy
from elahpc.store.records import Damaged
from elahpc.store.y_chunks import YChunk
from elahpc.study.blocks import Block, Key
from elahpc.study.chunking import Chunk
from elahpc.study.inputs import Draw, expensive_draws


@dataclass(frozen=True)
class Repair:
    damaged: Damaged | None
    files: tuple[Path, ...] = ()
    """To delete, in this order."""
    results: tuple[Block, ...] = ()
    """To compute again."""
    journals: dict[Path, list[journal.Call]] = field(default_factory=dict)
    """To write first, so that no call is repeated that need not be."""
    lost_calls: dict[str, int] = field(default_factory=dict)
    """By expensive function."""


def results_of(stored: StoredStudy, draw: Draw, problems: Iterable[Key]) -> Block:
    """All that may have been computed from these problems' y on one design."""
    count = stored.study.replicates
    replicates = (
        (stored.store.first_replicate, count) if stored.store.resamples else (draw.number, draw.number + 1)
    )
    return Block(draw.dim, draw.n, tuple(stored.features), tuple(problems), *replicates)


def sample_files(stored: StoredStudy, y_chunk: YChunk, problems: list[Key]) -> list[Path]:
    """Those that hold the evaluations of these problems of one chunk of y."""
    width = stored.recipe.outputs(problems[0][0], y_chunk.draw.dim).width
    chunks = [y_chunk.outputs_chunk(problem, width) for problem in problems if width > 1]
    return [y_chunk.path("y"), *(stored.store.chunk_path(*chunk) for chunk in chunks)]


def saved_calls(stored: StoredStudy, label: str, draw: Draw) -> dict[int, journal.Call]:
    """By row: the calls of an expensive function that are intact, in the store or in journals."""
    store, outputs = stored.store, stored.recipe.outputs(label, draw.dim)
    y_chunk, marker, records = calls.y_chunk_of(store, label, draw), None, {}
    with suppress(Damaged):
        marker = y_chunk.read_marker()
    with suppress(Damaged):
        if marker:
            records = {call["row"]: {"row": call["row"], "message": call["message"]} for call in marker.lost}
        if outputs.width > 1:
            own = y_chunk.read_outputs((label, 1), outputs.width, marker, design_checksum(store, draw))
        else:
            own = y_chunk.read_y((label, 1), marker, design_checksum(store, draw))[:, None]
        records |= {
            row: journal.success(row, own[row]) for row in np.flatnonzero(outputs.usable(own)).tolist()
        }
    return calls.journalled(store, label, draw) | records


def reopened_sample(stored: StoredStudy, label: str, draw: Draw, damaged: Damaged | None) -> Repair:
    """Moves an expensive function's sample back into a journal: after damage, or to retry its failures."""
    store, y_chunk = stored.store, calls.y_chunk_of(stored.store, label, draw)
    records = saved_calls(stored, label, draw)
    lost = draw.dim * draw.n - len(records)
    return Repair(
        damaged,
        files=(*sample_files(stored, y_chunk, [(label, 1)]), y_chunk.marker_path),
        # A call may give another y the second time, and results must be those of the y that is stored.
        results=(results_of(stored, draw, [(label, 1)]),) if lost or damaged is None else (),
        journals={calls.restored_journal(store, label, draw): list(records.values())},
        lost_calls={label: lost},
    )


def retries(stored: StoredStudy, cells: list[Block]) -> Iterator[Repair]:
    """For each stored sample of these cells in which a call failed, and each such run of a family."""
    for label, draws in expensive_draws(stored.recipe, cells).items():
        for draw in draws:
            with suppress(Damaged):  # then it is reopened anyway
                if calls.lost_rows(stored.store, label, draw):
                    yield reopened_sample(stored, label, draw, None)
    for run, _ in further_journals.failed_runs(stored.store):
        vector = Block(run.dim, run.n, (), ((run.label, 1),), run.replicate, run.replicate + 1)
        for cell in cells:
            if not (results := replace(vector, features=cell.features)).without([cell]):
                journals = further_journals.without_failures(stored.store, run)
                files = (run.failures_path(stored.store),)
                yield Repair(None, files=files, results=(results,), journals=journals)


def apply(stored: StoredStudy, repairs: list[Repair]) -> None:
    """Only the holder of the store's lock may. After a kill at any step, the next run finds what is left."""
    store = stored.store
    for path, records in (item for repair in repairs for item in repair.journals.items()):
        journal.rewrite(path, records)
    dropped: dict[Chunk, list[Block]] = defaultdict(list)
    for block in (block for repair in repairs for block in repair.results):
        for chunk, share in store.chunking.split(block):
            dropped[chunk].append(share)
    for chunk, blocks in dropped.items():
        with store.locked(ledger.chunk_name(chunk)):
            _drop(store, chunk, stored.markers.get(chunk), blocks)
    for path in (path for repair in repairs for path in repair.files):
        path.unlink(missing_ok=True)
    if not ledger.requests_path(store).exists():
        ledger.write_requests(store, stored.packed)


def _drop(store: Store, chunk: Chunk, marker: ledger.Marker | None, dropped: list[Block]) -> None:
    parts = ledger.parts(store, chunk, lambda damaged: None)
    ledger.remove_parts([path for path, block in parts.items() if block.without(dropped) != [block]])
    if marker is None:
        return
    kept = [piece for block in marker.blocks for piece in block.without(dropped)]
    checksums: dict[str, int] = {}
    messages = {}
    for piece in feature_chunks(store, chunk, kept):
        if np.array_equal(piece.covered(kept), piece.covered(marker.blocks)):
            checksums |= {name: marker.checksums[name] for name in piece.arrays if name in marker.checksums}
        else:
            checksums |= piece.checksums(*piece.read(marker), kept)
        if piece.feature in marker.messages and Reason.RAISED in piece.read(marker)[1][piece.covered(kept)]:
            messages[piece.feature] = marker.messages[piece.feature]
    ledger.write_marker(store, chunk, ledger.Marker(kept, messages, checksums))
