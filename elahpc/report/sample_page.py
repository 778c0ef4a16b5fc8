"""The page of `elahpc features --report`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from elahpc.features.catalogue import FEATURES
from elahpc.features.requests import without_target
from elahpc.files.profile_batch import SampleResult
from elahpc.files.write.profiles import readable_table, rows_in_words, settings_in_words
from elahpc.profiling.answers.explanation import Explanation
from elahpc.profiling.nearest import INSTANCES, LISTED, Resemblance
from elahpc.profiling.preparation import Prepared
from elahpc.profiling.summary import Profile
from elahpc.report import constraint_figures
from elahpc.report import sample_figures as figures
from elahpc.report.answer_sections import answer_sections
from elahpc.report.constraint_figures import MOST_OBJECTIVES
from elahpc.report.drawing import LISTED as MOST_LINES
from elahpc.report.drawing import pages
from elahpc.report.page import Note, Part, Picture, Table, section, write_page

_MOST_VARIABLES = 48


def write_sample_page(
    folder: Path, result: SampleResult, profile: Profile, answers: Explanation | str
) -> None:
    """Instead of the `answers` there may be why there are none."""
    prepared = profile.prepared
    has_results = np.sum(~np.isnan(prepared.sample.y)) > 1
    of_the_reading = [text for text in result.record["warnings"] if text not in profile.cautions]
    said = of_the_reading + ([] if isinstance(answers, str) else answers.cautions)
    sections = [
        *answer_sections(answers, result.record["y"], said),
        section("Constraints", _constraints(result) if prepared.given.constraints else ()),
        section("The front", _front(prepared) if prepared.given.objectives and has_results else ()),
        section("Features", _features(result, profile, said)),
        section("The sample", _sample(result, prepared) if has_results else ()),
    ]
    if profile.table["standard_error"].notna().any():
        sections.append(section("How sure they are", _certainty(profile)))
    if result.resemblance:
        sections.append(section("Nearest benchmarks", _benchmarks(result.resemblance)))
    write_page(folder, f"The landscape of {result.name}", rows_in_words(result.record), sections)


def _features(result: SampleResult, profile: Profile, said: list[str]) -> Iterator[Part]:
    table = profile.table
    yield " ".join([*result.record["remarks"], settings_in_words(result.record, profile.prepared.treatment)])
    yield from (Note(text) for text in result.record["warnings"] if text not in said)
    shown = readable_table(table.reset_index(), len(profile.halves) > 0)
    yield Table("features", "The features of this sample.", table, shown, len(table), folded=False)
    if built_in := [name for name in dict.fromkeys(map(without_target, table.index)) if name in FEATURES]:
        meanings = pd.DataFrame(
            {"feature": built_in, "definition": [FEATURES[name].definition for name in built_in]}
        )
        yield Table("definitions", "What each feature measures", meanings, rows=len(meanings))


def _constraints(result: SampleResult) -> Iterator[Part]:
    shares = pd.DataFrame(result.record["feasible"])
    shown = shares.drop(shares.index[MOST_LINES - 1 : -1])
    yield Picture(
        "feasible",
        "The share of rows that meet each constraint, the tightest first. It is the share of the box only if "
        "the rows are spread over it.",
        [partial(constraint_figures.feasible_bars, shown)],
    )
    yield Table("feasible", "The shares, with Wilson's intervals", shares)


def _front(prepared: Prepared) -> Iterator[Part]:
    given, (undominated, best) = prepared.given, constraint_figures.fronts(prepared)
    among = "feasible rows" if given.constraints else "rows"
    pairs = f" Each panel has two of the first {min(len(given.objectives), MOST_OBJECTIVES)} objectives."
    yield Picture(
        "front",
        f"The front has {len(best):,} of the {len(given.x):,} rows: the {among} that no other of them beats "
        f"in one objective without losing in another.{pairs * (len(given.objectives) > 2)}",
        [partial(constraint_figures.front, prepared, undominated, best)],
    )
    best = best[np.argsort(given.results[best, 0], kind="stable")]
    table = pd.concat(
        [given.take(best).table(), pd.DataFrame(given.results[best], columns=given.objectives)], axis=1
    )
    yield Table(
        "front", "The rows of the front", table.set_axis(pd.Index(prepared.positions[best] + 1, name="row"))
    )


def _sample(result: SampleResult, prepared: Prepared) -> Iterator[Part]:
    given = prepared.given
    variables = range(min(len(given.names), _MOST_VARIABLES))
    which = "each variable" if len(variables) == len(given.names) else f"the first {len(variables)}"
    for column, name in enumerate(given.objectives[:MOST_OBJECTIVES] or [result.record["y"]]):
        yield Picture(
            f"objective{column + 1}" if given.objectives else "variables",
            f"{name} against {which}. A trend or a bowl shows in the R² of the linear and quadratic models.",
            [
                partial(figures.against_variables, prepared, name, column, some)
                for some in pages(variables, 12)
            ],
        )
    if not given.objectives:
        yield Picture(
            "best_row",
            "Left: if rows get steadily worse away from the best one, the landscape is one funnel and fdc is "
            "high. Right: the results from best to worst, whose shape gives skewness, kurtosis and entropy."
            + " Both ignore the constraints, as those features do."
            * bool(given.constraints),
            [partial(figures.around_the_best, prepared, result.record["y"])],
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
            partial(figures.forecasts, table.iloc[some], len(profile.prepared.given.x))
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
