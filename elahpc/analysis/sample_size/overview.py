"""The table that a run ends with."""

from dataclasses import replace

import numpy as np
import pandas as pd

from elahpc.analysis.results.opening import ResultsLike, open_results
from elahpc.analysis.results.slabs import Slab
from elahpc.analysis.results.sources import PROBLEM
from elahpc.analysis.sample_size.precision import noise_and_spread
from elahpc.analysis.statistics.levene import MIN_RUNS
from elahpc.study.blocks import Block

_MOST_REPLICATES = 250


def spread_axis(cell: Block) -> str:
    """Spread is between functions, as in the report, unless there is only one."""
    return "function" if len({label for label, _ in cell.problems}) > 1 else "instance"


def overview(given: ResultsLike, cell: Block) -> pd.DataFrame:
    """By feature, for one dim and n: the median value, and the `spread` and `noise` of `noise_ratios`."""
    replicates = min(cell.stop, _MOST_REPLICATES)
    results = open_results(given, features=cell.features, dims=[cell.dim], n=[cell.n], replicates=replicates)
    is_asked = pd.MultiIndex.from_frame(results.requested[PROBLEM]).isin(cell.problems)
    results, between = replace(results, requested=results.requested[is_asked]), spread_axis(cell)
    rows = dict(results.map_slabs(lambda slab: (slab.key["feature"], _row(slab, between)), "Overview"))
    columns = ["median", "spread", "noise", "noise/spread", "NaN"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).loc[list(cell.features)]


def _row(slab: Slab, between: str) -> tuple[float, ...]:
    values, noise, spread = slab.finite(), np.nan, np.nan
    median = pd.DataFrame(values).median(axis=1).median()
    if (usable := np.count_nonzero(~np.isnan(values), axis=1) >= MIN_RUNS).any():
        (noise,), (spread,) = noise_and_spread(values[usable], slab.inventory[usable], between)
        spread = spread if slab.inventory[between][usable].nunique() > 1 else np.nan
    return median, spread, noise, noise / spread if spread else np.nan, np.isnan(slab.values).mean()
