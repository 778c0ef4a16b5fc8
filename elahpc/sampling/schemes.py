"""Replicate schemes. A resample is a vector of counts: how often each row of the sample is in it."""

import numpy as np

from elahpc.sampling.seeds import stream

SCHEMES = ("bootstrap", "subsample", "independent")


def replicate_rows(scheme: str, rows: int, fraction: float = 0.5) -> int:
    """The number of rows in a replicate of a sample of `rows`."""
    return max(1, int(rows * fraction + 1e-9)) if scheme == "subsample" else rows


def replicate_counts(
    scheme: str, rows: int, dim: int, seed: int, replicate: int, fraction: float = 0.5
) -> np.ndarray:
    """Counts of shape (rows,). An independent replicate is the whole of a design of its own."""
    if scheme == "independent":
        return np.ones(rows, dtype=np.int64)
    generator = stream(seed, scheme, dim, rows, replicate)
    if scheme == "bootstrap":
        drawn = generator.integers(rows, size=rows)
    else:
        drawn = generator.permutation(rows)[: replicate_rows(scheme, rows, fraction)]
    return np.bincount(drawn, minlength=rows)
