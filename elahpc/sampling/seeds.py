"""Random streams that depend on the seed and on coordinates alone, never on blocks, workers or order."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, dim: int, rows: int, replicate: int) -> np.random.Generator:
    """The generator for one purpose at these coordinates. Replicate -1 is the sample itself."""
    key = (zlib.crc32(purpose.encode()), dim, rows, replicate + 1)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))
