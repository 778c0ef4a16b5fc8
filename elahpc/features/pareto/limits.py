"""The limits past which the exact hypervolume and supported points of a front are not computed."""

import numpy as np

from elahpc.features.reasons import Reason

MAX_OBJECTIVES = 5
MAX_FRONT = 20_000
FRONT_LIMIT = (
    f"Hypervolumes and supported points stop at {MAX_OBJECTIVES} objectives and, with three or more, at "
    f"{MAX_FRONT:,} undominated rows."
)


def beyond_limits(front: np.ndarray) -> Reason:
    """Why these points (rows, objectives) are too many; NONE if they are not."""
    if front.shape[1] > MAX_OBJECTIVES:
        return Reason.TOO_MANY_OBJECTIVES
    return Reason.LARGE_FRONT if front.shape[1] > 2 and len(front) > MAX_FRONT else Reason.NONE
