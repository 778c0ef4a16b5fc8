"""From stored features to the measures that a map is trained on: cleaned, scaled, expressive and distinct."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from elahpc.analysis.results.opening import Results
from elahpc.analysis.results.slabs import Slab
from elahpc.analysis.results.sources import PROBLEM
from elahpc.analysis.statistics.maximal_information import mic
from elahpc.errors import InputError

MAX_MISSING = 0.1
"""A measure that is NaN in a larger share of the vectors is dropped."""
EXTREME = 20
"""A measure whose range is over this many times that of its middle 90 % is replaced by its ranks."""
MAX_COMMON = 0.9
"""A measure with one and the same median on a larger share of the problems is inexpressive."""
MIN_BETWEEN = 0.1
"""So is one with a smaller share of its variance between problems, less what noise puts there."""


def feature_vectors(results: Results) -> pd.DataFrame:
    """Results at one dim and n as a row for each (function, instance, replicate).

    Only features that every problem has are kept, and only replicates that are finished for all of them.
    """
    counts = results.inventory.pivot(index="sample", columns="feature", values="finished").dropna(axis=1)
    if counts.empty:
        raise InputError("no feature is finished for every problem; run the same features on all of them")
    runs = counts.min(axis=1).to_numpy(int)
    finished = np.arange(runs.max()) < runs[:, None]
    slabs = results.select(feature=list(counts.columns)).map_slabs(_columns, "Vectors")
    samples, replicates = np.nonzero(finished)
    index = results.samples[PROBLEM].iloc[samples].assign(replicate=replicates)
    columns = {name: values[samples, replicates] for name, values in slabs}
    return pd.DataFrame(columns, pd.MultiIndex.from_frame(index))


def _columns(slab: Slab) -> tuple[str, np.ndarray]:
    return slab.key["feature"], slab.values


def scale_measures(vectors: pd.DataFrame, shared_noise: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The usable columns on [0, 1], and for every column what was found and done.

    An infinite value becomes the measure's finite extreme. NaN becomes the problem's median or, if it has
    none, the median over problems. `shared_noise` is that of `Source`.
    """
    scaled, found = {}, {}
    for name, raw in vectors.items():
        finite = raw[np.isfinite(raw)]
        facts = {
            "nan": int(raw.isna().sum()),
            "infinite": int(np.isinf(raw).sum()),
            "scaling": "",
            "dropped": "",
        }
        if finite.empty or facts["nan"] > MAX_MISSING * len(raw):  # type: ignore[operator]
            facts["dropped"] = "too often NaN"
        else:
            values = _filled(_rounded(raw.clip(finite.min(), finite.max())))
            span, middle = np.ptp(values), values.quantile(0.95) - values.quantile(0.05)
            facts["scaling"] = "ranks" if span > EXTREME * middle else "min-max"
            values = values.rank() if facts["scaling"] == "ranks" else values
            values = (values - values.min()) / (np.ptp(values) or 1)
            facts["between_problems"] = values.groupby(PROBLEM).transform("mean").var() / (values.var() or 1)
            if _inexpressive(values, facts["between_problems"], shared_noise):  # type: ignore[arg-type]
                facts["dropped"] = "inexpressive"
            else:
                scaled[name] = values
        found[name] = facts
    columns = ["nan", "infinite", "scaling", "between_problems", "dropped"]
    table = pd.DataFrame.from_dict(found, "index").reindex(columns=columns).rename_axis("feature")
    return pd.DataFrame(scaled, vectors.index), table


def _rounded(values: pd.Series) -> pd.Series:
    """To about ten digits, so that rounding noise gets no ranks of its own."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(fractions.round(10), exponents)


def _filled(values: pd.Series) -> pd.Series:
    by_problem = values.groupby(PROBLEM)
    return values.fillna(by_problem.transform("median")).fillna(by_problem.median().median())


def _inexpressive(values: pd.Series, between: float, shared_noise: float) -> bool:
    runs = values.groupby(PROBLEM).size().median()
    by_chance = (1 - between) * (shared_noise * runs + 1) / max(runs - 1, 1)
    commonest = values.groupby(PROBLEM).median().value_counts(normalize=True).iloc[0]
    return commonest > MAX_COMMON or between - by_chance < MIN_BETWEEN


def mic_matrix(medians: pd.DataFrame) -> pd.DataFrame:
    matrix, columns = np.eye(medians.shape[1]), medians.to_numpy().T
    for first, second in combinations(range(len(columns)), 2):
        matrix[first, second] = matrix[second, first] = mic(columns[first], columns[second])
    return pd.DataFrame(matrix, medians.columns, medians.columns).rename_axis(index="feature")


def prune_measures(table: pd.DataFrame, matrix: pd.DataFrame, max_mic: float) -> pd.DataFrame:
    """Add `group`, `kept` and `represented_by` to `table`, from the connected components of MIC > `max_mic`.

    A group keeps the measure with the smallest `robust_from`; ties go to the largest `between_problems`.
    """
    groups = pd.Series(connected_components(matrix.to_numpy() > max_mic, directed=False)[1] + 1, matrix.index)
    table = table.assign(group=groups.astype("Int64"))
    ranked = table.dropna(subset="group").sort_values(
        ["robust_from", "between_problems", "feature"], ascending=[True, False, True]
    )
    keepers = ranked.reset_index().groupby("group")["feature"].first()
    table["kept"] = table.index.isin(keepers)
    table["represented_by"] = table["group"].map(keepers).where(~table["kept"]).fillna("")
    table.loc[table["represented_by"] != "", "dropped"] = "redundant"
    return table
