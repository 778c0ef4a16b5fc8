"""The improved Latin hypercube as the plain triple loop: every candidate meets every placed point."""

import numpy as np

from elahpc.kernels.jit import kernel
from elahpc.sampling.improved_lhs import shuffle_levels


@kernel()
def plain_choice(candidates: np.ndarray, placed: np.ndarray, target: float) -> int:
    best, best_miss = 0, np.inf
    for candidate in range(len(candidates)):
        nearest = 2**62
        for point in range(len(placed)):
            square = 0
            for axis in range(placed.shape[1]):
                square += (candidates[candidate, axis] - placed[point, axis]) ** 2
            nearest = min(nearest, square)
        if abs(nearest - target) < best_miss:
            best, best_miss = candidate, abs(nearest - target)
    return best


def plain_levels(rows: int, dim: int, generator: np.random.Generator) -> np.ndarray:
    free, levels = np.tile(np.arange(rows, dtype=np.uint32), (dim, 1)), np.zeros((rows, dim), dtype=np.int64)
    for placed, seed in enumerate(generator.integers(2**63, size=rows).tolist()):
        left = rows - placed
        shuffle_levels(free, left, seed)
        candidates = free[:, : left - 1].T.astype(np.int64, order="C")
        best = plain_choice(candidates, levels[:placed], (rows ** (1 - 1 / dim)) ** 2) if placed else 0
        levels[placed] = free[:, best]
        free[:, best] = free[:, left - 1]
    return levels
