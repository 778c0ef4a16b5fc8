"""Whether a column behaves as a design's do: spread evenly, and independent of the others."""

from collections.abc import Iterable, Sequence
from enum import IntEnum

import numpy as np
import pandas as pd
from scipy.special import betainc

from elahpc.sampling.evenness import STRATIFIED, imbalance

_UNIFORM = 2.8  # the imbalance that uniform points pass in 1 variable of 250
_MOST_ROWS = 2_000
_MOST_TERMS = 200
_FALSE_ALARMS = 1e-3  # the share of independent designs in which some column may seem to be predicted
_SOME_EVIDENCE = 0.01  # the same for one column, where a miss is the greater harm
_STRONG, _WEAK = 0.5, 0.2  # adjusted R² between ranks
_FOLLOWS = 0.9  # rank correlation


class Spread(IntEnum):
    UNEVEN = 0
    LOG_UNIFORM = 1
    UNIFORM = 2
    STRATIFIED = 3


class Dependence(IntEnum):
    """What makes a column look like a result."""

    ON_DESIGN = 0
    ON_OTHERS = 1
    ON_Y = 2


def looks_drawn(values: np.ndarray) -> bool:
    """Whether values lie evenly over their range, or on a few levels, as a design's do and results do not."""
    counts = np.unique(values, return_counts=True)[1]
    if len(counts) < 2:
        return False
    on_levels = 3 * len(counts) <= len(values) and counts.max() < 3 * np.median(counts)
    return bool(on_levels or imbalance(values) < _UNIFORM)


def _is_stratified(values: np.ndarray) -> bool:
    """Whether they are more even than chance would leave them. Rounding halves the two outer levels."""
    counts = np.unique(values, return_counts=True)[1]
    if 3 * len(counts) > len(values):
        return imbalance(values) < STRATIFIED
    rounded = np.r_[0.5, np.ones(len(counts) - 2), 0.5]
    return any(
        np.abs(counts - len(values) * share / share.sum()).max() < 2.5
        for share in (np.ones(len(counts)), rounded)
    )


def spread(values: np.ndarray) -> Spread:
    values = values[np.isfinite(values)]
    if not len(values) or values.min() == values.max():
        return Spread.UNEVEN
    logarithms = [np.log(values)] if 0 < values.min() <= values.max() / 5 else []
    if any(map(_is_stratified, [values, *logarithms])):
        return Spread.STRATIFIED
    if looks_drawn(values):
        return Spread.UNIFORM
    return Spread.LOG_UNIFORM if any(map(looks_drawn, logarithms)) else Spread.UNEVEN


def _ranks(columns: Sequence[np.ndarray]) -> np.ndarray:
    """(columns, rows): centred ranks of unit length, 0 for a gap. A repeated row is no further evidence."""
    frame = pd.DataFrame(np.column_stack(columns)).replace([np.inf, -np.inf], np.nan).drop_duplicates()
    frame = frame.sample(min(len(frame), _MOST_ROWS), random_state=0).rank()
    ranks = (frame - frame.mean()).fillna(0).to_numpy().T
    return ranks / np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-300)


