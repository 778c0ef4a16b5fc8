"""How many points a feature needs: the sections that both pages have, with their figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from elahpc.analysis.reliability.comparisons import check_share
from elahpc.analysis.results.opening import Lacking, Results
from elahpc.analysis.sample_size.precision import noise_ratios, sizes_for_precision
from elahpc.analysis.sample_size.robustness import (
    point_distribution,
    points_of_robustness,
    robustness_percentiles,
)
from elahpc.analysis.statistics.levene import check_resamples
from elahpc.analysis.suite.representatives import suite_of
from elahpc.report.drawing import (
    LISTED,
    ORANGE,
    SKY,
    heat_map,
    legend,
    listing,
    logarithmic,
    pages,
    panels,
    series,
)
from elahpc.report.page import Note, Part, Picture, Section, Table, section
from elahpc.report.provenance import listed
from elahpc.report.reliability_figures import curves_over_sizes

_DRAWN_BEYOND = 1000  # times the largest size


@dataclass(frozen=True)
class SizeOptions:
    share: float = 0.1
    resamples: int = 0
    alpha: float = 0.05

    def __post_init__(self) -> None:
        check_share("the share of noise", self.share)
        check_share("alpha", self.alpha)
        check_resamples(self.resamples)


def sample_size_sections(results: Results, options: SizeOptions) -> list[Section]:
    return [
        section("Sample size: by precision", _precision(results, options)),
        section("Sample size: the point of robustness", _robustness(results, options)),
    ]


def _precision(results: Results, options: SizeOptions) -> Iterator[Part]:
    sizes, ratios = sizes_for_precision(results, share=options.share), noise_ratios(results)
    if sizes.empty:
        raise Lacking("The size for a given precision needs two functions with finite values at two sizes")
    largest = int(ratios["n"].max())
    settled = sizes.groupby("feature")["size"].max() <= largest
    yield (
        f"A feature has settled once its sampling noise is under {options.share:g} of its spread between "
        f"functions (--noise-share). {settled.sum()} of {len(settled)} features settle within the sizes of "
        "this study."
    )
    if resampling := {source.scheme for source in results.sources} - {"independent", ""}:
        yield Note(
            f"The noise here is that of {listed(sorted(resampling))} replicates of one sample for each size, "
            "which "
            'only approximates the noise between fresh samples. Scheme = "independent" measures that.'
        )
    features = [name for name in results.features if name in settled.index]
    yield Picture(
        "size_for_precision",
        "The points per dimension at which each feature settles, with a 95 % interval. The shaded sizes were "
        "run; hollow markers to their right are extrapolated, and a marker on their left edge needs that "
        "size or less. What lies off the scale is drawn at its right end. A cross means never: the noise "
        "does not fall, or the functions do not differ.",
        [
            partial(_size_intervals, sizes, page, int(ratios["n"].min()), largest)
            for page in pages(features, LISTED)
        ],
    )
    yield Table("size_for_precision", "The size at which each feature settles", sizes, rows=400)
    yield Picture(
        "noise_ratios",
        "Noise over spread against the sample size, with its 95 % band. The feature settles where its curve "
        "passes below the dashed line. Without noise or without spread there is no curve.",
        [
            partial(
                curves_over_sizes, ratios, page, ["ratio", "low", "high"], "Noise over spread", options.share
            )
            for page in pages(features, 24)
        ],
    )
    yield Table("noise_ratios", "Noise, spread and their ratio at each size", ratios)


def _robustness(results: Results, options: SizeOptions) -> Iterator[Part]:
    every = points_of_robustness(results, alpha=options.alpha, resamples=options.resamples)
    percentiles, points = robustness_percentiles(every), every.dropna(subset="point")
    if points.empty:
        raise Lacking("The point of robustness needs three finite replicates at two sizes")
    leading = percentiles[percentiles["p95"] == percentiles.groupby("dim")["p95"].transform("max")]
    overall = "; ".join(
        f"{size:,} at D = {dim}, from {listed(names) if len(names) <= 3 else f'{len(names)} features'}"
        for (dim, size), names in leading.groupby(["dim", "p95"])["feature"]
    )
    form = f"{options.resamples:,} bootstrap resamples" if options.resamples else "closed form"
    yield (
        f"The rule of Lang and Engelbrecht (2021) gives these points per dimension: {overall}. It follows "
        f"Levene trend tests ({form}) between adjacent sizes for as long as they find the variance falling, "
        "takes the 95th percentile over problems, and then the largest over features. It marks where the "
        "test runs out of power, not where a feature settles: it ignores how large the variance is, and "
        "grows with the replicates. Problems that share their designs do not test independently, so one "
        "chance rejection can set the answer for a feature whose noise comes mostly from the design."
    )
    if results.inventory["shared_noise"].any():
        yield Note(
            "The rule was made for independent runs. On resamples, its tests also take the chance difference "
            "between two samples' variances for an effect of their size."
        )
    sizes = sorted(results.samples["n"].unique())
    if percentiles["p95"].max() == sizes[-1]:
        yield Note(
            f"{sizes[-1]:,} is the largest size of this study, and the tests still find variances falling "
            "there, so the rule's answer may lie beyond it."
        )
    by_feature = pd.crosstab(points["feature"], points["point"].astype(int), normalize="index")
    by_feature = 100 * by_feature.reindex(points["feature"].unique(), columns=sizes, fill_value=0)
    yield Picture(
        "robustness_by_feature",
        "For each feature, the percentage of problems with their point of robustness at each size. The "
        "smallest size also collects the problems on which no test found a fall.",
        [
            partial(
                heat_map, by_feature.loc[page], "Problems (%)", "Blues", (0, 100), 0, "Points per dimension"
            )
            for page in pages(list(by_feature.index), LISTED)
        ],
    )
    yield Table("robustness_percentiles", "Percentiles of the point over problems", percentiles, rows=400)
    by_suite = dict(list(points.groupby(points["function"].map(suite_of))))
    groups = {"all": points, **(by_suite if len(by_suite) > 1 else {})}
    shares = pd.concat(
        {name: point_distribution(rows["point"], sizes) for name, rows in groups.items()}, names=["suite"]
    )
    yield Picture(
        "robustness_by_suite",
        "The same over all features: overall, and for each suite. The line is a negative binomial with the "
        "same mean and variance on the order of the sizes; where it follows the bars, it describes the "
        "points well.",
        [partial(_distributions, shares)],
    )
    yield Table("robustness_by_suite", "The distribution of the point, and its fit", shares)
    yield Table("points_of_robustness", "The point for each feature and problem", every)


def _size_intervals(table: pd.DataFrame, features: Sequence[str], smallest: int, largest: int) -> Figure:
    figure, (axis,) = listing(features)
    table = table[table["feature"].isin(features)]
    edge = 2 * min(
        table["size"][np.isfinite(table["size"])].to_numpy().max(initial=largest), _DRAWN_BEYOND * largest
    )
    axis.axvspan(smallest, largest, color="#e4eef5", zorder=0)
    dims = table["dim"].nunique()
    for number, (dim, rows) in enumerate(table.groupby("dim")):
        look = series(number)
        lines = pd.Index(features).get_indexer(rows["feature"]) + 0.6 * ((number + 0.5) / dims - 0.5)
        size, low, high = rows[["size", "low", "high"]].clip(upper=edge).to_numpy().T
        never, beyond = np.isinf(rows["size"]), rows["basis"] == "extrapolated"
        axis.hlines(lines, low, high, color=look["color"], linewidth=0.9)
        axis.plot(size[~never & ~beyond], lines[~never & ~beyond], linestyle="", label=f"D = {dim}", **look)
        axis.plot(size[beyond], lines[beyond], linestyle="", markerfacecolor="white", **look)
        axis.plot(size[never], lines[never], "x", color=look["color"])
    logarithmic(axis, "x")
    axis.set(xlabel="Points per dimension", xlim=(smallest / 1.2, edge * 1.2))
    legend(figure, 6)
    return figure


def _distributions(shares: pd.DataFrame) -> Figure:
    suites = shares.index.unique("suite")
    figure, axes = panels(len(suites), 4, 1.6, sharey=True)
    for suite, axis in zip(suites, axes, strict=True):
        rows = 100 * shares.loc[suite]
        positions = range(len(rows))
        axis.bar(positions, rows["share"], color=SKY, label="found")
        axis.plot(positions, rows["negative_binomial"], color=ORANGE, marker="o", label="negative binomial")
        axis.set_xticks(positions, map(str, rows.index), rotation=90 if len(rows) > 5 else 0)
        axis.set_title(suite)
    figure.supxlabel("Point of robustness (points per dimension)")
    figure.supylabel("Cases (%)")
    legend(figure)
    return figure
