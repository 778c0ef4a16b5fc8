"""Results as a flat table, with one row for each feature vector."""

import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from elahpc.analysis.results.opening import Results, ResultsLike, open_results
from elahpc.analysis.results.slabs import sorted_quantile
from elahpc.analysis.results.sources import SAMPLE
from elahpc.errors import InputError, unknown
from elahpc.features.catalogue import FEATURES
from elahpc.features.requests import without_target

Values = Literal["replicates", "median", "estimates"]

MAX_VALUES = 500_000_000
"""In a table that is held in memory."""
_PIECE_VALUES = 10_000_000


def table(
    results: ResultsLike, *, values: Values = "replicates", pflacco_names: bool = False
) -> pd.DataFrame:
    """Results as a flat table, with a row for each feature vector that exists and is finished.

    Parameters
    ----------
    results
        A store's path, a dataset, a table of features, a list of those, or what `open_results` gave.
    values
        "replicates"; "median", for one row for each sample, over its replicates that are not NaN; or
        "estimates", for the features of a store's samples themselves.
    pflacco_names
        Whether to rename the features that pflacco spells differently.

    Returns
    -------
    DataFrame
        The columns function, instance, dim, n, perhaps replicate, and one for each feature. A warning names
        those with NaN or infinite values, and `attrs["nan"]` and `attrs["infinite"]` count them.

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=50, features="r2_q", replicates=10, problems={"suite": "bbob"})
    >>> list(elahpc.table(elahpc.dataset(study), values="median").columns)
    ['function', 'instance', 'dim', 'n', 'r2_q']
    """
    opened = open_results(results)
    if values == "replicates" and (count := opened.inventory["finished"].sum()) > MAX_VALUES:
        raise InputError(
            f"{count:,} values are over the limit of {MAX_VALUES:,} for a table; use `elahpc export`"
        )
    gaps = Gaps()
    frame = pd.concat(map(gaps.count, table_pieces(opened, values, pflacco_names)), ignore_index=True)
    frame.attrs = {"nan": dict(gaps.nan), "infinite": dict(gaps.infinite)}
    gaps.warn()
    warn_if_unfinished(opened)
    return frame


class Gaps:
    """The counts of NaN and infinite values in each column of the pieces that have passed."""

    def __init__(self) -> None:
        self.nan: Counter[str] = Counter()
        self.infinite: Counter[str] = Counter()

    def count(self, piece: pd.DataFrame) -> pd.DataFrame:
        numbers = piece.select_dtypes("floating")
        self.nan += Counter(numbers.isna().sum().to_dict())
        self.infinite += Counter(np.isinf(numbers).sum().to_dict())
        return piece

    def warn(self) -> None:
        for kind, counts in (("NaN", self.nan), ("infinite values", self.infinite)):
            if counts:
                columns = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
                warnings.warn(f"columns with {kind}, and in how many rows: {columns}", stacklevel=3)


def warn_if_unfinished(results: Results) -> None:
    if results.finished_share < 1:
        warnings.warn(
            "the study is unfinished; only vectors with all their features finished are given", stacklevel=3
        )
    elif (_finished_vectors(results) == 0).any() or results.inventory.groupby("sample")[
        "finished"
    ].nunique().max() > 1:
        warnings.warn(
            "some features were not run on every sample or replicate; only vectors with all features are "
            "given, so select features to get the others",
            stacklevel=3,
        )


def _finished_vectors(results: Results) -> pd.Series:
    """By sample: how many replicates are finished for every feature."""
    finished = results.inventory.groupby("sample")["finished"]
    return finished.min().where(finished.size() == len(results.features), 0)


def column_names(features: list[str], pflacco_names: bool) -> list[str]:
    renamed = {
        name: feature.pflacco for name, feature in FEATURES.items() if pflacco_names and feature.pflacco
    }
    plain = map(without_target, features)
    names = [name.replace(old, renamed.get(old, old), 1) for name, old in zip(features, plain, strict=True)]
    return [new if names.count(new) == 1 else old for old, new in zip(features, names, strict=True)]


def table_pieces(results: Results, values: Values, pflacco_names: bool = False) -> Iterator[pd.DataFrame]:
    """The table in pieces of bounded size, by dim and n, and within those by problem."""
    if values not in ("replicates", "median", "estimates"):
        raise unknown("kind of values", values, ("replicates", "median", "estimates"))
    if values == "estimates" and not results.has_estimate.all():
        raise InputError("only a store holds estimates, and only of its own, unchanged values; give its path")
    counts = _finished_vectors(results)
    samples = results.samples.assign(count=counts)[counts > 0]
    if samples.empty:
        raise InputError("no vector has all its features finished; select features, or finish the study")
    names = column_names(results.features, pflacco_names)
    if values == "estimates":
        estimates = results.inventory.assign(value=results.estimates())
        wide = estimates.pivot(index="sample", columns="feature", values="value")[results.features]
        ordered = samples.sort_values(["dim", "n"], kind="stable")
        yield ordered[SAMPLE].join(wide.set_axis(names, axis=1)).reset_index(drop=True)
        return
    for _, cell in samples.groupby(["dim", "n"]):
        step = max(1, _PIECE_VALUES // (len(names) * cell["count"].max()))
        for start in range(0, len(cell), step):
            yield _piece(results, cell.iloc[start : start + step], names, values == "median")


def _piece(results: Results, samples: pd.DataFrame, names: list[str], median: bool) -> pd.DataFrame:
    arrays = [slab.values for slab in results.read(samples.index)]
    if median:
        keys = samples[SAMPLE]
        columns = [sorted_quantile(np.sort(array), 0.5) for array in arrays]
    else:
        rows, replicates = np.nonzero(np.arange(samples["count"].max()) < samples[["count"]].to_numpy())
        keys = samples[SAMPLE].iloc[rows].assign(replicate=replicates)
        columns = [array[rows, replicates] for array in arrays]
    return pd.concat(
        [keys.reset_index(drop=True), pd.DataFrame(dict(zip(names, columns, strict=True)))], axis=1
    )
