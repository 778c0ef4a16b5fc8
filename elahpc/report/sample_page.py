"""The page of `elahpc features --report`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from elahpc.features.catalogue import FEATURES
from elahpc.files.profile_batch import SampleResult
from elahpc.files.write.profiles import readable_table, rows_in_words, settings_in_words
from elahpc.profiling.nearest import INSTANCES, LISTED, Resemblance
from elahpc.profiling.summary import Profile
from elahpc.report import sample_figures as figures
from elahpc.report.drawing import LISTED as MOST_LINES
from elahpc.report.drawing import pages
from elahpc.report.page import Note, Part, Picture, Table, section, write_page

_MOST_VARIABLES = 48


def write_sample_page(folder: Path, result: SampleResult, profile: Profile) -> None:
    sections = [
        section("Features", _features(result, profile)),
        section("The sample", _sample(result, profile)),
    ]
    if profile.table["standard_error"].notna().any():
        sections.append(section("How sure they are", _certainty(profile)))
    if result.resemblance:
        sections.append(section("Nearest benchmarks", _benchmarks(result.resemblance)))
    write_page(folder, f"The landscape of {result.name}", rows_in_words(result.record), sections)


def _features(result: SampleResult, profile: Profile) -> Iterator[Part]:
    table = profile.table
    yield " ".join([*result.record["remarks"], settings_in_words(result.record, profile.prepared.treatment)])
    yield from map(Note, result.record["warnings"])
    shown = readable_table(table.reset_index(), len(profile.halves) > 0)
    yield Table("features", "The features of this sample.", table, shown, len(table), folded=False)
    if built_in := [name for name in table.index if name in FEATURES]:
        meanings = table.loc[built_in, []].assign(definition=[FEATURES[name].definition for name in built_in])
        yield Table("definitions", "What each feature measures", meanings, rows=len(meanings))


def _sample(result: SampleResult, profile: Profile) -> Iterator[Part]:
    prepared, y_name = profile.prepared, result.record["y"]
    variables = range(min(len(prepared.variables), _MOST_VARIABLES))
    which = "each variable" if len(variables) == len(prepared.variables) else f"the first {len(variables)}"
    yield Picture(
        "variables",
        f"{y_name} against {which}. A trend or a bowl shows in the R² of the linear and quadratic models.",
        [partial(figures.against_variables, prepared, y_name, some) for some in pages(variables, 12)],
    )
    yield Picture(
        "best_row",
        "Left: if rows get steadily worse away from the best one, the landscape is one funnel and fdc is "
        "high. Right: the results from best to worst, whose shape gives skewness, kurtosis and entropy.",
        [partial(figures.around_the_best, prepared, y_name)],
    )


def _certainty(profile: Profile) -> Iterator[Part]:
    table, known = profile.table, np.flatnonzero(profile.table["standard_error"].notna()).tolist()
    yield Picture(
        "error_bars",
        f"Each value with the interval for its mean over samples of this size, under its values on "
        f"{len(profile.halves):,} halves of the rows. If those lie to one side, it moves with the size.",
        [partial(figures.intervals, table.iloc[some], profile.halves[:, some]) for some in pages(known, 24)],
    )
    yield Picture(
        "rows_needed",
        "Roughly the rows at which each feature settles: its standard error is then a tenth of its spread "
        "between the BBOB functions or, for a feature with units, a tenth of its value.",
        [
            partial(figures.forecasts, table.iloc[some], len(profile.prepared.y))
            for some in pages(known, MOST_LINES)
        ],
    )


def _benchmarks(near: Resemblance) -> Iterator[Part]:
    yield near.verdict
    if len(near.table):
        yield Picture(
            "nearest",
            f"{INSTANCES} instances of each BBOB function were evaluated on this sample's own points, and "
            "compared with it on features that no unit changes.",
            [partial(figures.benchmark_distances, near)],
        )
        yield Table("nearest", "The distances", near.table, rows=LISTED)
