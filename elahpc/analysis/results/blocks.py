"""The unit of an analysis: every finished replicate of one feature at one dim, gathered by a Dask task."""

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
_MAX_THREADS = 8  # each holds a block and a few copies of it


@dataclass(frozen=True, eq=False)
class Block:
    places: pd.DataFrame
    """Rows of `Results.places`."""
    values: np.ndarray
    """(places, replicates); NaN after a place's last finished replicate."""

    @property
    def key(self) -> dict[str, Any]:
        return {"feature": self.places["feature"].iloc[0], "dim": int(self.places["dim"].iloc[0])}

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


def block_task(sources: Sequence[Source], places: pd.DataFrame) -> Delayed:
    """The lazy `Block` of `places`. It reads only the chunks that hold them."""
    feature, width = places["feature"].iloc[0], int(places["finished"].max())
    if len(places) * width > MAX_VALUES:
        raise InputError(
            f"{feature} has {len(places) * width:,} values at one dim, over the limit of {MAX_VALUES:,}; "
            "analyse a selection of the dataset"
        )
    chunks, pieces = [], []
    for number, rows in places.groupby("source").indices.items():
        array = sources[number].replicates[feature].data
        grid = array.to_delayed(optimize_graph=False)  # fusing would compute a lazy block for each feature
        edges = [np.cumsum([0, *sizes]) for sizes in array.chunks]
        indices = positions(sources[number].replicates, places.iloc[rows])
        cells = np.array([np.searchsorted(edges[a], indices[a], side="right") - 1 for a in range(4)])
        within = indices - np.array([edges[a][cells[a]] for a in range(4)])
        for cell, members in pd.DataFrame(cells.T).groupby([0, 1, 2, 3]).indices.items():
            finished = places["finished"].to_numpy()[rows[members]].max()
            for step, start in enumerate(edges[4][edges[4] < finished]):
                chunks.append(grid[(*cell, step)])
                pieces.append((rows[members], tuple(within[:, members]), start))
    return dask.delayed(partial(_assemble, places, pieces), name="gather")(chunks)


def _assemble(places: pd.DataFrame, pieces: list[tuple], chunks: list[np.ndarray]) -> Block:
    finished = places["finished"].to_numpy()
    values = np.full((len(places), finished.max()), np.nan)
    for (rows, within, start), chunk in zip(pieces, chunks, strict=True):
        piece = chunk[within][:, : values.shape[1] - start]
        values[rows, start : start + piece.shape[1]] = piece
    values[np.arange(values.shape[1]) >= finished[:, None]] = np.nan
    return Block(places, values)


def apply_task(function: Callable[[Block], Any], block: Block | Delayed) -> Delayed:
    if isinstance(block, Block):  # hidden in a partial, or Dask would take the dataclass apart
        return dask.delayed(partial(function, block), name="analyse")()
    return dask.delayed(function, name="analyse")(block)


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
