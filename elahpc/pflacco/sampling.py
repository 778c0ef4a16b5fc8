"""pflacco's designs."""

from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError, unknown
from elahpc.limits import check_sample_size
from elahpc.pflacco._adapter import box_of, global_random
from elahpc.sampling.designs import DESIGNS, to_bounds

_TYPES = ("lhs", "random", "sobol")


def create_initial_sample(
    dim: int,
    n: int | None = None,
    sample_coefficient: int = 50,
    lower_bound: Any = 0,
    upper_bound: Any = 1,
    sample_type: str = "lhs",
    seed: int | None = None,
) -> pd.DataFrame:
    """`n` points, by default `sample_coefficient` for each variable, in the columns x0, x1 and so on.

    With a seed, "lhs" and "random" give pflacco's own points. Its "sobol" ignores the seed; this does not.
    """
    if sample_type not in _TYPES:
        raise unknown("sample_type", sample_type, _TYPES)
    box, rows = box_of(dim, lower_bound, upper_bound), dim * sample_coefficient if n is None else n
    if rows < 0:
        raise InputError(f"a sample cannot have {rows} points")
    check_sample_size(rows, dim)
    random = global_random(seed)
    if sample_type == "sobol":
        unit = DESIGNS["sobol"].draw(rows, dim, np.random.default_rng(random.randint(2**31 - 1)))
    else:
        unit = random.random((rows, dim))
    if sample_type == "lhs":
        unit = np.column_stack([random.permutation((np.arange(rows) + column) / rows) for column in unit.T])
    return pd.DataFrame(to_bounds(unit, box), columns=[f"x{axis}" for axis in range(dim)])
