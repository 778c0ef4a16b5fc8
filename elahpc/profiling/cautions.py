"""What in a sample can mislead: what it does to the result, and the option that deals with it."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from operator import attrgetter

import numpy as np

from elahpc.features.catalogue import FAMILY_OF
from elahpc.features.family import Feature
from elahpc.features.user_input.arrays import rounding_warning
from elahpc.features.user_input.input_warnings import Caution, input_warnings
from elahpc.problems.variables import Variable
from elahpc.profiling.crowding import CROWDED, crowded_share, tied_share
from elahpc.profiling.odd_results import failure_code, penalty
from elahpc.profiling.preparation import Prepared
from elahpc.sampling.evenness import looks_logarithmic

Spelling = Callable[[str, object], str]
"""How the user would write an option with a value."""

_SCALE_GAP = 30
_FEW_ROWS_PER_VARIABLE = 25
_MANY_FAILED = 0.1
_MANY_TIES = 0.2
_DEPENDENT = 1e-3  # the variance of a combination of standardised variables


def as_keyword(option: str, value: object) -> str:
    if option == "log":
        return f"variables={ ({value: {option: True}}) }"
    return f"{option}={value!r}"


def warn_of(prepared: Prepared, cautions: Iterable[str], lead: str = "") -> None:
    """For a public function, whose caller the warnings name."""
    if failed := prepared.left_out.get("failed"):
        cautions = [f"rows left out because X or y is not finite: {failed:,}", *cautions]
    for text in cautions:
        warnings.warn(lead + text, stacklevel=3)


def sample_cautions(
    prepared: Prepared, features: Sequence[Feature], spell: Spelling, in_doubt: bool
) -> list[Caution]:
    """`in_doubt` says that some of the variables may be results."""
    dependent = list(_dependence(prepared))
    crowding = partial(_trace, has_other_cause=in_doubt or bool(dependent))
    checks = (_failures, _rounding, _penalties, _repeats, crowding, _scales, _odd_variables, _log_scales)
    found = [
        caution for check in (*checks, _few_rows, _ties, _feasibility) for caution in check(prepared, spell)
    ]
    found += dependent
    found += input_warnings(prepared.given, prepared.dropped)
    return [
        caution for caution in found if not caution.voids_error_bars or any(map(caution.concerns, features))
    ]


def run_cautions(prepared: Prepared, spell: Spelling) -> list[Caution]:
    """Those that hold for windows of a trace too, which is expected to crowd and to converge."""
    found = [
        caution for check in (_failures, _rounding, _penalties, _scales) for caution in check(prepared, spell)
    ]
    return [*found, *input_warnings(prepared.given, prepared.dropped)]


def model_cautions(prepared: Prepared, spell: Spelling) -> list[str]:
    """Those that hold for models of the sample, which mind neither units nor repeated points."""
    checks = (_failures, _rounding, _penalties, _log_scales)
    return [caution.text for check in checks for caution in check(prepared, spell)]


def _failures(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    given = len(prepared.given.x) + sum(prepared.left_out.values())
    if (failed := prepared.left_out.get("failed", 0)) > _MANY_FAILED * given:
        yield Caution(
            f"{failed:,} of {given:,} rows have no result. If runs fail in one region, only the rest of "
            "the box is described.",
            "many rows have no result",
        )


def _rounding(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    for name, column in (
        *zip(prepared.given.names, prepared.given.x.T, strict=True),
        *prepared.finite_results().items(),
    ):
        if text := rounding_warning(name, column):
            yield Caution(text, "the numbers are coarsely rounded")


def _penalties(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    for (name, y), sign in product(prepared.finite_results().items(), (1, -1)):
        if (edge := penalty(sign * y)) is not None:
            yield Caution(
                f"{name} is {sign * edge:g} or beyond in {_rows(np.sum(sign * y >= edge))}, far from all "
                "other values, like a penalty. Such rows alone then decide all that rests on the size of y, "
                f"as models, moments, entropy and fdc do. {spell('penalty', sign * edge)} leaves them out.",
                "dominated by rows that look like a penalty",
                attrgetter("uses_size_of_y"),
            )
        elif (edge := failure_code(sign * y)) is not None:
            yield Caution(
                f"{name} is exactly {sign * edge + 0.0:g} in {_rows(np.sum(sign * y == edge))}, apart from "
                "all other values, like a code for a failed run. They count as the "
                f"{'highest' if sign > 0 else 'lowest'} results. If they failed, "
                f"{spell('penalty', sign * edge + 0.0)} leaves them out.",
                "many rows have what looks like a code for failure",
            )


def _repeats(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    if repeats := len(prepared.given.x) - len(np.unique(prepared.given.points_as_run(), axis=0)):
        yield Caution(
            f"An earlier point is repeated in {_rows(repeats)}. Distances of 0 bias dispersion, nbc, entropy "
            f"and ξ, and error bars come out too narrow. {spell('merge_repeats', True)} keeps each point "
            "once, with its mean y.",
            "points are repeated",
        )


def _trace(prepared: Prepared, spell: Spelling, has_other_cause: bool) -> Iterator[Caution]:
    share = crowded_share(prepared.unit if prepared.given.variables else prepared.given.x)
    if share >= CROWDED and has_other_cause:
        yield Caution(
            "The rows fill little of the box of these variables, as when some depend on others or an "
            "optimiser chose them. The error bars do not hold. Settle which the variables are first.",
            "the rows fill little of the box, so error bars do not hold",
            voids_error_bars=True,
        )
    elif share >= CROWDED:
        yield Caution(
            f"The rows are clustered, like an optimiser's trace: {share:.0%} lie as close to another as 5% "
            "of random rows would. The features then describe where it searched, not the whole box, and the "
            f"error bars do not hold. {spell('thin', True)} keeps a subset that is spread out.",
            "describes an optimiser's trace, on which error bars do not hold",
            voids_error_bars=True,
        )


def _scales(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    widths, names = np.ptp(prepared.sample.x, axis=0), prepared.given.names
    narrow, wide = np.argmin(np.where(widths > 0, widths, np.inf)), np.argmax(widths)
    if not prepared.is_scaled and widths[wide] > _SCALE_GAP * widths[narrow]:
        yield Caution(
            f"The variables differ in scale by orders of magnitude: {names[wide]} spans "
            f"{widths[wide]:.3g} and {names[narrow]} {widths[narrow]:.3g}. The widest dominate "
            "distances (fdc, dispersion, ic, nbc), and slopes and cn compare unlike units. "
            f"{spell('scale_x', 'minmax')} maps each to [0, 1].",
            "the variables differ in scale",
            attrgetter("mixes_units"),
        )


def _odd_variables(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    given = prepared.given
    for name, column, (low, high) in zip(given.names, given.x.T, prepared.bounds, strict=True):
        if not np.ptp(column):
            yield Caution(
                f"{name} is constant, which makes the models singular. Leave it out.",
                "a variable is constant",
            )
        elif max(low - column.min(), column.max() - high) > 1e-6 * (high - low):
            yield Caution(
                f"{name} runs from {column.min():g} to {column.max():g}, outside its bounds. Dispersion and "
                "the scaling of X rest on the bounds, so check them.",
                "X lies outside its bounds",
                attrgetter("mixes_units"),
            )


def _log_scales(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    given = prepared.given
    declared = given.variables or [Variable()] * len(given.names)
    for name, variable, column, active in zip(given.names, declared, given.x.T, given.active.T, strict=True):
        if not variable.log and looks_logarithmic(column[active]):
            yield Caution(
                f"{name} seems drawn on a log scale, so most rows lie at the low end of its range. It is "
                f"taken on a linear scale; give {spell('log', name)} if it is searched that way.",
                "a variable seems to be on a log scale",
            )


def _few_rows(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    rows, dim = prepared.given.x.shape
    if rows < _FEW_ROWS_PER_VARIABLE * dim:
        yield Caution(
            f"{rows:,} rows are few: {rows / dim:.3g} for each variable. Error bars and forecasts were "
            "checked from 50 for each variable up, so take these as rough.",
            "few rows",
        )


def _dependence(prepared: Prepared) -> Iterator[Caution]:
    """Exactly dependent variables make the slopes NaN, but rounded ones do not."""
    varying = np.flatnonzero(np.ptp(prepared.unit, axis=0))
    if len(varying) < 2 or len(prepared.unit) < 2 * len(varying) + 10:
        return
    sizes, directions = np.linalg.eigh(np.corrcoef(prepared.unit[:, varying], rowvar=False))
    if sizes[0] < _DEPENDENT:
        weights = np.abs(directions[:, 0])
        names = [prepared.given.names[column] for column in varying[weights > 0.1 * weights.max()]]
        yield Caution(
            f"{', '.join(names):.200} all but determine one another, as the parts of a mixture do. Their "
            "slopes and cn then come from rounding, or have no value. Leave one of them out.",
            "not determined, as the variables depend on one another",
            attrgetter("from_coefficients"),
            voids_error_bars=True,
        )


def _ties(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    mixed = prepared.sample.mixed
    if (mixed is None or mixed.has_real) and (share := tied_share(prepared.sample.x)) > _MANY_TIES:
        yield Caution(
            f"The rows lie on a grid: {share:.0%} have ties for their nearest row, and the earlier one "
            "counts. nbc, ic and other features of neighbours then depend on the order of the rows, by more "
            "than their error bars. Declare every variable as an integer or by its ordered choices, and the "
            "rows are put in a random order that the given one does not change.",
            "depends on the order of the rows, as distances tie",
            attrgetter("follows_neighbours"),
            voids_error_bars=True,
        )


def _feasibility(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    constraints, rows = prepared.given.constraints, len(prepared.given.x)
    if constraints is None or 0 < (share := constraints.feasible().mean()) < 1:
        return
    part = f"under {min(1, 3 / rows):.2%} of the box"
    yield Caution(
        f"Every row is feasible, so {part} is not."
        if share
        else f"No row is feasible, so {part} is. Features of the violation, such as "
        f"{spell('features', 'munoz2021@violation')}, show how hard it is to get there.",
        f"{'every' if share else 'no'} row is feasible",
        lambda feature: feature.name in FAMILY_OF and "constraints" in FAMILY_OF[feature.name].needs,
        voids_error_bars=True,
    )


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"
