"""The table that a run ends with."""

import warnings

import numpy as np
import pandas as pd
import xarray as xr

from elahpc.rounding import ROUNDING
from elahpc.study.blocks import Block

_MOST_REPLICATES = 250


def overview(dataset: xr.Dataset, cell: Block) -> pd.DataFrame:
    """By feature, for one dim and n: the typical value, its spread between problems, and its sampling noise.

    Spreads are robust: the interquartile range over 1.349, which is the standard deviation of a normal.
    """
    at_size = dataset.sel(dim=cell.dim, n=cell.n).isel(replicate=slice(min(cell.stop, _MOST_REPLICATES)))
    labels = zip(("function", "instance"), zip(*cell.problems, strict=True), strict=True)
    indices = tuple(dataset.indexes[axis].get_indexer(list(keys)) for axis, keys in labels)
    rows = {}
    for name in cell.features:
        values = at_size[name].compute(scheduler="threads").values[indices]
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", RuntimeWarning)  # features that are NaN throughout
            finite = np.where(np.isfinite(values), values, np.nan)
            centres = np.nanmedian(finite, axis=1)
            low, median, high = np.nanquantile(centres, [0.25, 0.5, 0.75])
            spread = (high - low) / 1.349 if len(centres) > 1 else np.nan
            noise = np.nanmedian(np.nanstd(finite, axis=1, ddof=1))
        spread, noise = (0.0 if size <= ROUNDING * abs(median) else size for size in (spread, noise))
        rows[name] = (median, spread, noise, noise / spread if spread else np.nan, np.isnan(values).mean())
    columns = ["median", "spread", "noise", "noise/spread", "NaN"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)
