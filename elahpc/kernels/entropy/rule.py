"""Differential entropy by k-d partitioning (Stowell and Plumbley 2009): the rule that every kernel follows.

The root node is the bounding box of n rows. At level l a node of m rows looks at axis l mod d, where it spans
[lo, hi] and its rows have the median c. It is a leaf if m = 1, or if l ≥ ⌈log₂(n)/2⌉ and
|√m (2c − lo − hi)/(hi − lo)| < 1.96; otherwise its lower ⌊m/2⌋ rows go left of c. A leaf of positive volume v
adds (m/n) ln(v n/m). Nothing here is reordered or fused by the compiler, so all processors grow one tree.
"""

import math
from typing import Any

from numba.extending import register_jitable

from elahpc.kernels.simd.lowering import INLINED

LEVELS = 23
"""No tree within `limits.MAX_ROWS` has more."""


@register_jitable(**INLINED)
def first_tested_level(size: int) -> int:
    return math.ceil(0.5 * math.log2(size))


@register_jitable(**INLINED)
def looks_uniform(root_of_count: float, median: Any, low: Any, high: Any) -> Any:
    """Of floats, or of SIMD vectors of them."""
    return abs(root_of_count * (2.0 * median - low - high) / (high - low)) < 1.96


@register_jitable(**INLINED)
def leaf_term(count: int, size: int, axes: int, box: Any) -> float:
    """m ln(v n/m), or 0 for a flat leaf. The volume may be beyond the range of a float.

    `box` has each axis's low and high face in turn.
    """
    logarithm, product = 0.0, size / count
    for axis in range(axes):
        width = box[2 * axis + 1] - box[2 * axis]
        if not width > 0:
            return 0.0
        if 1e-200 < product * width < 1e200:
            product *= width
        else:
            logarithm += math.log(width)
    return count * (logarithm + math.log(product))
