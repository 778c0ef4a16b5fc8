"""Keeping the squares of huge and tiny numbers within the range of a float."""

import numpy as np

_MODERATE_EXPONENT = 300  # 2**300 is 2e90


def extreme_factors(sizes: np.ndarray) -> np.ndarray:
    """What to divide numbers of these sizes by before they are squared: 1, unless they are huge or tiny.

    The factors are powers of two, so the division changes no digit.
    """
    exponents = np.frexp(sizes)[1] - 1
    return np.ldexp(1.0, np.where(np.abs(exponents) > _MODERATE_EXPONENT, exponents, 0))
