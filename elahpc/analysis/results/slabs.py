"""A slab is the unit of analysis: every finished replicate of one feature at one dim."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import numpy as np
import pandas as pd
from dask.callbacks import Callback
from dask.delayed import Delayed
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

from elahpc.analysis.results.sources import Source, positions
from elahpc.errors import InputError
from elahpc.progress import Progress

MAX_VALUES = 200_000_000
_MAX_THREADS = 8  # each holds a slab and a few copies of it


@dataclass(frozen=True, eq=False)
class Slab:
    inventory: pd.DataFrame
    """Rows of `Results.inventory`."""
    values: np.ndarray
    """(rows of `inventory`, replicates); NaN after a row's last finished replicate."""

    @property
    def key(self) -> dict[str, Any]:
        return {"feature": self.inventory["feature"].iloc[0], "dim": int(self.inventory["dim"].iloc[0])}

    def finite(self) -> np.ndarray:
        """A copy of `values` with NaN for infinities."""
        return np.where(np.isfinite(self.values), self.values, np.nan)


def sorted_quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    """A quantile of each row of `ordered`, which is sorted with NaN last; NaN for a row without numbers."""
    position = share * np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    rows = np.arange(len(ordered))
    low, high = ordered[rows, np.floor(position).astype(int)], ordered[rows, np.ceil(position).astype(int)]
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(low == high, low, low * (1 - position % 1) + high * (position % 1))


def slab_task(sources: Sequence[Source], inventory: pd.DataFrame) -> Delayed:
    """The lazy `Slab` of `inventory`. It reads only the chunks that hold them."""
    feature, width = inventory["feature"].iloc[0], int(inventory["finished"].max())
    if len(inventory) * width > MAX_VALUES:
        raise InputError(
            f"{feature} has {len(inventory) * width:,} values at one dim, over the limit of {MAX_VALUES:,}; "
            "analyse a selection of the dataset"
        )
    chunks, pieces = [], []
    for number, rows in inventory.groupby("source").indices.items():
        array = sources[number].replicates[feature].data
        delayed_chunks = array.to_delayed(
            optimize_graph=False
        )  # fusing would compute a lazy block for each feature
        edges = [np.cumsum([0, *sizes]) for sizes in array.chunks]
        indices = positions(sources[number].replicates, inventory.iloc[rows])
        chunk_indices = np.array([np.searchsorted(edges[a], indices[a], side="right") - 1 for a in range(4)])
        within = indices - np.array([edges[a][chunk_indices[a]] for a in range(4)])
        for chunk_index, members in pd.DataFrame(chunk_indices.T).groupby([0, 1, 2, 3]).indices.items():
            finished = inventory["finished"].to_numpy()[rows[members]].max()
            for step, start in enumerate(edges[4][edges[4] < finished]):
                chunks.append(delayed_chunks[(*chunk_index, step)])
                pieces.append((rows[members], tuple(within[:, members]), start))
    return dask.delayed(partial(_assemble, inventory, pieces), name="gather")(chunks)


def _assemble(inventory: pd.DataFrame, pieces: list[tuple], chunks: list[np.ndarray]) -> Slab:
    finished = inventory["finished"].to_numpy()
    values = np.full((len(inventory), finished.max()), np.nan)
    for (rows, within, start), chunk in zip(pieces, chunks, strict=True):
        piece = chunk[within][:, : values.shape[1] - start]
        values[rows, start : start + piece.shape[1]] = piece
    values[np.arange(values.shape[1]) >= finished[:, None]] = np.nan
    return Slab(inventory, values)


def apply_task(function: Callable[[Slab], Any], slab: Slab | Delayed) -> Delayed:
    if isinstance(slab, Slab):  # hidden in a partial, or Dask would take the dataclass apart
        return dask.delayed(partial(function, slab), name="analyse")()
    return dask.delayed(function, name="analyse")(slab)


def compute_tasks(tasks: list[Delayed], title: str, progress: bool) -> list[Any]:
    """Run on the active Dask client, or else on threads."""
    with Progress(title, len(tasks), enabled=progress) as shown:
        if dask.config.get("scheduler", None) == "dask.distributed":
            from distributed import as_completed, default_client

            futures = default_client().compute(tasks)
            for _ in as_completed(futures):
                shown.advance(1)
            return [future.result() for future in futures]
        keys = {task.key for task in tasks}
        threads = dask.config.get("num_workers", None) or min(CPU_COUNT, _MAX_THREADS)
        with threadpool_limits(1), Callback(posttask=lambda key, *_: shown.advance(key in keys)):
            return list(dask.compute(*tasks, num_workers=threads))
