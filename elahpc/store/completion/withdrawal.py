"""Giving up what was asked of a store and is not finished."""

import os
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from elahpc.errors import InputError
from elahpc.store.completion import ledger
from elahpc.store.folder import FORMAT, cell_name, write_attributes
from elahpc.store.format.metadata import write_metadata
from elahpc.store.format.origins import options_of
from elahpc.store.locking import held
from elahpc.store.reading import StoredStudy, open_store
from elahpc.study.blocks import Block
from elahpc.study.feature_choice import features_called


def withdraw(
    path: str | os.PathLike[str], dims: Collection[Any] | None = None, sizes: Collection[Any] | None = None
) -> list[Block]:
    """Stop asking for the unfinished work at these dims and n, by default all. Returns that work.

    No result, part or evaluation is deleted, so a later run that asks again goes on from there.
    """
    with held(folder := open_store(path).path):
        stored = open_store(folder)
        for damaged in stored.unreadable:
            raise damaged
        for axis, labels, present in (("dim", dims, stored.store.dims), ("n", sizes, stored.store.n)):
            for label in set(labels or ()) - set(present):
                raise InputError(f"{folder} has no {axis} {label}; it has {', '.join(map(str, present))}")
        given_up: list[Block] = []
        for request in stored.requests:
            if request.dim in (dims or stored.store.dims) and request.n in (sizes or stored.store.n):
                given_up += request.without([*stored.packed, *given_up])
        if given_up:
            requests = [piece for request in stored.requests for piece in request.without(given_up)]
            write_attributes(folder, stored.attributes | {"elahpc_format": FORMAT})
            ledger.write_requests(stored.store, requests)
            _shrink(replace(stored, requests=requests))
    return given_up


def _shrink(stored: StoredStudy) -> None:
    """Take from the ends of the axes, and from the features, whatever now holds nothing."""
    store, attributes = stored.store, stored.attributes
    used = [*stored.requests, *stored.packed, *ledger.all_parts(store, lambda damaged: None).values()]
    cells, count = {(block.dim, block.n) for block in used}, max((block.stop for block in used), default=1)
    sampled = [(dim, n) for dim in store.dims for n in store.n if _has_samples(stored, dim, n)]
    if not store.resamples and sampled:  # each replicate has a sample of its own
        count = stored.study.replicates
    dims, sizes = (
        list(axis[: max((axis.index(cell[k]) + 1 for cell in (*cells, *sampled)), default=0)])
        for k, axis in enumerate((store.dims, store.n))
    )
    if dims:
        wanted = {name for block in used for name in block.features}
        features = [name for name in stored.features if name in wanted]
        study = attributes["study"] | {
            "n": sizes,
            "replicates": attributes["study"]["replicates"] | {"count": count},
        }
        study |= {"dims": [dim for dim in study["dims"] if dim in dims]} if "dims" in study else {}
        study["features"] = [name for name in study["features"] if _is_left(name, features, attributes)]
        for key in attributes.keys() & {"custom_features", "revisions", "options"}:
            attributes = attributes | {
                key: {name: note for name, note in attributes[key].items() if name in wanted}
            }
        attributes = attributes | {
            "elahpc_format": FORMAT,
            "study": study,
            "layout": attributes["layout"] | {"dim": dims, "n": sizes, "features": features},
        }
        write_metadata(store.path, attributes, {})
    StoredStudy.of(store.path, attributes).note_finished(is_final=True)


def _is_left(request: Any, features: list[str], attributes: dict[str, Any]) -> bool:
    """Whether any of the features that an item of a study's `features` stands for is left."""
    if isinstance(request, dict):
        stored = [options_of(attributes, name) for name in features]
        return any(request in (keys, {key: keys[key] for key in keys.keys() - {"of"}}) for keys in stored)
    if ":" not in request:
        try:
            return bool(features_called(request, features))
        except InputError:  # a later version of elahpc asked for it
            return True
    plain, at, target = request.partition("@")
    return any(
        attributes["custom_features"].get(name, {}).get("reference") == plain.rpartition("=")[2].strip()
        for name in features
        if name.endswith(at + target)
    )


def _has_samples(stored: StoredStudy, dim: int, n: int) -> bool:
    progress, cell = stored.store.progress, cell_name(dim, n)
    return any(progress.glob(f"samples/{cell}/*.json")) or any(
        progress.glob(f"evaluations/*/{cell}_*/*.jsonl")
    )
