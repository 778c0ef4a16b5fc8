"""The page of `elahpc suite`: the chosen suite, how good it is, and how it was found."""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from elahpc.analysis.results.opening import Lacking, Results
from elahpc.analysis.suite import measures as rules
from elahpc.analysis.suite.choice import select_suite
from elahpc.analysis.suite.coverage import FIRST_BBOB, ISOLATED, RANDOM_SUITES
from elahpc.analysis.suite.representatives import OWN
from elahpc.files.write.output_folder import output_folder
from elahpc.files.write.suite import write_suite_files
from elahpc.report import suite_figures as figures
from elahpc.report.drawing import heat_map, pages
from elahpc.report.page import Names, Note, Part, Picture, Table, section, write_page
from elahpc.report.provenance import cautions, counted, describe, listed, unfinished
from elahpc.report.sample_size_sections import SizeOptions, sample_size_sections
from elahpc.report.suite_figures import Tables

_CHOSEN = "chosen suite"
_FEW_PROBLEMS = 50


def write_suite(
    results: Results, out: str | os.PathLike[str], sizes: SizeOptions, drawn: bool = True, **options: Any
) -> pd.DataFrame:
    """Run `select_suite` with `options`; write its study files and page into `out`; return the suite."""
    with output_folder(out, "suite") as folder:
        for caution in unfinished(results):
            warnings.warn(caution, stacklevel=2)
        choice = select_suite(results, **options)
        if results.are_stores:
            write_suite_files(folder, results, choice)
        sections = [
            section("The suite", map(Note, cautions(results)), _answer(choice, results.are_stores)),
            section("Your own problems", _own(choice)),
            section("Coverage", _coverage(choice), _spreads(choice)),
            section("Stability", _stability(choice)),
            section("Measures", _measures(choice)),
            section("The map", _map(choice), _clusters(choice)),
            *sample_size_sections(results, sizes),
        ]
        write_page(
            folder, "A benchmark suite", describe(results), sections, drawn=drawn, progress=results.progress
        )
    return choice["suite"]


def _answer(choice: Tables, runnable: bool) -> Iterator[Part]:
    settings, suite = choice["settings"].iloc[0], choice["suite"]
    instanced = set(choice["problems"].query("instance > 1")["function"])
    for role, rows in suite.groupby("role"):
        names = [
            f"{name} #{number}" if name in instanced else name
            for name, number in rows[["function", "instance"]].to_numpy()
        ]
        lead = (
            "A disjoint test suite"
            if role == "test_suite"
            else f"{len(rows)} of {settings['problems']:,} problems"
        )
        study = f" (the study file {role}.toml)" if runnable else ""
        yield Names(f"{lead}, one for each kind of landscape{study}:", names)
    if not runnable:
        yield Note(
            "There is no study file, since a table of features does not say how to compute its problems."
        )
    yield (
        f"Chosen at D = {settings['dim']} and {settings['n']:,} points per dimension, from "
        f"{settings['vectors']:,} vectors of {counted(settings['measures'], 'measure')}, on a "
        f"{settings['width']} × {settings['height']} {settings['topology']} map trained for "
        f"{settings['passes']:,} passes and cut into {settings['clusters']} clusters. # marks an instance."
    )
    if empty := settings["clusters"] - (suite["role"] == "suite").sum():
        yield f"Clusters that give no problem, since no unused problem has a run in them: {empty}."
    if len(choice["left_out"]):
        yield Note(
            f"{counted(len(choice['left_out']), 'problem')} had no results at this D and size and took no "
            "part. To compare a problem with the benchmarks, run them at its dimension."
        )
        yield Table("left_out", "The problems that took no part", choice["left_out"])
    yield Table(
        "suite",
        "Each problem stands for cluster_size problems; share_of_seeds says how often the maps chose it.",
        suite,
        rows=len(suite),
        folded=False,
    )
    yield Table("settings", "The settings", choice["settings"])


