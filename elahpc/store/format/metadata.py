"""A store's groups and arrays: making them, and growing them.

All of it follows from the store's attributes. Those are replaced last, and every step before can be repeated,
so a kill at any moment leaves the old store or the new one.
"""

import shutil
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr
from zarr.codecs import ZstdCodec

from elahpc.store.disk import TEMPORARY, write_json
from elahpc.store.folder import Store, cell_name, describe_store, write_attributes
from elahpc.store.format.attributes import first_attributes
from elahpc.store.format.coordinates import DIMS, GROUPS, REASON_ATTRIBUTES, Coordinates, coordinates
from elahpc.store.y_chunks import outputs_array
from elahpc.study.chunking import Chunking
from elahpc.study.resolved import ResolvedStudy, resolve_stored

EMPTY_GROUP = {"attributes": {}, "zarr_format": 3, "node_type": "group"}


def create_store(path: Path, study: ResolvedStudy) -> None:
    """Put an empty store at `path`, whole or not at all, unless another run gets there first."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{TEMPORARY}")
    try:
        zarr.create_group(draft, attributes=first_attributes(study, uuid.uuid4().hex))
        with suppress(FileNotFoundError):
            path.rmdir()  # Windows does not rename onto an empty folder
        draft.rename(path)
    except OSError:
        if not (path / "zarr.json").exists():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


class ArraySpec(NamedTuple):
    axes: tuple[str, ...]
    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    dtype: Any = "float64"
    fill_value: Any = np.nan
    attributes: Mapping[str, Any] = {}
    labels: np.ndarray | None = None
    """The values of a coordinate."""


def _coordinates(
    labels: Coordinates, axes: tuple[str, ...], chunking: Chunking
) -> Iterator[tuple[str, ArraySpec]]:
    least = {"function": chunking.function_step, "instance": chunking.instance_step}
    for name, (own, values, attributes) in labels.items():
        if set(own) <= set(axes):
            chunks = tuple(
                max(length, least[axis]) if axis in least else 4096 if axis == "replicate" else 32
                for axis, length in zip(own, values.shape, strict=True)
            )
            dtype = str if values.dtype == object else values.dtype
            yield name, ArraySpec(own, values.shape, chunks, dtype, None, attributes, values)


def expected_nodes(
    store: Store, attributes: dict[str, Any], described: Mapping[str, Any]
) -> dict[str, ArraySpec | None]:
    """Every array and group (None) below the root, by its path. A group comes before its members."""
    study, chunking = resolve_stored(attributes["study"]), store.chunking
    labels = coordinates(study, chunking, store.dims, store.n, study.replicates)
    groups: dict[str, dict[str, ArraySpec]] = {}
    for group in GROUPS:
        axes = DIMS[:4] if group.startswith("estimates") else DIMS
        shape = tuple(len(labels[axis][1]) for axis in axes)
        chunks = (chunking.function_step, chunking.instance_step, 1, 1, chunking.replicate_step)[: len(axes)]
        groups[group] = dict(_coordinates(labels, axes, chunking))
        for name in attributes["layout"]["features"]:
            dtype, fill, own = (
                ("uint8", 0, REASON_ATTRIBUTES)
                if group.endswith("reasons")
                else ("float64", np.nan, described.get(name))
            )
            own = {**(own or {}), "coordinates": "exists sample_size"}
            groups[group][name] = ArraySpec(axes, shape, chunks, dtype, fill, own)
    groups["samples"], draws = {}, 1 if store.resamples else study.replicates
    problems = (len(chunking.functions), len(chunking.instances))
    for dim, n in ((dim, n) for dim in store.dims for n in store.n):
        rows, y_chunk = dim * n, (1, chunking.y_step(dim * n))
        groups[f"samples/{cell_name(dim, n)}"] = dict(_coordinates(labels, DIMS[:2], chunking)) | {
            "design": ArraySpec(("draw", "row", "variable"), (draws, rows, dim), (1, rows, dim)),
            "y": ArraySpec((*DIMS[:2], "draw", "row"), (*problems, draws, rows), (*y_chunk, 1, rows)),
            "bounds": ArraySpec((*DIMS[:2], "variable", "side"), (*problems, dim, 2), (*y_chunk, dim, 2)),
        }
        labels_here = (label for label, group in study.problems.group_of.items() if group.allows(label, dim))
        for width in sorted({study.recipe.outputs(label, dim).width for label in labels_here} - {1}):
            groups[f"samples/{cell_name(dim, n)}"][outputs_array(width)] = ArraySpec(
                (*DIMS[:2], "draw", "row", f"output_{width}"),
                (*problems, draws, rows, width),
                (1, 1, 1, rows, width),
            )
    arrays = {
        f"{group}/{name}".lstrip("/"): array for group in groups for name, array in groups[group].items()
    }
    return {**dict.fromkeys(filter(None, groups)), **arrays}


def write_metadata(path: Path, attributes: dict[str, Any], described: Mapping[str, Any]) -> None:
    """Make the store's arrays those of `attributes`. `described` has the attributes of new features."""
    store = describe_store(path, attributes)
    nodes = expected_nodes(store, attributes, described)
    for name, array in nodes.items():
        if array is not None:
            _require(store, name, array)
        elif not (path / name / "zarr.json").exists():
            write_json(path / name / "zarr.json", EMPTY_GROUP)
    _remove_strays(path, nodes)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata|Object at")  # the latter is `progress`
        zarr.consolidate_metadata(path)
    write_attributes(path, attributes)


def _require(store: Store, name: str, wanted: ArraySpec) -> None:
    if (store.path / name / "zarr.json").exists():
        array = store.array(name, "r+")
        # Samples never shrink, since stale attributes could otherwise cut off a user's evaluations.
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
        array[tuple(map(slice, wanted.shape))] = wanted.labels


def _remove_strays(path: Path, nodes: Mapping[str, Any]) -> None:
    """The features and cells of a withdrawn request, or of a growth that was cut short and not repeated."""
    for group in GROUPS:
        for metadata in (path / group).glob("*/zarr.json"):
            name = metadata.parent.relative_to(path).as_posix()
            if name not in nodes and b"exists sample_size" in metadata.read_bytes():
                shutil.rmtree(metadata.parent)
    for folder in (path / "samples").glob("dim*_n*/"):
        if f"samples/{folder.name}" not in nodes and not any(
            [*folder.glob("y/c.*"), *folder.glob("outputs_*/c.*")]
        ):
            shutil.rmtree(folder)
