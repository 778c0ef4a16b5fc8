"""The page of `elahpc report`: the verdict on each feature, then the evidence."""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from elahpc.analysis.reliability.comparisons import differences, similar_pairs
from elahpc.analysis.reliability.effects import correlations, replicate_shifts
from elahpc.analysis.reliability.rules import QUESTIONS, verdict
from elahpc.analysis.reliability.separation import separation
from elahpc.analysis.reliability.shares import variance_shares
from elahpc.analysis.reliability.spread import summaries, variance_trends, variances
from elahpc.analysis.reliability.thresholds import Thresholds
from elahpc.analysis.results.opening import Results
from elahpc.files.write.output_folder import output_folder
from elahpc.report import reliability_figures as figures
from elahpc.report.drawing import LISTED, pages
from elahpc.report.exploration_sections import exploration_sections
from elahpc.report.page import Names, Note, Part, Picture, Section, Table, section, write_page
from elahpc.report.provenance import cautions, describe, listed, unfinished
from elahpc.report.sample_size_sections import SizeOptions, sample_size_sections

ANSWERS = [*QUESTIONS, "uncorrelated", "reliable", "selected", "resampling_fit"]


def write_report(
    results: Results,
    out: str | os.PathLike[str],
    thresholds: Thresholds,
    sizes: SizeOptions,
    drawn: bool = True,
) -> pd.DataFrame:
    """Write the page with its tables and figures into the folder `out`, and return the verdict."""
    with output_folder(out, "report") as folder:
        table = verdict(results, thresholds=thresholds)
        for caution in (*unfinished(results), *_bias_warning(table, thresholds)):
            warnings.warn(caution, stacklevel=2)
        sections = report_sections(results, table, thresholds, sizes)
        write_page(
            folder,
            "Which features can be trusted",
            describe(results),
            sections,
            drawn=drawn,
            progress=results.progress,
        )
    return table


def report_sections(
    results: Results, table: pd.DataFrame, limits: Thresholds, sizes: SizeOptions
) -> list[Section]:
    """`table` is the verdict."""
    return [
        section("Verdict", map(Note, cautions(results)), _answer(results, table, limits)),
        section("Effect sizes", _shares(results), _separation(results, limits)),
        section("Bias of the resamples", _shifts(results, limits)),
        section("Variance", _variances(results, limits), _trends(results)),
        section("Tests", _tests(results, sizes.alpha), _similar(results, sizes.alpha)),
        section("Correlation", _correlations(results, limits)),
        *sample_size_sections(results, sizes),
        *exploration_sections(results),
    ]


def _bias_warning(table: pd.DataFrame, limits: Thresholds) -> list[str]:
    shifts = table["shift"][~table["resampling_fit"].fillna(True)].sort_values(ascending=False)
    caution = (
        f"Resampling is biased for {listed(f'{name} ({shift:.2g})' for name, shift in shifts.items())}. In "
        "brackets is how many standard deviations the resamples lie from the sample's own value; the limit "
        f"is {limits.max_shift:g}. Their variances and tests therefore describe resamples, not fresh "
        "samples. Confirm them with the independent scheme."
    )
    return [caution] if len(shifts) else []


def _answer(results: Results, table: pd.DataFrame, limits: Thresholds) -> Iterator[Part]:
    selected = table[table["selected"]].sort_values("function_share", ascending=False, kind="stable")
    if selected.empty:
        yield Names("No feature is shown to be reliable by the rules below.", [])
    else:
        yield Names("Reliable and mutually uncorrelated, the most telling first:", list(selected.index))
    yield from map(Note, _bias_warning(table, limits))
    shown = table.sort_values(["selected", "reliable"], ascending=False, kind="stable")[
        [*ANSWERS, "misled_by"]
    ]
    yield Table(
        "verdict",
        "A dash marks a question that these results cannot answer. The last column is from Muñoz, Kirley and "
        "Smith-Miles (2021).",
        table,
        shown=shown.rename(columns=lambda name: name.replace("_", " ")),
        rows=len(table),
        folded=False,
    )
    yield Table(
        "rules", "The rules; each threshold is an option of the command.", _rules(limits), folded=False
    )
    measured = table.drop(columns=[*ANSWERS, "misled_by"])
    measured["definition"] = [results.definition(feature) for feature in table.index]
    yield Table("measurements", "The measurements behind each answer", measured, rows=len(table))


