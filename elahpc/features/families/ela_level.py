"""Level sets: how well three classifiers tell the rows under a quantile of y from the rest."""

from collections.abc import Collection
from functools import cache
from itertools import combinations, compress
from math import inf
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from elahpc.features.family import (
    Cost,
    Feature,
    Outcome,
    ReplicateFamily,
    failed,
    lang2021_sets,
    outcome,
    outcomes,
)
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import MAX_PAIRWISE_ROWS, Quantiles, neighbour_cost, neighbours, percent, ranked
from elahpc.kernels.classifiers import discriminants, mixture, prototypes
from elahpc.kernels.classifiers.discriminants import Folds
from elahpc.kernels.order_statistics import quantile
from elahpc.settings import Whole, within

MAX_DIM = 500
_CLASSIFIERS = {"lda": "linear", "qda": "quadratic", "mda": "mixture"}
_NOT_SELECTED = ("mmce_qda_10", "qda_mda_10", "mmce_qda_25", "mmce_mda_25", "lda_mda_25", "mmce_mda_50")


def _random_folds(replicate: Replicate, points: np.ndarray, count: int) -> Folds:
    return discriminants.make_folds(points, replicate.random("folds").permutation(len(points)), count)


def _stratified_folds(replicate: Replicate, low: np.ndarray, count: int) -> Folds:
    """scikit-learn's, which pflacco uses: each class is cut, in the rows' order, into nearly equal runs."""
    is_first = low == low[0]
    dealt, fold_of = np.arange(len(low)) % count, np.empty(len(low), dtype=np.int64)
    fold_of[is_first], fold_of[~is_first] = map(np.sort, np.split(dealt, [is_first.sum()]))
    order = np.empty_like(fold_of)
    order[np.argsort(dealt, kind="stable")] = np.argsort(fold_of, kind="stable")
    return discriminants.make_folds(replicate.sample.points[replicate.rows], order, count)


def _training_rows(replicate: Replicate, folds: Folds) -> prototypes.TrainingRows:
    random = replicate.random("lessons")  # the name seeds the stream, so stored values depend on it
    return prototypes.draw_training_rows(folds, random)


def _shared_training_rows(replicate: Replicate, points: np.ndarray, count: int) -> prototypes.TrainingRows:
    return _training_rows(replicate, replicate.shared_between_cubes(_random_folds, count))


def _mda_margins(
    replicate: Replicate,
    folds: Folds,
    training_rows: prototypes.TrainingRows,
    low: np.ndarray,
    totals: np.ndarray,
    quantiles: list[float],
) -> np.ndarray:
    """The last three have an entry for each quantile: its low rows, and its classes' sums in each fold."""
    near = replicate.shared_between_cubes(neighbours).rows
    classes, shares = mixture.tile_classes(folds, low), totals[..., 0] / folds.training[:, :1, 0]
    starts = [
        prototypes.draw_starts(
            folds, rows, own_shares, near, replicate.random(f"prototypes {percent(level)}")
        )
        for rows, own_shares, level in zip(low, shares, quantiles, strict=True)
    ]
    tries = prototypes.train(folds, training_rows, low, np.array(starts))
    sums = mixture.assign(classes, *prototypes.best_prototypes(classes, *tries), np.concatenate(totals))
    scores = mixture.fit_mixture(classes, sums, folds.training, folds.floors)
    return mixture.share_of_low(scores, folds.z) - 0.5


