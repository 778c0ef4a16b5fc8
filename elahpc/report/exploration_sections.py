"""The report's sections on the samples themselves and on the experiments that need no store."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from elahpc.analysis.reliability import experiments
from elahpc.analysis.reliability.exploration import (
    dispersion_levels,
    fitness_distances,
    instance_ranges,
    pictured_samples,
    y_densities,
)
from elahpc.analysis.results.opening import Lacking, Results
from elahpc.report import exploration_figures as figures
from elahpc.report.drawing import heat_map, pages
from elahpc.report.page import Part, Picture, Section, Table, section


def exploration_sections(results: Results) -> list[Section]:
    return [
        section("The samples", _clouds(results), _densities(results)),
        section("Instances", _ranges(results)),
        section("Levels of dispersion", _dispersion(results)),
        section("Shift and rotation", _shift(), _rotation()),
        section("Latin hypercubes and the bootstrap", _appendix()),
    ]


def _where(samples: pd.DataFrame) -> str:
    cells = samples[["dim", "n"]].drop_duplicates().itertuples(index=False)
    return "; ".join(f"D = {dim} with {dim * n:,} points" for dim, n in cells)


def _which_y(results: Results) -> str:
    stores = (source.store for source in results.sources if source.store)
    has_more = any(outputs.width > 1 for store in stores for outputs in store.study.problems.outputs)
    return " Of several objectives this shows the first, and it includes infeasible points." * has_more


def _clouds(results: Results) -> Iterator[Part]:
    points = fitness_distances(results)
    yield Picture(
        "fitness_distance",
        "Each point's y (up) against its distance to the best point (across), both over their range, for "
        f"the first instance of each function ({_where(points)}). A narrow rising cloud is a single funnel."
        + _which_y(results),
        [partial(figures.clouds, points, page) for page in pages(list(points["function"].unique()), 42)],
    )


def _densities(results: Results) -> Iterator[Part]:
    curves = y_densities(results)
    yield Picture(
        "y_density",
        "The density of y in the same samples, from the best y (left) to the worst. A peak at the left edge "
        "means that a few huge values dominate the moments and fits. Constant y is left out.",
        [partial(figures.densities, curves, page) for page in pages(list(curves["function"].unique()), 42)],
    )


def _ranges(results: Results) -> Iterator[Part]:
    ranges = instance_ranges(results)
    pictured = ranges.merge(pictured_samples(results)[["function", "dim", "n"]].drop_duplicates())
    per_page = 16 if pictured["function"].nunique() <= 30 else 6
    yield Picture(
        "instance_boxes",
        f"Each feature over the instances of each function that has several ({_where(pictured)}): the line "
        "spans them all, the box holds the middle half, and the dash is the median. A long box means that "
        "the feature sees the instance rather than the function. Dotted lines part the classes of fdc.",
        [
            partial(figures.instance_boxes, pictured, page)
            for page in pages(list(pictured["feature"].unique()), per_page)
        ],
    )
    yield Table(
        "instance_ranges",
        "Minimum, maximum and relative difference over instances, with the classes of fdc",
        ranges,
        shown=pictured.drop(columns=["q25", "q75"]),
    )


def _dispersion(results: Results) -> Iterator[Part]:
    levels = dispersion_levels(results)
    yield Picture(
        "dispersion_levels",
        "Dispersion as more of the best points are counted, averaged over instances. The curves of all "
        "functions draw together toward the value for the whole box, which nears 1/√6 as D grows, so the low "
        "levels say the most.",
        [partial(figures.dispersion_curves, levels)],
    )
    yield Table("dispersion_levels", "Dispersion at each level", levels)
    if len(levels) < 3:
        raise Lacking("The correlation between levels needs at least three samples")
    matrix = levels.corr().rename_axis(index="feature")
    yield Picture(
        "dispersion_correlations",
        "Correlation between the levels over those samples. Where it is near 1, one level is enough.",
        [partial(heat_map, matrix, "Correlation", "PuOr", (-1, 1))],
    )
    yield Table("dispersion_correlations", "Correlation between levels", matrix)


def _shift() -> Iterator[Part]:
    fits = experiments.shift_experiment()
    yield "These experiments, and those of the next section, use fixed examples and not the results above."
    yield Picture(
        "shift",
        "One rugged function at two shifts δ, with its fits. The R² change although the landscape does not.",
        [partial(figures.shifted_fits, fits)],
    )
    yield Table("shift", "R² at each shift", fits, shown=fits.groupby("shift")[["r2_l", "r2_q"]].first())


def _rotation() -> Iterator[Part]:
    turned, singles = experiments.rotation_experiment(), experiments.significance_experiment()
    yield Picture(
        "rotation",
        "Information significance as a function of two variables turns. A flat curve does not depend on the "
        "axes; a peak shows where one variable alone decides y.",
        [partial(figures.rotations, turned)],
    )
    yield Table("rotation", "Significance at each angle", turned)
    yield Picture(
        "significances",
        "Every ξ(V) of BBOB f10 at D = 10, for single variables (top) and pairs. Each instance is rotated "
        "differently and has its own peaks, which the means xi_1 and xi_2 hide.",
        [partial(figures.single_significances, singles)],
    )
    yield Table("significances", "Every ξ(V), with the mean and standard deviation over V", singles)


def _appendix() -> Iterator[Part]:
    lags, means = experiments.autocorrelation_experiment(), experiments.bootstrap_experiment()
    yield Picture(
        "autocorrelation",
        "Autocorrelation along the rows of two samples of 1,000 points. Independent points stay inside the "
        "band at about 95 % of the lags; the bootstrap assumes such points.",
        [partial(figures.autocorrelations, lags)],
    )
    yield Table("autocorrelation", "Autocorrelation at each lag", lags)
    yield Picture(
        "variance_of_the_mean",
        "The variance of a sample's mean. Where curves coincide, the bootstrap gives what fresh uniform "
        "samples give. Fresh Latin hypercubes vary far less, so for them the bootstrap errs on the safe "
        "side.",
        [partial(figures.variances_of_the_mean, means)],
    )
    yield Table("variance_of_the_mean", "The variance of the mean by each method", means)
