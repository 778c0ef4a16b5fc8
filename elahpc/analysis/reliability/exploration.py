"""Looking before testing: fitness against distance, densities of y, instances, and levels of dispersion."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from elahpc.analysis.reliability.spread import summaries
from elahpc.analysis.results.opening import Lacking, Results, ResultsLike, open_results
from elahpc.analysis.results.sources import SAMPLE
from elahpc.errors import InputError
from elahpc.features.catalogue import FEATURES
from elahpc.features.families.best_rows import DISPERSION_PERCENTS
from elahpc.features.mixed_variables import with_codes
from elahpc.features.one_sample import compute_features
from elahpc.features.requests import without_target

_PICTURED_ROWS = 2000
_DENSITY_POINTS = 128
_MAX_RECOMPUTED = 360


def pictured_samples(results: Results, dim: int | None = None, n: int | None = None) -> pd.DataFrame:
    """The samples of each function at one dim and n.

    Unless they are given: its smallest dim, and its largest sample of up to 2,000 rows, or else its smallest.
    """
    samples = results.select(dim=[dim] if dim else None, n=[n] if n else None).samples
    samples = samples[samples["dim"] == samples.groupby("function")["dim"].transform("min")]
    rows = samples["dim"] * samples["n"]
    merit = rows.where(rows <= _PICTURED_ROWS, -rows)
    return samples[merit == merit.groupby(samples["function"]).transform("max")]


def _stored_points(results: Results, samples: pd.DataFrame) -> Iterator[tuple]:
    """The coordinates, X, y and bounds of each sample as features see it, less the rows without a y.

    Of several objectives, y is the first.
    """
    for *sample, number in samples[[*SAMPLE, "source"]].itertuples(index=False):
        store = results.sources[number].store
        if store is None:
            raise Lacking("This needs the points of the samples, which only a store holds")
        try:
            seen = store.as_features_see(*sample)
        except InputError as error:
            raise Lacking(f"The points of {sample[0]} are not available here: {error}") from error
        if (valid := np.isfinite(y := seen.y[0])).sum() > 1:
            yield tuple(sample), with_codes(seen.mixed, seen.x[valid], y[valid]), y[valid], seen.bounds


def _stacked(tables: dict[tuple, pd.DataFrame]) -> pd.DataFrame:
    if not tables:
        raise Lacking("No sample has two rows with a finite y")
    return pd.concat(tables, names=SAMPLE).reset_index(SAMPLE).reset_index(drop=True)


def fitness_distances(results: ResultsLike, *, dim: int | None = None, n: int | None = None) -> pd.DataFrame:
    """For the first instance of each function in a store: every point's y and its distance to the best point.

    By default each function is taken at its smallest dim, with its largest sample of up to 2,000 rows.
    """
    return open_results(results).kept(_fitness_distances, dim, n).copy()


def _fitness_distances(results: Results, dim: int | None, n: int | None) -> pd.DataFrame:
    samples = pictured_samples(results, dim, n).drop_duplicates("function")
    return _stacked(
        {
            sample: pd.DataFrame({"distance": np.linalg.norm(x - x[y.argmin()], axis=1), "y": y})
            for sample, x, y, _ in _stored_points(results, samples)
        }
    )


def y_densities(results: ResultsLike, *, dim: int | None = None, n: int | None = None) -> pd.DataFrame:
    """The Gaussian kernel density of y, with bandwidth 1.06·σ·rows^(-1/5), for the samples of
    `fitness_distances`. A constant y has none."""
    tables = {}
    for sample, points in fitness_distances(results, dim=dim, n=n).groupby(SAMPLE, sort=False):
        y = points["y"].to_numpy()
        span = np.ptp(y)
        if 0 < span < np.inf:
            unit = (y - y.min()) / span
            width = 1.06 * unit.std(ddof=1) * len(y) ** -0.2
            steps = np.linspace(-3 * width, 1 + 3 * width, _DENSITY_POINTS)
            sums = np.array([np.exp(-0.5 * ((point - unit) / width) ** 2).mean() for point in steps])
            densities = sums / (width * np.sqrt(2 * np.pi)) / span
            tables[sample] = pd.DataFrame({"y": y.min() + steps * span, "density": densities})
    if not tables:
        raise Lacking("A density needs a y that varies")
    return _stacked(tables)


def instance_ranges(results: ResultsLike) -> pd.DataFrame:
    """For each feature, function, dim and n: the five numbers of a box plot over its instances.

    `relative_difference` is (maximum - minimum) / |maximum|. For `fdc`, `classes` names the classes of
    correlation that the instances reach, from little (under 0.3 in size) to very high (from 0.9).
    """
    results = open_results(results)
    results.require("instance", "A range over instances")
    values = summaries(results).assign(size=lambda table: table["value"].abs())
    groups = values.groupby(["feature", "function", "dim", "n"], sort=False)
    shares = {"minimum": 0, "q25": 0.25, "median": 0.5, "q75": 0.75, "maximum": 1}
    table = pd.DataFrame({name: groups["value"].quantile(share) for name, share in shares.items()})
    table.insert(0, "instances", groups["value"].count())
    table["relative_difference"] = (table["maximum"] - table["minimum"]) / table["maximum"].abs()
    table["classes"] = ""
    sizes = groups["size"].agg(["min", "max"])
    for feature in filter(classes_of, results.features):
        names, limits = zip(*classes_of(feature), strict=True)
        weakest, strongest = (
            pd.cut(ends, [0, *limits], right=False, labels=names).astype(str)
            for _, ends in sizes.loc[[feature]].items()
        )
        table.loc[weakest.index, "classes"] = weakest.where(
            weakest == strongest, weakest + " to " + strongest
        )
    return table[table["instances"] > 1].reset_index()


def classes_of(feature: str) -> tuple[tuple[str, float], ...]:
    return FEATURES[name].classes if (name := without_target(feature)) in FEATURES else ()


def dispersion_levels(results: ResultsLike) -> pd.DataFrame:
    """Dispersion among the best 1, 2, 5, 7, 10, 20 and 50 % of points, with a row for each sample.

    `.corr()` gives the correlation between levels. Where a store has only some of them, they are computed
    from its points: at each dim, for up to 360 problems, on their largest sample of up to 2,000 rows.
    """
    results, names = open_results(results), list(DISPERSION_PERCENTS)
    if set(names) <= set(results.features):
        table = summaries(results).pivot(index=SAMPLE, columns="feature", values="value")
        return table[names].rename_axis(columns=None)
    if not set(names) & set(results.features):
        raise Lacking("The levels of dispersion need the feature dispersion_01 or the set dispersion_levels")
    samples = pd.concat(
        pictured_samples(results, dim).sort_values("instance", kind="stable").head(_MAX_RECOMPUTED)
        for dim in results.samples["dim"].unique()
    )
    tables = {}
    for sample, x, y, bounds in _stored_points(results, samples.sort_index()):
        with warnings.catch_warnings(action="ignore"):  # a NaN shows as a gap
            tables[sample] = pd.DataFrame([compute_features(x, y, names, bounds).to_numpy()], columns=names)
    return _stacked(tables).set_index(SAMPLE)
