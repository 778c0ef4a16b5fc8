"""What in a sample can mislead: what it does to the result, and the option that deals with it."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from elahpc.features.family import Feature
from elahpc.features.inputs import rounding_warning
from elahpc.profiling.crowding import CROWDED, crowded_share
from elahpc.profiling.preparation import Prepared
from elahpc.sampling.evenness import looks_logarithmic

Spelling = Callable[[str, object], str]
"""How the user would write an option with a value."""

_SCALE_GAP = 30
_FEW_ROWS_PER_VARIABLE = 25
_MANY_FAILED = 0.1
_PENALTY_GAP = 1e4
_REPEATED_PENALTY_GAP = 10


class Caution(NamedTuple):
    text: str
    note: str
    """Its short form, for the row of each feature that it concerns."""
    concerns: Callable[[Feature], bool] = lambda feature: True
    voids_error_bars: bool = False


def as_keyword(option: str, value: object) -> str:
    return f"{option}={value!r}"


def sample_cautions(prepared: Prepared, spell: Spelling) -> list[Caution]:
    checks = (_failures, _rounding, _penalties, _repeats, _trace, _scales, _odd_variables, _few_rows)
    return [caution for check in checks for caution in check(prepared, spell)]


def _failures(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    given = len(prepared.y) + sum(prepared.left_out.values())
    if (failed := prepared.left_out.get("failed", 0)) > _MANY_FAILED * given:
        yield Caution(
            f"{failed:,} of {given:,} rows have no result. If runs fail in one region, the features describe "
            "only the rest of the box.",
            "many rows have no result",
        )


def _rounding(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    for name, column in (*zip(prepared.variables, prepared.x.T, strict=True), ("y", prepared.y)):
        if text := rounding_warning(name, column):
            yield Caution(text, "the numbers are coarsely rounded")


def _penalty(y: np.ndarray) -> float | None:
    """The lowest of the top values, if a wide gap separates them from the rest."""
    levels, counts = np.unique(y / 2, return_counts=True)  # halved, so that no difference overflows
    below = np.cumsum(counts)[:-1]
    with np.errstate(all="ignore"):
        gaps = np.diff(levels) / (levels[:-1] - levels[0])
    wide = gaps > _PENALTY_GAP
    if len(gaps) and (counts[-1] > 1 or f"{abs(2 * levels[-1]):.0f}".strip("9") in ("", "1")):
        wide[-1] |= gaps[-1] > _REPEATED_PENALTY_GAP
    wide &= (np.arange(len(gaps)) >= 4) & (below >= np.where(below + counts[1:] == len(y), 0, len(y) / 2))
    return float(2 * levels[np.argmax(wide) + 1]) if wide.any() else None


def _penalties(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    for sign in (1, -1):
        if (edge := _penalty(sign * prepared.y)) is not None:
            count = int(np.count_nonzero(sign * prepared.y >= edge))
            yield Caution(
                f"y is {sign * edge:g} or beyond in {_rows(count)}, far from all other values, like a "
                "penalty. Such rows alone then decide the R², slopes, moments, entropy and fdc. "
                f"{spell('penalty', sign * edge)} leaves them out.",
                "dominated by rows that look like a penalty",
                attrgetter("uses_size_of_y"),
            )


def _repeats(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    if repeats := len(prepared.x) - len(np.unique(prepared.x, axis=0)):
        yield Caution(
            f"An earlier point is repeated in {_rows(repeats)}. Distances of 0 bias dispersion, nbc, entropy "
            f"and ξ, and error bars come out too narrow. {spell('merge_repeats', True)} keeps each point "
            "once, with its mean y.",
            "points are repeated",
        )


def _trace(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    if (share := crowded_share(prepared.x)) >= CROWDED:
        yield Caution(
            f"The rows are clustered, like an optimiser's trace: {share:.0%} lie as close to another as 5% "
            "of random rows would. The features then describe where it searched, not the whole box, and the "
            f"error bars do not hold. {spell('thin', True)} keeps a subset that is spread out.",
            "describes an optimiser's trace, on which error bars do not hold",
            voids_error_bars=True,
        )


def _scales(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    widths = np.ptp(prepared.sample().x, axis=0)
    narrow, wide = np.argmin(np.where(widths > 0, widths, np.inf)), np.argmax(widths)
    if prepared.treatment.scale_x == "none" and widths[wide] > _SCALE_GAP * widths[narrow]:
        yield Caution(
            f"The variables differ in scale by orders of magnitude: {prepared.variables[wide]} spans "
            f"{widths[wide]:.3g} and {prepared.variables[narrow]} {widths[narrow]:.3g}. The widest dominate "
            "distances (fdc, dispersion, ic, nbc), and slopes and cn compare unlike units. "
            f"{spell('scale_x', 'minmax')} maps each to [0, 1].",
            "the variables differ in scale",
            attrgetter("mixes_units"),
        )


def _odd_variables(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    for name, column, unit in zip(prepared.variables, prepared.x.T, prepared.unit.T, strict=True):
        if not np.ptp(column):
            yield Caution(
                f"{name} is constant, which makes the models singular. Leave it out.",
                "a variable is constant",
            )
        elif unit.min() < -1e-6 or unit.max() > 1 + 1e-6:
            yield Caution(
                f"{name} runs from {column.min():g} to {column.max():g}, outside its bounds. Dispersion and "
                "the scaling of X rest on the bounds, so check them.",
                "X lies outside its bounds",
                attrgetter("mixes_units"),
            )
        elif looks_logarithmic(column):
            yield Caution(
                f"{name} seems drawn on a log scale, so most rows lie at the low end of its range. The "
                "features see it on a linear scale; give its logarithm if that is how it is searched.",
                "a variable seems to be on a log scale",
            )


def _few_rows(prepared: Prepared, spell: Spelling) -> Iterator[Caution]:
    rows, dim = prepared.x.shape
    if rows < _FEW_ROWS_PER_VARIABLE * dim:
        yield Caution(
            f"{rows:,} rows are few: {rows / dim:.3g} for each variable. Error bars and forecasts were "
            "checked from 50 for each variable up, so take these as rough.",
            "few rows",
        )


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"