def _own(choice: Tables) -> Iterator[Part]:
    table = choice["resemblances"]
    if not (choice["problems"]["suite"] == OWN).any():
        raise Lacking(
            "None of the problems is a user's own; add them to the study, or pass their store as well"
        )
    if table.empty:
        raise Lacking(
            "Finding the benchmarks that resemble your problems needs at least two benchmark functions"
        )
    nearest = table.drop_duplicates(["function", "instance"]).groupby("function", sort=False)
    for function, rows in list(nearest)[:20]:
        alike = rows["benchmark"][rows["resembles"]].value_counts().index[:3]
        yield (
            f"{function} resembles {listed(alike)}." if len(alike) else f"No benchmark resembles {function}."
        )
    yield Table(
        "resemblances",
        "The nearest benchmarks. The percentile places the distance among those from each benchmark to its "
        f"nearest other function; up to {ISOLATED} counts as a resemblance. Measures that depend on units "
        "count too.",
        table,
        folded=False,
    )


def _coverage(choice: Tables) -> Iterator[Part]:
    table = choice["coverage"]
    yield Picture(
        "coverage",
        "How far the problems lie from their nearest member of each suite (size in brackets), on average and "
        "at worst; lower is better. The distance is the root mean square difference of the scaled measures, "
        "so the map plays no part. On average, the chosen suite beats "
        f"{table.at[_CHOSEN, 'percent_of_random_beaten']:g} % of {RANDOM_SUITES} random suites of its "
        "size.",
        [partial(figures.coverage, table)],
    )
    if "lang2021_suite" not in table.index:
        yield Note(
            "The 24 functions of Lang and Engelbrecht (2021) are not compared: some are not in these results."
        )
    yield Table("coverage", "Coverage of each suite", table)


def _spreads(choice: Tables) -> Iterator[Part]:
    table, measures = choice["spreads"], list(choice["codebook"].columns)
    deviations = table.pivot(index="feature", columns="suite", values="standard_deviation")
    suites = [name for name in (_CHOSEN, FIRST_BBOB) if name in deviations]
    caption = (
        "Each measure over the runs of the chosen suite: a longer box and line span more kinds of landscape. "
    )
    if FIRST_BBOB in suites:
        wider = (deviations[_CHOSEN] > deviations[FIRST_BBOB]).sum()
        caption += (
            f"Its standard deviation exceeds that of the first BBOB instances on {wider} of {len(measures)}."
        )
    else:
        caption += "These results have no first BBOB instances to set beside it."
    yield Picture(
        "spreads", caption, [partial(figures.spreads, table, suites, page) for page in pages(measures, 36)]
    )
    yield Table("spreads", "The spread of each measure in each suite", table)


def _stability(choice: Tables) -> Iterator[Part]:
    table = choice["stability"]
    if len(table) < 2:
        raise Lacking("Stability needs maps from at least two seeds (--seeds)")
    others = table.iloc[1:]
    yield Table(
        "stability",
        "Maps from other seeds, cut into as many clusters, choose "
        f"{100 * others['share_in_common'].mean():.0f} % of the same problems, and group all problems with "
        f"an adjusted Rand index of {others['adjusted_rand'].mean():.2f} (1 is the same grouping, 0 is "
        "chance). best_clusters is each map's own number of clusters. Where mean_distance agrees, the "
        "different suites cover equally well.",
        table,
        folded=False,
    )


