"""Making a store's arrays, and growing them.

The root's one file of metadata is what readers go by. It is replaced last, and every step before it can be
repeated, so a kill at any moment leaves the old store or the new one.
"""

import shutil
import uuid
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from elahpc import __version__
from elahpc.engine.conflicts import custom_features
from elahpc.engine.coordinates import DIMS, Coordinates, coordinates, feature_attributes, method_attributes
from elahpc.engine.disk import TEMPORARY
from elahpc.engine.samples import INSTANCE_STEP
from elahpc.engine.store import FORMAT, Store, cell_name, describe_store
from elahpc.features.reasons import Reason
from elahpc.study.blocks import Grid
from elahpc.study.description import Study

_GROUPS = ("", "estimates", "reasons", "estimates/reasons")
_LIBRARIES = ("numpy", "scipy", "numba", "ioh", "dask", "zarr")


def create_store(path: Path, study: Study) -> None:
    """Put an empty store at `path`, whole or not at all, unless another run gets there first."""
    grid = Grid.holding(study._members, study.replicates.count)
    layout = {
        "identity": uuid.uuid4().hex,
        "function": grid.functions,
        "instance": grid.instances,
        "dim": [],
        "n": [],
        "features": [],
        "chunk_steps": [grid.function_step, grid.instance_step, grid.replicate_step],
    }
    attributes = {
        "elahpc_format": FORMAT,
        **method_attributes(study),
        "study": study._plain(),
        "layout": layout,
    }
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{TEMPORARY}")
    try:
        zarr.create_group(draft, attributes=attributes | {"custom_features": {}, "versions": []})
        draft.rename(path)
    except OSError:
        if not (path / "zarr.json").exists():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _appended(old: list, new: Any) -> list:
    return [*old, *(item for item in new if item not in old)]


def _grown(attributes: dict[str, Any], study: Study) -> dict[str, Any]:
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
        "study": whole,
        "layout": layout | {axis: _appended(layout[axis], labels) for axis, labels in axes.items()},
        "custom_features": attributes["custom_features"] | custom_features(study),
        "versions": _appended(attributes["versions"], [versions]),
    }


def grow_store(path: Path, study: Study, attributes: dict[str, Any]) -> Store:
    """Make room for all that the study asks for."""
    grown = _grown(attributes, study)
    store = describe_store(path, grown)
    if grown == attributes:
        return store
    whole, features = Study(**grown["study"]), grown["layout"]["features"]
    labels = coordinates(whole, store.grid, store.dims, store.n, whole.replicates.count)
    described = feature_attributes(study._selection)
    for group in _GROUPS:
        _shape_results(store, group, labels, {name: described.get(name) for name in features})
    _shape_samples(store, labels, whole.replicates.count if whole.replicates.scheme == "independent" else 1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata|Object at")  # the latter is `progress`
        zarr.consolidate_metadata(path).update_attributes(grown)
    return store


def _require(path: Path, axes: tuple[str, ...], shape: tuple[int, ...], **settings: Any) -> zarr.Array:
    if not (path / "zarr.json").exists():
        keys = {"name": "default", "separator": "."}
        return zarr.create_array(path, shape=shape, dimension_names=axes, chunk_key_encoding=keys, **settings)  # type: ignore[arg-type]
    array = zarr.open_array(path, mode="r+", zarr_format=3)
    if array.shape != shape:
        array.resize(shape)
    return array


def _write_coordinates(folder: Path, labels: Coordinates) -> None:
    if not (folder / "zarr.json").exists():
        zarr.create_group(folder)
    for name, (axes, values, attributes) in labels.items():
        chunks = tuple(
            length if axis in DIMS[:2] else 4096 if axis == "replicate" else 32
            for axis, length in zip(axes, values.shape, strict=True)
        )
        dtype = str if values.dtype == object else values.dtype
        _require(folder / name, axes, values.shape, dtype=dtype, chunks=chunks, attributes=attributes)[
            ...
        ] = values


def _shape_results(store: Store, group: str, labels: Coordinates, features: dict[str, Any]) -> None:
    folder, grid = store.path / group, store.grid
    axes = DIMS[:4] if group.startswith("estimates") else DIMS
    _write_coordinates(folder, {name: label for name, label in labels.items() if set(label[0]) <= set(axes)})
    shape = tuple(len(labels[axis][1]) for axis in axes)
    chunks = (grid.function_step, grid.instance_step, 1, 1, grid.replicate_step)[: len(axes)]
    flags = {"flag_values": list(map(int, Reason)), "flag_meanings": " ".join(r.name.lower() for r in Reason)}
    for name, described in features.items():
        dtype, fill, attributes = (
            ("uint8", 0, flags) if group.endswith("reasons") else ("float64", np.nan, described)
        )
        attributes = {**(attributes or {}), "coordinates": "exists sample_size"}
        _require(
            folder / name, axes, shape, dtype=dtype, fill_value=fill, chunks=chunks, attributes=attributes
        )
    for metadata in folder.glob("*/zarr.json"):  # features of a growth that was cut short and not repeated
        array = metadata.parent
        if (
            array.name not in (*labels, *features, *_GROUPS, "samples")
            and b"exists sample_size" in metadata.read_bytes()
        ):
            shutil.rmtree(array)


def _shape_samples(store: Store, labels: Coordinates, draws: int) -> None:
    _write_coordinates(store.path / "samples", {})
    problems = (len(store.grid.functions), len(store.grid.instances))
    tile = (1, min(INSTANCE_STEP, problems[1]))
    for dim, n in ((dim, n) for dim in store.dims for n in store.n):
        folder, rows = store.path / "samples" / cell_name(dim, n), dim * n
        _write_coordinates(folder, {axis: labels[axis] for axis in DIMS[:2]})
        for name, axes, shape, chunks in (
            ("design", ("draw", "row", "variable"), (draws, rows, dim), (1, rows, dim)),
            ("y", (*DIMS[:2], "draw", "row"), (*problems, draws, rows), (*tile, 1, rows)),
            ("bounds", (*DIMS[:2], "variable", "side"), (*problems, dim, 2), (*tile, dim, 2)),
        ):
            _require(folder / name, axes, shape, dtype="float64", fill_value=np.nan, chunks=chunks)
