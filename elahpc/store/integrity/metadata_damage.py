"""Checking the files that describe a store's arrays, and its coordinates, and writing them again."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from elahpc.store.disk import write_json
from elahpc.store.folder import FORMAT, Store, attributes_path, describe_store
from elahpc.store.format.metadata import EMPTY_GROUP, ArraySpec, expected_nodes, write_metadata
from elahpc.store.records import Damaged, decoding, read_record


def find_metadata_damage(path: Path, attributes: dict[str, Any]) -> list[Damaged]:
    """What is wrong with the files that describe the arrays, and with the coordinates."""
    found: list[Damaged] = []
    if not attributes["layout"]["dim"]:
        return found
    store, consolidated = describe_store(path, attributes), None
    try:
        root = _metadata(path)
        with decoding(path / "zarr.json"):
            consolidated = dict(root["consolidated_metadata"]["metadata"])
            if any(root["attributes"][key] != value for key, value in attributes.items()):
                raise Damaged(path / "zarr.json", "is corrupt or out of date")
    except Damaged as damaged:
        found.append(damaged)
    try:
        if read_record(attributes_path(path), dict) is None and attributes["elahpc_format"] > 1:
            raise Damaged(attributes_path(path), "is missing")
    except Damaged as damaged:
        found.append(damaged)
    for name, array in expected_nodes(store, attributes, {}).items():
        try:
            _check_node(store, name, array, consolidated)
        except Damaged as damaged:
            found.append(damaged)
    return found


def _metadata(folder: Path) -> dict[str, Any]:
    if (content := read_record(folder / "zarr.json", dict)) is None:
        raise Damaged(folder / "zarr.json", "is missing")
    return content


def _check_node(
    store: Store, name: str, array: ArraySpec | None, consolidated: dict[str, Any] | None
) -> None:
    own, file = _metadata(store.path / name), store.path / name / "zarr.json"
    with decoding(file):
        # An array may be larger: a run that was killed as it grew the store leaves that.
        if array is not None and np.less(own["shape"], array.shape).any():
            raise Damaged(file, "is corrupt or out of date")
        listed = own if consolidated is None else consolidated.get(name, {})
        free = {"shape", "attributes", "consolidated_metadata"}
        if any(own.get(key) != listed.get(key) for key in (own.keys() | listed.keys()) - free):
            raise Damaged(file, "differs from its copy in the root's zarr.json")
        if array is not None and listed["shape"] not in (own["shape"], list(array.shape)):
            raise Damaged(file, "has a wrong shape in the root's zarr.json")
    if array is not None and array.labels is not None:
        chunk = store.chunk_path(name, (0,) * len(array.shape))
        with decoding(chunk):
            if not np.array_equal(store.array(name)[tuple(map(slice, array.shape))], array.labels):
                raise store.damaged_chunk(name, (0,) * len(array.shape), "holds wrong labels")


def repair_metadata(
    path: Path, attributes: dict[str, Any], damage: list[Damaged], described: Mapping[str, Any]
) -> None:
    """Write the damaged files again. No chunk of results or samples is touched."""
    attributes = attributes | {"elahpc_format": FORMAT}
    for damaged in damage:
        if damaged.file == path / "zarr.json":
            kept = {}
            with suppress(Damaged, KeyError):
                kept = _metadata(path)["attributes"]  # a user may have added some
            write_json(damaged.file, EMPTY_GROUP | {"attributes": kept | attributes})
        else:
            damaged.file.unlink(missing_ok=True)
    write_metadata(path, attributes, described)
