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


def batch_counts(
    scheme: str, rows: int, dim: int, seed: int, replicates: range, fraction: float
) -> np.ndarray:
    """(replicates, rows), in bytes. Replicate -1 is the sample itself."""
    counts = np.ones((len(replicates), rows), dtype=np.uint8)
    for line, replicate in zip(counts, replicates, strict=True):
        if replicate >= 0:
            line[:] = replicate_counts(scheme, rows, dim, seed, replicate, fraction)
    return counts
