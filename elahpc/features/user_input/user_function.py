"""The function that a user gives beside a sample, and the budget for its calls."""

import warnings
from collections.abc import Callable
from functools import partial
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from elahpc.errors import InputError
from elahpc.features.evaluating.function import Budget, Function
from elahpc.features.selection import Selection
from elahpc.features.user_input.user_sample import UserSample
from elahpc.problems.calling import Signature
from elahpc.problems.custom import call_on_rows


def user_function(
    function: Callable[..., Any],
    batch: bool,
    budget: Any,
    given: UserSample,
    dropped: list[str],
    bounds: np.ndarray,
    is_scaled: bool,
    maximize: bool,
) -> Function:
    """`given` is after `within`, which found the `bounds` and `dropped` the variables that have one value."""
    if not callable(function):
        raise InputError(f"function must be callable, not {function!r:.60}")
    if not (budget is None or (isinstance(budget, Real) and float(budget) >= 0)):
        raise InputError(f"budget must be a number of calls, not {budget!r}")
    if given.results.shape[1] > 1:
        raise InputError("`function` goes with one column of y, and not with several or with `objectives`")
    if given.is_mixed or dropped:
        raise InputError("`function` goes only with real variables that vary and are always active")
    space = given.space if given.variables else None
    evaluate = partial(call_on_rows, "the function", function, Signature(bool(batch), space))
    allowed = Budget(inf if budget is None else float(budget))
    return Function(lambda *run: evaluate, bounds, allowed, maximize, is_scaled or bool(space), space)


def check_calls(selection: Selection, rows: int, dim: int, budget: Budget) -> None:
    """Refuse features that are sure to go over the budget, and warn if none needs the function."""
    if not selection.calls_function:
        warnings.warn(
            "`function` is not called: no set includes the families that evaluate further points. Name those "
            "that you want, such as 'ela_conv'",
            stacklevel=3,
        )
    if (calls := selection.calls(rows, dim)).least > budget.most:
        likely = f", and probably about {calls.expected:,}" * (calls.expected > calls.least)
        raise InputError(
            f"these features need {'at least ' * bool(likely)}{calls.least:,} calls of the function{likely}, "
            f"which is over the budget of {int(budget.most):,}"
        )
