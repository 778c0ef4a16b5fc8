"""The share of rows that meet each constraint."""

import numpy as np
import pandas as pd

from elahpc.features.user_input.user_sample import UserSample
from elahpc.profiling.error_bars import wilson_interval

ALL = "all constraints"


def feasible_shares(given: UserSample) -> pd.DataFrame:
    """By `constraint`, the tightest first and then ALL: the `share` of rows, and its interval."""
    assert given.constraints is not None
    shares = (given.constraints.excess() == 0).mean(axis=0)
    order = np.argsort(shares, kind="stable")
    shares = np.append(shares[order], given.constraints.feasible().mean())
    low, high = wilson_interval(shares, len(given.x))
    names = [*(given.constraint_names[column] for column in order), ALL]
    return pd.DataFrame({"constraint": names, "share": shares, "low": low, "high": high})


def feasibility_in_words(shares: list[dict]) -> str:
    """From the records of `feasible_shares`."""
    tightest = f" The tightest constraint is {shares[0]['constraint']}, met in {shares[0]['share']:.1%}."
    return f"{shares[-1]['share']:.1%} of the rows are feasible.{tightest * (len(shares) > 2)}"
