"""The opening of a sample's page: the answers, which variables matter, and how y changes with those."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from elahpc.features.user_input.user_sample import maximized
from elahpc.files.write.answers import readable_shares
from elahpc.profiling.answers.advice import LEAD
from elahpc.profiling.answers.explanation import Explanation
from elahpc.profiling.answers.sensitivity import curves, mattering, shares_in_words
from elahpc.report.constraint_figures import MOST_OBJECTIVES
from elahpc.report.drawing import BLUE, SKY, label, legend, listing, panels
from elahpc.report.page import Bullets, Note, Part, Picture, Section, Table, section
from elahpc.report.sample_figures import mark_variable

_MEANINGS = {
    "rugged": "Much of y varies below the spacing of the rows.",
    "separable": "y, or an increasing function of it, is nearly a sum of terms of one variable each.",
    "multimodal": "There are several distinct basins at the scale that the sample resolves.",
    "ill_conditioned": "On the unit box the curvature differs a hundredfold or more between directions.",
    "plateaus": "A real share of the box is flat.",
    "best_at_bound": "y still improves at a bound.",
    "constraint_binds": "y would be better without one of the constraints.",
    "objectives_conflict": "No point is best in all objectives.",
}
_MOST_BARS, _MOST_CURVES = 30, 12
_ALONG, _SINGLE_LINES = 150, 12


def answer_sections(found: Explanation | str, result: str, warnings: list[str]) -> list[Section]:
    """Instead of the answers there may be why there are none. `result` is the name of y."""
    if isinstance(found, str):
        return [section("Answers", map(Note, [*warnings, f"Not shown: {found}."]))]
    answers: list[Part] = [Table("answers", "", found.answers, rows=len(found.answers), folded=False)]
    asked = list(dict.fromkeys(question.partition("@")[0] for question in found.answers.index))
    meanings = pd.DataFrame({"question": asked, "yes means": [_MEANINGS[question] for question in asked]})
    answers.append(Table("questions", "What each question means", meanings))
    answers += [Bullets(f"{LEAD}:", found.advice)] if found.advice else []
    variables = (
        _variables(found, number, result) for number in range(min(len(found.shares), MOST_OBJECTIVES))
    )
    return [section("Answers", map(Note, warnings), answers), section("Which variables matter", *variables)]


def _variables(found: Explanation, number: int, result: str) -> Iterator[Part]:
    name, shares = list(found.shares.items())[number]
    ending, lead = "", ""
    if found.prepared.given.objectives:
        result, ending, lead = name, str(number + 1), f"For {name}: "
    yield lead + shares_in_words(shares)
    if not len(shown := readable_shares(shares)):
        return
    yield Picture(
        f"importance{ending}",
        f"Each variable's share of the variance of {result}, by a model that was checked on unseen rows.",
        [partial(_bars, shares.loc[shown["variable"][:_MOST_BARS]])],
    )
    if names := mattering(shares)[:_MOST_CURVES]:
        yield Picture(
            f"curves{ending}",
            f"The model's {result} along each variable that matters. Grey lines that are not parallel show "
            "that it interacts with others.",
            [partial(_curves, found, number, result, names)],
        )
    yield Table(f"importance{ending}", "The shares", shares, shown, len(shown))


def _bars(shares: pd.DataFrame) -> Figure:
    figure, (axis,) = listing(list(shares.index))
    places = np.arange(len(shares))
    axis.barh(places, shares["main"], 0.6, color=BLUE, label="alone")
    axis.barh(places, shares["total"] - shares["main"], 0.6, shares["main"], color=SKY, label="with others")
    axis.hlines(places, shares["low"], shares["high"], color="black", label="interval of the total")
    axis.set(xlim=(0, None), xlabel="share of the variance")
    axis.locator_params(axis="x", steps=[1, 2, 5, 10])
    axis.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(figure)
    return figure


def _curves(found: Explanation, number: int, result: str, names: list[str]) -> Figure:
    given, landscape = found.prepared.given, found.landscapes[list(found.shares)[number]]
    points = landscape.points
    sign = -1 if maximized(found.prepared.treatment.maximize, given.objectives)[number] else 1
    figure, axes = panels(
        len(names), len(names) if len(names) <= 5 else 3 if len(names) in (6, 9) else 4, 1.7, sharey=True
    )
    for axis, name in zip(axes, names, strict=True):
        variable = points.variables[column := points.names.index(name)]
        active = np.flatnonzero(given.active[found.rows, points.columns[column]])
        values, first = np.unique(given.x[found.rows[active], points.columns[column]], return_index=True)
        some = np.unique(np.linspace(0, len(values) - 1, _ALONG).astype(int))
        lines = sign * curves(landscape, column, points.x[points.of_row[active[first[some]]], column])
        single = axis.plot(values[some], lines[:_SINGLE_LINES].T, color="#cfcfcf", linewidth=0.6)
        single[0].set_label("at single settings of the others")
        looks = "o" if variable.is_categorical else "-" if points.levels[column] is None else "o-"
        axis.plot(
            values[some], lines.mean(axis=0), looks, color=BLUE, linewidth=1.6, label="mean over the others"
        )
        axis.set_xlabel(label(name, 24))
        mark_variable(axis, variable)
    figure.supylabel(label(result))
    legend(figure)
    return figure
