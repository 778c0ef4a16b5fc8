"""Resamples of one sample that vary as fresh samples of its design would."""

from collections.abc import Iterator

import numpy as np

from elahpc.limits import MAX_DIM, MAX_VALUES
from elahpc.sampling.evenness import STRATIFIED, WAVES, imbalance, waves
from elahpc.sampling.seeds import stream

_ROWS_PER_TERM = 6
_STEPS, _SWAPS = 12, 8


def _marginal_basis(x: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the smooth functions of each single stratified variable."""
    columns = [column for column in x.T if imbalance(column) < STRATIFIED]
    most_terms = min(len(x) // _ROWS_PER_TERM, MAX_DIM, MAX_VALUES // len(x))
    count = min(WAVES, most_terms // max(1, len(columns)))
    terms = [np.ones((len(x), 1)), *(waves(column)[:, :count] for column in columns)]
    return np.linalg.qr(np.hstack(terms))[0][:, 1:]


def _balanced_subset(basis: np.ndarray, size: int, generator: np.random.Generator) -> np.ndarray:
    """A mask of `size` random rows over which each column of `basis` sums to about 0.

    The rows with the lowest random scores are taken, and the scores are tilted against whatever is left
    over, as in a quantile regression.
    """
    scores = generator.random(len(basis))
    for step in range(_STEPS if basis.size else 1):
        taken = scores <= np.partition(scores, size - 1)[size - 1]
        scores += basis @ (taken @ basis) / (1 + step / 3)
    return _swapped(basis, taken) if basis.size else taken


def _swapped(basis: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The best balanced of the masks reached by dropping the row that helps most, and then adding one."""
    half_squares, left_over = np.einsum("ij,ij->i", basis, basis) / 2, taken @ basis
    best, least = taken.copy(), left_over @ left_over
    for _ in range(_SWAPS):
        dropped = np.argmax(np.where(taken, basis @ left_over - half_squares, -np.inf))
        left_over -= basis[dropped]
        added = np.argmin(np.where(taken, np.inf, basis @ left_over + half_squares))
        left_over += basis[added]
        taken[dropped], taken[added] = False, True
        if left_over @ left_over < least:
            best, least = taken.copy(), left_over @ left_over
    return best


def halves(x: np.ndarray, pairs: int, seed: int) -> Iterator[np.ndarray]:
    """Counts of 0 and 1 for `pairs` random halves of the rows, each followed by the other half.

    A stratified design cancels the part of the noise that is due to single variables. Its halves are
    balanced so that they cancel it too.
    """
    rows, dim = x.shape
    basis = _marginal_basis(x)
    for number in range(pairs):
        taken = _balanced_subset(basis, rows // 2, stream(seed, "halves", dim, rows, number))
        yield taken.astype(np.uint8)
        yield (~taken).astype(np.uint8)


def three_quarters(x: np.ndarray, count: int, seed: int) -> Iterator[np.ndarray]:
    """Counts for subsamples of three quarters of the rows, balanced as `halves` are."""
    rows, dim = x.shape
    basis = _marginal_basis(x)
    for number in range(count):
        generator = stream(seed, "three quarters", dim, rows, number)
        yield _balanced_subset(basis, 3 * rows // 4, generator).astype(np.uint8)
