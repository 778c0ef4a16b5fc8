"""How many replicates of each sample are finished, and that count as an attribute that travels with data."""

import base64
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from elahpc.store.folder import Store
from elahpc.store.format.coordinates import DIMS
from elahpc.study.blocks import Block


def _axes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    layout = attributes["layout"]
    functions = np.array(layout["function"], dtype=object)
    labels = (layout["features"], functions, layout["instance"], sorted(layout["dim"]), sorted(layout["n"]))
    return dict(zip(("feature", *DIMS[:4]), labels, strict=True))


def leading_replicates(store: Store, attributes: Mapping[str, Any], blocks: Iterable[Block]) -> xr.DataArray:
    """How many the blocks cover without a gap, by feature, function, instance, dim and n."""
    axes, most = _axes(attributes), attributes["study"]["replicates"]["count"]
    counts = np.full([len(axis) for axis in axes.values()], store.first_replicate, dtype=np.int32)
    for block in sorted(blocks, key=lambda block: block.start):
        if block.dim in axes["dim"] and block.n in axes["n"]:  # else a run has grown the store since
            features = np.flatnonzero(np.isin(axes["feature"], block.features))[:, None]
            functions, instances = np.array(
                [store.chunking.position(problem) for problem in block.problems]
            ).T
            at = (features, functions, instances, axes["dim"].index(block.dim), axes["n"].index(block.n))
            counts[at] = np.where(counts[at] >= block.start, np.maximum(counts[at], block.stop), counts[at])
    return xr.DataArray(counts.clip(0, most), coords=axes)


def encode_counts(counts: xr.DataArray) -> str:
    """As text for an attribute. The counts are nearly all alike, so it is short."""
    return base64.b64encode(zlib.compress(counts.to_numpy().astype("<i4").tobytes())).decode()


def decode_counts(text: str, attributes: Mapping[str, Any]) -> xr.DataArray:
    axes = _axes(attributes)
    shape = [len(axis) for axis in axes.values()]
    counts = zlib.decompressobj().decompress(base64.b64decode(text), 4 * int(np.prod(shape)) + 1)
    return xr.DataArray(np.frombuffer(counts, "<i4").reshape(shape), coords=axes)
