"""A store's groups and arrays: making them, growing them, and checking that they are as they should be.

All of it follows from the store's attributes. Those are replaced last, and every step before can be repeated,
so a kill at any moment leaves the old store or the new one.
"""

import shutil
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr
from zarr.codecs import ZstdCodec

from elahpc import __version__
from elahpc.engine.coordinates import DIMS, Coordinates, coordinates, method_attributes
from elahpc.engine.disk import TEMPORARY, write_json
from elahpc.engine.origins import feature_origins
from elahpc.engine.records import Damaged, decoding, read_record
from elahpc.engine.samples import INSTANCE_STEP
from elahpc.engine.store import FORMAT, Store, attributes_path, cell_name, describe_store, write_attributes
from elahpc.features.reasons import Reason
from elahpc.study.blocks import Grid
from elahpc.study.description import Study

_GROUPS = ("", "estimates", "reasons", "estimates/reasons")
_LIBRARIES = ("numpy", "scipy", "numba", "ioh", "dask", "zarr")
_EMPTY_GROUP = {"attributes": {}, "zarr_format": 3, "node_type": "group"}


def first_attributes(study: Study, identity: str) -> dict[str, Any]:
    """Those of an empty store for the study's problems."""
    grid = Grid.holding(study._members, study.replicates.count)
    layout = {
        "identity": identity,
        "function": list(grid.functions),
        "instance": list(grid.instances),
        "dim": [],
        "n": [],
        "features": [],
        "chunk_steps": [grid.function_step, grid.instance_step, grid.replicate_step],
    }
    return {
        "elahpc_format": FORMAT,
        **method_attributes(study),
        "study": study._plain(),
        "layout": layout,
        "custom_features": {},
        "versions": [],
    }


def create_store(path: Path, study: Study) -> None:
    """Put an empty store at `path`, whole or not at all, unless another run gets there first."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{TEMPORARY}")
    try:
        zarr.create_group(draft, attributes=first_attributes(study, uuid.uuid4().hex))
        draft.rename(path)
    except OSError:
        if not (path / "zarr.json").exists():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _appended(old: list, new: Any) -> list:
    return [*old, *(item for item in new if item not in old)]


def grown_attributes(attributes: dict[str, Any], study: Study) -> dict[str, Any]:
    """With room for all that the study asks for, in today's format."""
    layout, old, new = attributes["layout"], attributes["study"], study._plain()
    whole = old | {
        key: _appended(old.get(key, []), new[key]) for key in ("features", "dims", "n") if key in new
    }
    whole["replicates"] = old["replicates"] | {
        "count": max(old["replicates"]["count"], study.replicates.count)
    }
    axes = {"dim": study._all_dims, "n": study.n, "features": study._selection.names}
    versions = {"elahpc": __version__} | {name: version(name) for name in _LIBRARIES}
    return attributes | {
        "elahpc_format": FORMAT,
        "study": whole,
        "layout": layout | {axis: _appended(layout[axis], labels) for axis, labels in axes.items()},
        **{key: attributes.get(key, {}) | notes for key, notes in feature_origins(study).items()},
        "versions": _appended(attributes["versions"], [versions]),
    }


class _Array(NamedTuple):
    axes: tuple[str, ...]
    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    dtype: Any = "float64"
    fill_value: Any = np.nan
    attributes: Mapping[str, Any] = {}
    labels: np.ndarray | None = None
    """The values of a coordinate."""


def _coordinates(labels: Coordinates, axes: tuple[str, ...]) -> Iterator[tuple[str, _Array]]:
    for name, (own, values, attributes) in labels.items():
        if set(own) <= set(axes):
            chunks = tuple(
                length if axis in DIMS[:2] else 4096 if axis == "replicate" else 32
                for axis, length in zip(own, values.shape, strict=True)
            )
            dtype = str if values.dtype == object else values.dtype
            yield name, _Array(own, values.shape, chunks, dtype, None, attributes, values)