def _measures(choice: Tables) -> Iterator[Part]:
    table, limit = choice["measures"], choice["settings"].at[0, "max_mic"]
    fates = listed(
        f"{count} {reason}" for reason, count in table["dropped"][~table["kept"]].value_counts().items()
    )
    yield (
        f"{table['kept'].sum()} of {len(table)} features are kept. Dropped: {fates or 'none'}. A measure is "
        f"dropped if over {rules.MAX_MISSING:.0%} of its values are NaN; and as inexpressive if it has one "
        f"value on over {rules.MAX_COMMON:.0%} of the problems, or under {rules.MIN_BETWEEN:.0%} of its "
        f"variance lies between them. In the others, {table['nan'][table['kept']].sum():,} NaN took the "
        f"median of their problem, or else of all problems, and {table['infinite'][table['kept']].sum():,} "
        "infinite values took the finite extreme. Measures are scaled to [0, 1] by minimum and maximum, or "
        f"by rank if their range is over {rules.EXTREME} times that of their middle 90%: "
        f"{listed(table.index[table['kept'] & (table['scaling'] == 'ranks')]) or 'none'}."
    )
    if choice["settings"].at[0, "problems"] < _FEW_PROBLEMS:
        yield Note(
            f"With under {_FEW_PROBLEMS} problems, MIC is high by chance, and may join unrelated measures."
        )
    yield Table(
        "measures", "What was found in each feature, and what was done with it", table, rows=len(table)
    )
    yield Picture(
        "mic",
        "The maximal information coefficient (MIC) between the problems' medians of the expressive measures. "
        "At 1, one measure is a function of the other.",
        [partial(heat_map, choice["mic"], "MIC", "Blues", (0, 1))],
    )
    yield Table("mic", "The matrix of MIC", choice["mic"], shown=choice["mic"].round(2), rows=len(table))
    groups = list(table["group"][table["dropped"] == "redundant"].unique())
    if not groups:
        raise Lacking(f"The graph of measures is empty, since no MIC is over {limit:g}")
    yield Picture(
        "mic_graph",
        f"An arc joins two measures with a MIC over {limit:g}. Each connected group keeps the measure with "
        "the smallest point of robustness; ties go to the one with most of its variance between problems.",
        [partial(figures.mic_graph, choice, groups)],
    )


def _map(choice: Tables) -> Iterator[Part]:
    yield Picture(
        "u_matrix",
        "The U-matrix. Near units stand for like landscapes; bright ridges are gaps between kinds.",
        [partial(figures.u_matrix, choice)],
    )
    yield Picture(
        "component_planes",
        "Each measure across the same map, over its own range. Where a plane is bright, the landscapes score "
        "high on that measure.",
        [
            partial(figures.component_planes, choice, page)
            for page in pages(list(choice["codebook"].columns), 35)
        ],
    )
    yield Table("units", "The units of the map", choice["units"], rows=10)
    yield Table("codebook", "The vector of each unit", choice["codebook"], rows=10)
    yield Table("medians", "Each problem's median of each scaled measure", choice["medians"], rows=10)


def _clusters(choice: Tables) -> Iterator[Part]:
    problems, counts = choice["problems"], choice["cluster_coverage"]
    yield Picture(
        "clusters",
        "Ward's clusters of the units, numbered, with each problem at the unit nearest to its median. "
        f"{(problems['clusters_reached'] == 1).sum():,} of {len(problems):,} problems have all their runs in "
        "one cluster.",
        [partial(figures.clusters, choice)],
    )
    yield Table("problems", "The cluster of each problem", problems, rows=400)
    yield Picture(
        "davies_bouldin",
        "The Davies-Bouldin index of each cut; the lowest is best. If the curves disagree or are flat, the "
        "number of clusters is a matter of choice, and --size makes it.",
        [partial(figures.davies_bouldin, choice)],
    )
    yield Table("davies_bouldin", "The index for each seed and number of clusters", choice["davies_bouldin"])
    named = counts.where(counts > 0).rename(index=lambda suite: f"{suite} ({(counts.loc[suite] > 0).sum()})")
    yield Picture(
        "cluster_coverage",
        "How many problems of each suite lie in each cluster; in brackets, how many clusters the suite "
        "covers. Grey marks a kind of landscape that the suite lacks.",
        [partial(heat_map, named, "Problems", "Blues", (0, counts.to_numpy().max()), 0, "Cluster")],
    )
    yield Table("cluster_coverage", "Problems by suite and cluster", counts)
