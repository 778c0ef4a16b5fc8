"""How far a store is, and what went wrong on the way."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from elahpc.store.completion import calls, further_journals, ledger
from elahpc.store.designs import design_marker
from elahpc.store.integrity.damage import find_damage
from elahpc.store.integrity.metadata_damage import find_metadata_damage
from elahpc.store.integrity.repairs import Repair
from elahpc.store.locking import is_busy
from elahpc.store.reading import StoredStudy, open_store
from elahpc.store.records import Damaged
from elahpc.store.samples import kept_y
from elahpc.study.blocks import Block
from elahpc.study.inputs import Draw, expensive_draws, kept_designs

_REMEDY = "`elahpc status --failures` lists the points, and `elahpc run --retry-failed` calls them again"


def damage(stored: StoredStudy, quick: bool) -> list[Repair]:
    """One entry for each damaged file. During a run it checks twice, as a write may be half done."""
    was_busy, found = is_busy(stored.path), _damage(stored, quick)
    if found and (was_busy or is_busy(stored.path)):
        time.sleep(1)
        return [repair for file, repair in _damage(open_store(stored.path), quick).items() if file in found]
    return list(found.values())


def _damage(stored: StoredStudy, quick: bool) -> dict[Path, Repair]:
    found = {
        damaged.file: Repair(damaged) for damaged in find_metadata_damage(stored.path, stored.attributes)
    }
    unreadable = {file.parent for file in found}  # their chunks cannot be judged, and are probably whole
    for repair in find_damage(stored, quick=quick):
        if repair.damaged and repair.damaged.file.parent not in unreadable - {stored.store.progress}:
            found.setdefault(repair.damaged.file, repair)
    return found


def values_without_checksums(stored: StoredStudy) -> int:
    return sum(
        replace(block, features=(name,)).values
        for marker in stored.markers.values()
        for block in marker.blocks
        for name in block.features
        if name not in marker.checksums
    )


def cell_progress(stored: StoredStudy) -> pd.DataFrame:
    """By dim and n: the replicates, vectors and values asked for, those computed, and those readers see."""
    # The parts are listed first, since a part goes only after its marker comes.
    parts = list(ledger.all_parts(stored.store, lambda damaged: None).values())
    packed = StoredStudy.of(stored.path, stored.attributes).packed
    requests, rows = stored.requests, []
    for k, request in enumerate(requests):
        whole = [replace(block, features=("",)) for block in requests[: k + 1]]
        asked = request.without(requests[:k])
        rows.append(
            {
                "dim": request.dim,
                "n": request.n,
                "replicates": request.stop,
                "vectors": sum(block.values for block in whole[k].without(whole[:k])),
                "values": _left(asked, []),
                "computed": _left(asked, []) - _left(asked, packed + parts),
                "stored": _left(asked, []) - _left(asked, packed),
                "complete": not request.without(packed),
            }
        )
    totals = (
        {"replicates": "max"}
        | dict.fromkeys(["vectors", "values", "computed", "stored"], "sum")
        | {"complete": "all"}
    )
    return pd.DataFrame(rows, columns=["dim", "n", *totals]).groupby(["dim", "n"]).agg(totals)


def _left(asked: list[Block], done: list[Block]) -> int:
    return sum(
        piece.values
        for block in asked
        for piece in block.without(other for other in done if (other.dim, other.n) == (block.dim, block.n))
    )


def design_progress(stored: StoredStudy) -> tuple[int, int]:
    """Of the designs that the store keeps, how many are drawn and how many asked for. They come first."""
    draws = kept_designs(stored.recipe, stored.requests)
    return sum(design_marker(stored.store, draw).exists() for draw in draws), len(draws)


def _draws(stored: StoredStudy) -> dict[str, list[Draw]]:
    found = expensive_draws(stored.recipe, stored.requests)
    return {label: sorted(set(draws)) for label, draws in found.items()}


def _lost_rows(stored: StoredStudy, label: str, draw: Draw) -> list[dict[str, Any]] | None:
    with suppress(Damaged):  # `damage` names it
        return calls.lost_rows(stored.store, label, draw)
    return None


def evaluation_progress(stored: StoredStudy) -> dict[str, tuple[int, int]]:
    """For each expensive function, the calls made and the calls asked for."""
    return {
        label: (
            sum(
                len(calls.journalled(stored.store, label, draw))
                if _lost_rows(stored, label, draw) is None
                else draw.dim * draw.n
                for draw in draws
            ),
            sum(draw.dim * draw.n for draw in draws),
        )
        for label, draws in _draws(stored).items()
    }


def failures(stored: StoredStudy) -> pd.DataFrame:
    """Each failed call in a finished sample of an expensive function, with its point and message."""
    rows = [
        {"function": label, "dim": draw.dim, "n": draw.n, "draw": draw.number, **lost}
        for label, draws in _draws(stored).items()
        for draw in draws
        for lost in _lost_rows(stored, label, draw) or ()
    ]
    return pd.DataFrame(rows, columns=["function", "dim", "n", "draw", "row", "x", "message"])


def further_failures(stored: StoredStudy) -> list[dict[str, Any]]:
    """Each failed call that an evaluating family made, with its run, its point and its message."""
    return [
        {"function": run.label, "dim": run.dim, "n": run.n, "replicate": run.replicate, "family": run.family}
        | {"x": call.get("x"), "message": call["message"]}
        for run, failed in further_journals.failed_runs(stored.store)
        for call in failed
    ]


def losses(stored: StoredStudy) -> list[str]:
    """One sentence for each of a user's functions and features that failed somewhere."""
    calls = evaluation_progress(stored)
    sentences = [
        f"{label!r} lost {len(lost):,} of {calls[str(label)][0]:,} evaluations, such as: "
        f"{lost['message'].iloc[0]}. "
        f"Its features use the other rows. {_REMEDY}"
        for label, lost in failures(stored).groupby("function")
    ]
    last_messages = {lost["function"]: lost["message"] for lost in further_failures(stored)}
    sentences += [
        f"further calls of {label!r} failed, such as: {message}. The runs of families that made them are "
        f"NaN. {_REMEDY}"
        for label, message in last_messages.items()
    ]
    own, rounded = stored.recipe.custom_problems, {}
    blocks = [replace(b, problems=tuple(key for key in b.problems if key[0] in own)) for b in stored.requests]
    for y_chunk in kept_y(stored.store, stored.recipe, blocks):
        with suppress(Damaged):
            if (marker := y_chunk.read_marker()) and marker.warning:
                rounded[y_chunk.index[0]] = marker.warning
    sentences += rounded.values()
    messages = {name: text for marker in stored.markers.values() for name, text in marker.messages.items()}
    return sentences + [
        f"the feature {name!r} is NaN where it raised {text}" for name, text in messages.items()
    ]
