"""Resamples of one sample that vary as fresh samples of its design would."""

from collections.abc import Iterator

import numpy as np

from elahpc.limits import MAX_DIM, MAX_VALUES
from elahpc.sampling.evenness import STRATIFIED, WAVES, imbalance, waves
from elahpc.sampling.seeds import stream

_ROWS_PER_TERM = 6
_STEPS, _SWAPS = 12, 8
_SCORES = 2**18  # at a time


def _marginal_basis(x: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the smooth functions of each single stratified variable."""
    columns = [column for column in x.T if imbalance(column) < STRATIFIED]
    most_terms = min(len(x) // _ROWS_PER_TERM, MAX_DIM, MAX_VALUES // len(x))
    count = min(WAVES, most_terms // max(1, len(columns)))
    terms = [np.ones((len(x), 1)), *(waves(column)[:, :count] for column in columns)]
    return np.linalg.qr(np.hstack(terms))[0][:, 1:]


def _balanced(basis: np.ndarray, size: int, scores: np.ndarray) -> np.ndarray:
    """For each line of random `scores`, a mask of `size` rows over which `basis` sums to about 0.

    The rows with the lowest scores are taken, and the scores are tilted against whatever is left over, as in
    a quantile regression.
    """
    for step in range(_STEPS if basis.size else 1):
        taken = scores <= np.partition(scores, size - 1, axis=1)[:, size - 1, None]
        scores += (taken.astype(np.float64) @ basis / (1 + step / 3)) @ basis.T
    return _swapped(basis, taken) if basis.size else taken


def _swapped(basis: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The best balanced of the masks reached by dropping the row that helps most, and then adding one."""
    half_squares, left_over = np.einsum("ij,ij->i", basis, basis) / 2, taken.astype(np.float64) @ basis
    best, least, lines = taken.copy(), np.sum(left_over**2, axis=1), np.arange(len(taken))
    # What a row's gain needs besides its product with what is left over; infinite for a row on the wrong side
    to_drop, to_add = np.where(taken, -half_squares, -np.inf), np.where(taken, np.inf, half_squares)
    for _ in range(_SWAPS):
        dropped = np.argmax(left_over @ basis.T + to_drop, axis=1)
        left_over -= basis[dropped]
        added = np.argmin(left_over @ basis.T + to_add, axis=1)
        left_over += basis[added]
        taken[lines, dropped], to_drop[lines, dropped], to_add[lines, dropped] = (
            False,
            -np.inf,
            half_squares[dropped],
        )
        taken[lines, added], to_drop[lines, added], to_add[lines, added] = True, -half_squares[added], np.inf
        better = (squares := np.sum(left_over**2, axis=1)) < least
        best[better], least[better] = taken[better], squares[better]
    return best


def _subsets(x: np.ndarray, size: int, count: int, seed: int, purpose: str) -> Iterator[np.ndarray]:
    (rows, dim), basis = x.shape, _marginal_basis(x)
    for first in range(0, count, step := max(1, _SCORES // rows)):
        numbers = range(first, min(count, first + step))
        scores = np.array([stream(seed, purpose, dim, rows, number).random(rows) for number in numbers])
        yield from _balanced(basis, size, scores).view(np.uint8)


def halves(x: np.ndarray, pairs: int, seed: int) -> Iterator[np.ndarray]:
    """Counts of 0 and 1 for `pairs` random halves of the rows, each followed by the other half.

    A stratified design cancels the part of the noise that is due to single variables. Its halves are
    balanced so that they cancel it too.
    """
    for taken in _subsets(x, len(x) // 2, pairs, seed, "halves"):
        yield taken
        yield 1 - taken


def three_quarters(x: np.ndarray, count: int, seed: int) -> Iterator[np.ndarray]:
    """Counts for subsamples of three quarters of the rows, balanced as `halves` are."""
    return _subsets(x, 3 * len(x) // 4, count, seed, "three quarters")