def _nodes(
    store: Store, attributes: dict[str, Any], described: Mapping[str, Any]
) -> dict[str, _Array | None]:
    """Every array and group (None) below the root, by its path. A group comes before its members."""
    study, grid = Study._stored(attributes["study"]), store.grid
    labels = coordinates(study, grid, store.dims, store.n, study.replicates.count)
    flags = {"flag_values": list(map(int, Reason)), "flag_meanings": " ".join(r.name.lower() for r in Reason)}
    groups: dict[str, dict[str, _Array]] = {}
    for group in _GROUPS:
        axes = DIMS[:4] if group.startswith("estimates") else DIMS
        shape = tuple(len(labels[axis][1]) for axis in axes)
        chunks = (grid.function_step, grid.instance_step, 1, 1, grid.replicate_step)[: len(axes)]
        groups[group] = dict(_coordinates(labels, axes))
        for name in attributes["layout"]["features"]:
            dtype, fill, own = (
                ("uint8", 0, flags) if group.endswith("reasons") else ("float64", np.nan, described.get(name))
            )
            own = {**(own or {}), "coordinates": "exists sample_size"}
            groups[group][name] = _Array(axes, shape, chunks, dtype, fill, own)
    groups["samples"], draws = {}, 1 if store.resamples else study.replicates.count
    problems = (len(grid.functions), len(grid.instances))
    tile = (1, min(INSTANCE_STEP, problems[1]))
    for dim, n in ((dim, n) for dim in store.dims for n in store.n):
        rows = dim * n
        groups[f"samples/{cell_name(dim, n)}"] = dict(_coordinates(labels, DIMS[:2])) | {
            "design": _Array(("draw", "row", "variable"), (draws, rows, dim), (1, rows, dim)),
            "y": _Array((*DIMS[:2], "draw", "row"), (*problems, draws, rows), (*tile, 1, rows)),
            "bounds": _Array((*DIMS[:2], "variable", "side"), (*problems, dim, 2), (*tile, dim, 2)),
        }
    arrays = {
        f"{group}/{name}".lstrip("/"): array for group in groups for name, array in groups[group].items()
    }
    return {**dict.fromkeys(filter(None, groups)), **arrays}


def write_layout(path: Path, attributes: dict[str, Any], described: Mapping[str, Any]) -> None:
    """Make the store's arrays those of `attributes`. `described` has the attributes of new features."""
    store = describe_store(path, attributes)
    nodes = _nodes(store, attributes, described)
    for name, array in nodes.items():
        if array is not None:
            _require(store, name, array)
        elif not (path / name / "zarr.json").exists():
            write_json(path / name / "zarr.json", _EMPTY_GROUP)
    _remove_strays(path, nodes)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata|Object at")  # the latter is `progress`
        zarr.consolidate_metadata(path)
    write_attributes(path, attributes)


def _require(store: Store, name: str, wanted: _Array) -> None:
    if (store.path / name / "zarr.json").exists():
        array = store.array(name, "r+")
        # Samples never shrink, since they may hold a user's evaluations that stale attributes do not know.
        shape = tuple(map(max, array.shape, wanted.shape)) if name.startswith("samples/") else wanted.shape
        if array.shape != shape:
            array.resize(shape)
        if any(array.attrs.get(key) != value for key, value in wanted.attributes.items()):
            array.update_attributes(dict(wanted.attributes))
    else:
        array = zarr.create_array(
            store.path / name,
            shape=wanted.shape,
            chunks=wanted.chunks,
            dtype=wanted.dtype,
            fill_value=wanted.fill_value,
            compressors=ZstdCodec(checksum=True),  # so that other programs notice a flipped bit too
            dimension_names=wanted.axes,
            chunk_key_encoding={"name": "default", "separator": "."},
            attributes=dict(wanted.attributes),
        )
    if wanted.labels is not None:
        array[...] = wanted.labels


def _remove_strays(path: Path, nodes: Mapping[str, Any]) -> None:
    """The features and cells of a withdrawn request, or of a growth that was cut short and not repeated."""
    for group in _GROUPS:
        for metadata in (path / group).glob("*/zarr.json"):
            name = metadata.parent.relative_to(path).as_posix()
            if name not in nodes and b"exists sample_size" in metadata.read_bytes():
                shutil.rmtree(metadata.parent)
    for folder in (path / "samples").glob("dim*_n*/"):
        if f"samples/{folder.name}" not in nodes and not any(folder.glob("y/c.*")):
            shutil.rmtree(folder)


def layout_damage(path: Path, attributes: dict[str, Any]) -> list[Damaged]:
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
    for name, array in _nodes(store, attributes, {}).items():
        try:
            _check_node(store, name, array, consolidated)
        except Damaged as damaged:
            found.append(damaged)
    return found


def _metadata(folder: Path) -> dict[str, Any]:
    if (content := read_record(folder / "zarr.json", dict)) is None:
        raise Damaged(folder / "zarr.json", "is missing")
    return content


def _check_node(store: Store, name: str, array: _Array | None, consolidated: dict[str, Any] | None) -> None:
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


def mend_layout(
    path: Path, attributes: dict[str, Any], damage: list[Damaged], described: Mapping[str, Any]
) -> None:
    """Write the damaged files anew. No chunk of results or samples is touched."""
    attributes = attributes | {"elahpc_format": FORMAT}
    for damaged in damage:
        if damaged.file == path / "zarr.json":
            kept = {}
            with suppress(Damaged, KeyError):
                kept = _metadata(path)["attributes"]  # a user may have added some
            write_json(damaged.file, _EMPTY_GROUP | {"attributes": kept | attributes})
        else:
            damaged.file.unlink(missing_ok=True)
    write_layout(path, attributes, described)