class _Predictors:
    """Least squares on a growing set of columns: on one alone, linear, additive and with products."""

    def __init__(self, rows: int, columns: Iterable[np.ndarray] = ()) -> None:
        self.rows, self.columns = rows, list[np.ndarray]()
        self.bases = [np.full((1, rows), rows**-0.5) for _ in range(3)]
        for column in columns:
            self.add(column)

    def add(self, new: np.ndarray) -> None:
        self.columns.append(new)
        products = (new * other for other in reversed(self.columns))
        for model, terms in enumerate(([new], [new, new**2], (new, new**3, *products))):
            for term in terms:
                basis = self.bases[model]
                if len(basis) > min(self.rows // 2, _MOST_TERMS):
                    break
                rest = term - basis @ term @ basis
                if (length := np.linalg.norm(rest)) > 1e-6 * np.linalg.norm(term):
                    self.bases[model] = np.vstack([basis, rest / length])

    def explained(self, target: np.ndarray, level: float, linear: bool = False) -> float:
        """The largest adjusted R² among the models that pass an F test at `level`, or 0."""
        if not self.columns:
            return 0.0
        fits = [(max(float(column @ target) ** 2 for column in self.columns), 1, len(self.columns))]
        fits += [
            (np.sum((basis @ target) ** 2), len(basis) - 1, 1) for basis in self.bases[: 1 if linear else 3]
        ]
        best = 0.0
        for r2, terms, tries in fits:
            free, rest = self.rows - 1 - terms, max(0.0, 1 - r2)
            if terms and free > 1 and betainc(free / 2, terms / 2, rest) * tries * len(fits) < level:
                best = max(best, 1 - rest * (self.rows - 1) / free)
        return best


def is_predicted(target: np.ndarray, by: Sequence[np.ndarray]) -> bool:
    """Whether the columns `by` predict any more of `target` than chance would."""
    first, *others = _ranks([target, *by])
    return _Predictors(len(first), others).explained(first, _SOME_EVIDENCE) > 0


def needing(variable: np.ndarray, design: Sequence[np.ndarray], results: Sequence[np.ndarray]) -> list[int]:
    """The positions of the `results` in which `variable` predicts most of what the `design` leaves."""
    ranks = _ranks([variable, *design, *results])
    known, targets = ranks[: 1 + len(design)], ranks[1 + len(design) :]
    with_it, without = (_Predictors(ranks.shape[1], columns) for columns in (known, known[1:]))
    level = _FALSE_ALARMS / len(results)
    return [
        at
        for at, target in enumerate(targets)
        if 1 - with_it.explained(target, level) < (1 - without.explained(target, level)) / 2
    ]


def dependent_columns(
    columns: Sequence[np.ndarray], y: np.ndarray, declared: Sequence[bool]
) -> dict[int, Dependence]:
    """By position, the columns that the others predict or that follow y.

    Prediction goes both ways, so columns are admitted as variables one by one, the declared and the evenly
    spread first, and each is tested against those admitted before it. A variable that dominates y follows it
    too, so that counts only against an uneven column among even ones.
    """
    if all(declared):
        return {}
    spreads, ranks = [spread(column) for column in columns], _ranks(columns)
    order = sorted(range(len(columns)), key=lambda at: (not declared[at], -spreads[at]))
    uneven = [at for at in order if not declared[at] and spreads[at] == Spread.UNEVEN]
    level = _FALSE_ALARMS / len(columns) / 2
    admitted, found = _Predictors(ranks.shape[1]), dict[int, Dependence]()
    for at in (at for at in order if at not in uneven):
        # A fractional factorial makes one factor from a product of others.
        is_factor = spreads[at] >= Spread.UNIFORM and len(np.unique(ranks[at])) <= 5
        if not declared[at] and admitted.explained(ranks[at], level, linear=is_factor) >= _STRONG:
            found[at] = Dependence.ON_DESIGN
        else:
            admitted.add(ranks[at])
    even = len(admitted.columns)
    found |= {at: Dependence.ON_DESIGN for at in uneven if admitted.explained(ranks[at], level) >= _WEAK}
    rest = [at for at in uneven if at not in found]
    following = [at for at in rest if even and _follows(columns[at], y)]
    if len(rest) - len(following) < even:
        found |= dict.fromkeys(following, Dependence.ON_Y)
    for at in (at for at in rest if at not in found):
        if admitted.explained(ranks[at], level) >= _STRONG:
            found[at] = Dependence.ON_OTHERS
        else:
            admitted.add(ranks[at])
    return dict(sorted(found.items()))


def _follows(column: np.ndarray, y: np.ndarray) -> bool:
    both = np.isfinite(column) & np.isfinite(y)
    if not both.any():
        return False
    first, second = _ranks([column[both], y[both]])
    return _Predictors(len(first), [second]).explained(first, _FALSE_ALARMS, linear=True) >= _FOLLOWS**2