def _rules(limits: Thresholds) -> pd.DataFrame:
    rules = {
        "low variance": f"sampling noise has at most {limits.max_noise:g} of the variance, overall and on "
        f"typical problems (--max-noise), and volatility is at most {limits.max_volatility:g} "
        "(--max-volatility)",
        "differs between functions": f"the mean separation is at least {limits.min_separation:g} "
        "(--min-separation)",
        "stable across instances": f"instances have at most {limits.max_instance:g} of the variance "
        "(--max-instance)",
        "stable across sizes": f"sizes have at most {limits.max_size:g} of the variance (--max-size)",
        "uncorrelated": f"no correlation with another feature reaches {limits.max_correlation:g} "
        "(--max-correlation)",
        "reliable": "none of the first four is no, one of the first two is yes, and at least "
        f"{limits.min_finite:g} of the values are finite (--min-finite)",
        "selected": "it is reliable and uncorrelated with those selected before it, by falling share of "
        f"function; up to {limits.max_selected} (--max-selected)",
        "resampling fit": f"the resamples lie within {limits.max_shift:g} standard deviations of the "
        "sample's value at every D (--max-shift)",
    }
    return pd.DataFrame({"question": list(rules), "yes, if": list(rules.values())})


def _dots(results: Results, table: pd.DataFrame, *arguments: Any, **options: Any) -> list[partial]:
    return [
        partial(figures.dots, table, page, *arguments, **options) for page in pages(results.features, LISTED)
    ]


def _shares(results: Results) -> Iterator[Part]:
    shares = variance_shares(results)
    yield Picture(
        "variance_shares",
        "What each feature's variance is due to, averaged over D. What sampling noise adds to the first "
        "three is taken off them. A good feature is nearly all function. A source with only one level in "
        "these results has no share, and a constant feature has no bar. A few problems with extreme values "
        "can rule a bar; the separation below uses ranks.",
        [partial(figures.share_bars, shares, page) for page in pages(results.features, LISTED)],
    )
    yield Table("variance_shares", "Shares of variance at each D", shares)


def _separation(results: Results, limits: Thresholds) -> Iterator[Part]:
    table = separation(results)
    yield Picture(
        "separation",
        "The chance that one value of each of two functions, from any instance and replicate, lies in their "
        "usual order, averaged over pairs of functions: 0.5 is a coin toss, 1 is no overlap. What sampling "
        "noise adds is taken off. The line is the threshold.",
        _dots(results, table, "separation", "Separation (median over sizes)", [limits.min_separation]),
    )
    yield Table(
        "separation", "Separation at each D and size, and the percentage of pairs that reach 0.95", table
    )


def _shifts(results: Results, limits: Thresholds) -> Iterator[Part]:
    table = replicate_shifts(results)
    quantity = "Mean of the resamples minus the sample's value, in standard deviations of the resamples"
    yield Picture(
        "replicate_shifts",
        "How far resampling moves each feature (median over problems and sizes; beyond ±10 drawn at ±10). "
        "Outside the lines, the resamples measure something else than the sample does: repeated rows distort "
        "distances and densities, and a subsample is smaller.",
        _dots(
            results,
            table.assign(shift=table["shift"].clip(-10, 10)),
            "shift",
            quantity,
            [-limits.max_shift, limits.max_shift],
        ),
    )
    yield Table("replicate_shifts", "The shift at each D and size", table)


def _variances(results: Results, limits: Thresholds) -> Iterator[Part]:
    yield Table(
        "summaries", "Every sample's value, with the statistics of its replicates", summaries(results)
    )
    table = variances(results)
    if table["n"].nunique() > 1:
        yield Picture(
            "variances",
            "The variance over replicates against the sample size: the median over problems, in the band of "
            "the middle half. A straight fall by a factor of ten for ten times the points is the usual 1/n.",
            [
                partial(figures.curves_over_sizes, table, page, ["median", "q25", "q75"], "Variance")
                for page in pages(results.features, 24)
            ],
        )
    yield Picture(
        "volatility",
        "Volatility: the interquartile range of those variances over their median. To the right of the line, "
        "the noise differs so much between problems that one problem says nothing about another.",
        _dots(
            results, table, "volatility", "Volatility (median over sizes)", [limits.max_volatility], log=True
        ),
    )
    yield Table("variances", "Quartiles of the variance, and volatility, at each D and size", table)


def _trends(results: Results) -> Iterator[Part]:
    table = variance_trends(results)
    rising = table[table["rises"]].groupby(["feature", "dim"], sort=False)["function"].agg(listed)
    yield Table(
        "variance_trends",
        "The functions on which the variance rises with the sample size; the file has every slope",
        table,
        shown=rising.to_frame("functions"),
    )