def _errors(
    replicate: Replicate, problem: int, wanted: dict[float, list[str]], count: int, stratified: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The error rates (quantiles, classifiers), NaN where not wanted; and what rules one out, or NONE.

    `wanted` has the classifiers at each quantile. `count` folds that are `stratified` serve only one.
    """
    rising, dim = ranked(replicate, problem)[1], replicate.dim
    low = replicate.y[problem] < np.array([[quantile(rising, level)] for level in wanted])
    if stratified:
        folds = _stratified_folds(replicate, low[0], count)
    else:
        folds = replicate.shared_between_cubes(_random_folds, count)
    moments = discriminants.class_moments(folds, low)
    reasons = np.zeros((len(low), len(_CLASSIFIERS)), dtype=np.uint8)
    reasons[:, 2] = (replicate.size > MAX_PAIRWISE_ROWS) * Reason.TOO_MANY_ROWS.value
    few = moments[..., 0, 0].min(axis=(1, 2))[:, None] < (1, dim + 1, 1)
    reasons[few | (folds.training[:, 0, 0].min() < dim + 2)] = Reason.TOO_FEW_ROWS.value
    reasons[~low.any(axis=1)] = Reason.TIED_Y.value
    asked = np.array([[classifier in some for classifier in _CLASSIFIERS] for some in wanted.values()])
    lda, qda, mda = (asked & (reasons == 0)).T
    margins = np.full((*reasons.shape, *folds.members.shape), np.nan)
    if lda.any():
        margins[lda, 0] = discriminants.lda_margins(folds, moments[lda])
    if qda.any():
        margins[qda, 1] = discriminants.qda_margins(folds, moments[qda])
    if mda.any():
        if stratified:
            training_rows = _training_rows(replicate, folds)
        else:
            training_rows = replicate.shared_between_cubes(_shared_training_rows, count)
        levels = list(compress(wanted, mda))
        margins[mda, 2] = _mda_margins(
            replicate, folds, training_rows, low[mda], moments[mda, :, :, 0], levels
        )
    return discriminants.error_rate(folds, low[:, None], margins), reasons


def _feature(name: str, definition: str) -> Feature:
    differences = (
        "Random, as in flacco, but from elahpc's seed: the folds are not stratified. pflacco's are "
        '`folds = "stratified"`, and it has no mixture discriminant analysis of its own. A covariance '
        "that is singular relative to the spread of X gives NaN; flacco fails on any standard deviation "
        "under 1e-4. A ratio is inf when only its divisor is 0, as in flacco."
    )
    return Feature(
        f"ela_level.{name}",
        definition,
        range=(0, 1 if name.startswith("mmce") else inf),
        noise="pairs",
        sets=lang2021_sets(selected=name not in _NOT_SELECTED),
        pflacco="" if "mda" in name else f"ela_level.{name.replace('_0', '_')}",
        differences=differences,
        mixes_units="mda" in name,
        uses_size_of_y=False,
    )


@cache
def _features(level: float, folds: int) -> list[Feature]:
    end = f"{percent(level):02}"
    errors = [
        _feature(
            f"mmce_{classifier}_{end}",
            f"Error rate of {kind} discriminant analysis in {folds}-fold cross-validation, "
            f"on whether y is under its {100 * level:g} % quantile",
        )
        for classifier, kind in _CLASSIFIERS.items()
    ]
    return errors + [
        _feature(f"{above}_{below}_{end}", f"mmce_{above}_{end} over mmce_{below}_{end}")
        for above, below in combinations(_CLASSIFIERS, 2)
    ]


class ElaLevel(ReplicateFamily):
    name = "ela_level"
    pflacco = "calculate_ela_level"
    limits = (
        f"It stops at {MAX_DIM} variables, and the mixture classifier at {MAX_PAIRWISE_ROWS:,} rows. The "
        "time of that classifier grows with the square of the rows."
    )

    quantiles: Quantiles = Field(
        (0.1, 0.25, 0.5), examples=[[0.4]], description="Those of y under which rows count as low"
    )
    resample_iterations: Annotated[Whole, within(2, 100)] = Field(
        10, examples=[3], description="The number of folds"
    )
    folds: Literal["random", "stratified"] = Field(
        "random",
        examples=["stratified"],
        description="`stratified` gives every fold its share of the low rows, in the rows' order, as "
        "pflacco does",
    )

    def features(self) -> list[Feature]:
        return [feature for level in self.quantiles for feature in _features(level, self.resample_iterations)]

    def _wanted(self, names: Collection[str]) -> dict[float, list[str]]:
        """The classifiers needed at each quantile."""
        parts = {
            level: " ".join(name for name in names if name.endswith(f"_{percent(level):02}"))
            for level in self.quantiles
        }
        return {level: [c for c in _CLASSIFIERS if c in text] for level, text in parts.items() if text}

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        count, stratified = self.resample_iterations, self.folds == "stratified"
        if replicate.size < count or replicate.dim > MAX_DIM:
            return failed(
                replicate, names, Reason.TOO_FEW_ROWS if replicate.size < count else Reason.MODEL_TOO_LARGE
            )
        wanted, shape, by_problem = self._wanted(names), (-1, replicate.problems), []
        groups = [dict([item]) for item in wanted.items()] if stratified else [wanted]
        for problem in range(replicate.problems):
            found = [_errors(replicate, problem, group, count, stratified) for group in groups]
            by_problem.append([np.vstack(parts) for parts in zip(*found, strict=True)])
        rates, ruled_out = (np.stack(parts, axis=2) for parts in zip(*by_problem, strict=True))
        rates, reasons, _ = outcome(
            rates,
            (replicate.constant_y, Reason.CONSTANT_Y),
            (ruled_out > 0, ruled_out),
            (np.isnan(rates), Reason.SINGULAR),
        )
        above, below = [0, 0, 1], [1, 2, 2]  # each pair of classifiers
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.hstack([rates, rates[:, above] / rates[:, below]]).reshape(shape)
        inherited = np.where(reasons[:, above], reasons[:, above], reasons[:, below])
        reasons = np.hstack([reasons, inherited]).reshape(shape)
        titles = [feature.name for level in wanted for feature in _features(level, count)]
        return outcomes(titles, values, (reasons > 0, reasons), (np.isnan(values), Reason.NO_ERRORS))

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        wanted, terms = self._wanted(names), min(dim, MAX_DIM) + 1
        mixtures = sum("mda" in classifiers for classifiers in wanted.values())
        simple = 1.5e-4 + rows * terms * (3e-9 + 1e-10 * terms) + 2e-8 * terms**3
        mixed = 4e-4 + 4.5e-5 * terms + rows * (2.7e-7 + 4e-8 * terms) + 3e-8 * terms**3
        near = neighbour_cost(rows, dim, together)
        return Cost(
            per_y=len(wanted) * simple + mixtures * mixed,
            per_box=2e-4,
            per_design=simple + 3e-8 * rows * terms + bool(mixtures) * (near.per_design + 6e-5 * terms),
            memory=3000 * terms**2 + 80 * rows * terms + bool(mixtures) * (5e5 + 1e5 * terms + near.memory),
        )
