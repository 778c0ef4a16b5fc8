"""`explain` and `importance`."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from elahpc.features.user_input.arrays import check_seed
from elahpc.features.user_input.user_sample import UserSample
from elahpc.problems.outputs import TOLERANCE
from elahpc.profiling.answers.explanation import Explanation
from elahpc.profiling.answers.sensitivity import joined_shares
from elahpc.profiling.cautions import warn_of
from elahpc.profiling.preparation import Treatment, prepare


def explain(
    X: Any,
    y: Any = None,
    bounds: Any = None,
    *,
    variables: Mapping[str, Any] | None = None,
    objectives: Any = None,
    constraints: Any = None,
    equalities: Any = None,
    tolerance: float = TOLERANCE,
    maximize: bool | Iterable[str | bool] = False,
    penalty: float | None = None,
    merge_repeats: bool = False,
    thin: bool = False,
    seed: int = 1,
) -> pd.DataFrame:
    """What a problem is like, in words, from a sample of it. No answer depends on the units of X or y.

    Parameters
    ----------
    X, y, bounds, variables, objectives, constraints, equalities, tolerance, maximize, penalty, thin, seed
        As in `profile`.
    merge_repeats
        As in `profile`. Without it, repeated points tell noise from ruggedness.

    Returns
    -------
    DataFrame
        By question, the `answer` ("yes", "no" or "unknown") and a sentence of `evidence`, which for "unknown"
        says what would settle it. The questions are `rugged`, `separable`, `multimodal`, `ill_conditioned`,
        `plateaus` and `best_at_bound`. Constraints add `constraint_binds`. Several objectives add
        `objectives_conflict`, and have the first six each, as "rugged@cost". `attrs` has `rules_of_thumb` for
        the choice of an optimiser, the settings, the `rows` used, those `left_out`, and the `warnings`.

    Examples
    --------
    >>> import elahpc
    >>> X = elahpc.design({"a": (-5, 5), "b": (-5, 5)}, 200)[["a", "b"]]
    >>> found = elahpc.explain(X, (X["a"] + X["b"]) ** 2 + (X["a"] - X["b"]) ** 2 / 1000)
    >>> print(found.at["separable", "answer"], found.at["ill_conditioned", "answer"])
    no yes
    """
    seed = check_seed(seed)
    given = UserSample.of(X, y, variables, objectives, constraints, equalities, tolerance)
    treatment = Treatment(maximize, bounds, penalty=penalty, merge_repeats=merge_repeats, thin=thin)
    found = Explanation(prepare(given, treatment, seed), seed)
    warn_of(found.prepared, found.cautions)
    found.answers.attrs = found.record() | {"rules_of_thumb": found.advice}
    return found.answers


def importance(
    X: Any,
    y: Any = None,
    bounds: Any = None,
    *,
    variables: Mapping[str, Any] | None = None,
    objectives: Any = None,
    constraints: Any = None,
    equalities: Any = None,
    tolerance: float = TOLERANCE,
    maximize: bool | Iterable[str | bool] = False,
    penalty: float | None = None,
    merge_repeats: bool = False,
    thin: bool = False,
    seed: int = 1,
) -> pd.DataFrame:
    """Which variables matter: each one's share of the variance of y over the box (Sobol's indices).

    Parameters
    ----------
    X, y, bounds, variables, objectives, penalty, merge_repeats, thin, seed
        As in `profile`.
    constraints, equalities, tolerance, maximize
        As in `profile`. They change no share, but an infeasible row may lack its y.

    Returns
    -------
    DataFrame
        By variable: its `main` share, which it has alone; its `total` share, with its interactions; `low` and
        `high`, an interval that holds the total at least nine times in ten; and a `note`. If no model
        predicts unseen rows well, or the variables are correlated, the numbers are NaN, and the note and a
        warning say so. With several objectives the index is (objective, variable). `attrs` has the settings,
        the `rows` used, those `left_out`, and the `warnings`.

    Examples
    --------
    >>> import elahpc
    >>> X = elahpc.design({"a": (0, 1), "b": (0, 1), "c": (0, 1)}, 200)[["a", "b", "c"]]
    >>> print(elahpc.importance(X, 2 * X["a"] + X["b"])["total"].round(2).tolist())
    [0.8, 0.2, 0.0]
    """
    seed = check_seed(seed)
    given = UserSample.of(X, y, variables, objectives, constraints, equalities, tolerance)
    treatment = Treatment(maximize, bounds, penalty=penalty, merge_repeats=merge_repeats, thin=thin)
    found = Explanation(prepare(given, treatment, seed), seed)
    table = joined_shares(found.shares)
    reasons = [f"shares of the variance are NaN: {note}" for note in dict.fromkeys(table["note"]) if note]
    warn_of(found.prepared, [*found.cautions, *reasons])
    table.attrs = found.record()
    return table