def _tests(results: Results, alpha: float) -> Iterator[Part]:
    table = differences(results, alpha=alpha)
    yield (
        f"{table['tests'].sum():,} pairs of samples were tested: is the difference of their means larger "
        "than the noise of fresh samples explains? The tests are two-sided, with the Benjamini-Yekutieli "
        f"correction at {100 * alpha:g} % in each family. {table['undefined'].sum():,} more pairs lack "
        "finite values and are left out. A pair that does not differ beyond noise may still differ a little."
    )
    for source in results.sources:
        if not (source.scheme or source.is_table_of_runs):
            yield Note(
                f"The rows of {source.name} may be resamples, so here and in the effect sizes they count as "
                "those of one sample. If they are independent runs, head their column 'run', not 'replicate'."
            )
    replicates = results.inventory.groupby("dim")["finished"].max()
    if replicates.nunique() > 1:
        counts = listed(f"{count:,} at D = {dim}" for dim, count in replicates.items())
        yield Note(
            f"The replicates differ: {counts}. Tests on fewer reject less often, so compare dimensions with "
            f"--replicates {replicates.min()}."
        )
    for family in sorted({"functions", "instances", "sizes"} - set(table["family"])):
        yield Note(f"No tests between {family}: no two samples differ in that alone.")
    yield Picture(
        "beyond_noise",
        "The percentage of pairs of samples between which a feature differs beyond noise. An ideal feature "
        "has 100 between functions, and 0 between instances and between sizes.",
        _percentages(results, table, "percent_beyond_noise", "Pairs that differ (%)"),
    )
    percents = table[["feature", "dim", "family", "tests", "percent_rejected", "percent_beyond_noise"]]
    wide = _by_feature(results, table, "percent_beyond_noise")
    yield Table(
        "differences", "Percentage of pairs that differ beyond noise", percents, shown=wide, rows=len(wide)
    )
    yield Picture(
        "differences",
        "For comparison with Muñoz, Kirley and Smith-Miles (2021): the percentage that their tests reject. "
        f"{table['paired'].sum():,} are Wilcoxon signed-rank tests between replicates on the same rows, and "
        f"{table['unpaired'].sum():,} rank-sum tests between all others, such as two sizes. They take "
        "resamples for independent runs, and then find most functions to differ from themselves.",
        _percentages(results, table, "percent_rejected", "Tests rejected (%)"),
    )
    wide = _by_feature(results, table, "percent_rejected")
    yield Table("percent_rejected", "Percentage that the paper's tests reject", wide, rows=len(wide))
    counts = table.drop(columns=["percent_rejected", "percent_beyond_noise"])
    yield Table("test_counts", "The paper's tests of each kind", counts)


def _percentages(results: Results, table: pd.DataFrame, column: str, quantity: str) -> list[partial]:
    return [
        partial(figures.rejections, table, page, column, quantity) for page in pages(results.features, LISTED)
    ]


def _by_feature(results: Results, table: pd.DataFrame, column: str) -> pd.DataFrame:
    wide = table.assign(column=table["family"] + ", D = " + table["dim"].astype(str))
    return wide.pivot(index="feature", columns="column", values=column).reindex(results.features)


def _similar(results: Results, alpha: float) -> Iterator[Part]:
    pairs = similar_pairs(results, alpha=alpha)
    most = pairs["function"].value_counts().index[:LISTED]
    functions = [name for name in results.samples["function"].unique() if name in most]
    yield Picture(
        "similar_pairs",
        f"For each function (up to the {LISTED} with the most), the pairs of its instances or sizes in which "
        "under half of the features differ beyond noise. A function that is not listed has none: all its "
        "samples look different.",
        [partial(figures.similar_counts, pairs, functions)] if functions else [],
    )
    yield Table("similar_pairs", "The pairs in which under half of the features differ beyond noise", pairs)


def _correlations(results: Results, limits: Thresholds) -> Iterator[Part]:
    matrix = correlations(results)
    yield Picture(
        "correlations",
        f"Pearson's correlation between features, and with the dimension, over all samples. From "
        f"{limits.max_correlation:g} up in size, two features say much the same. Grey marks what does not "
        "vary.",
        [partial(figures.correlation_map, matrix)],
    )
    yield Table("correlations", "The matrix of correlations", matrix, shown=matrix.round(2), rows=len(matrix))
