"""The features of one sample."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from elahpc.features.batch import Batch
from elahpc.features.catalogue import default_features
from elahpc.features.family import Need
from elahpc.features.reasons import EXPLANATIONS, Reason
from elahpc.features.requests import FeatureRequest, select_features
from elahpc.features.selection import Selection, Vectors
from elahpc.features.user_input.arrays import check_scaling, check_seed, number_warnings, refuse_rows
from elahpc.features.user_input.input_warnings import input_warnings
from elahpc.features.user_input.user_function import check_calls, user_function
from elahpc.features.user_input.user_sample import UserSample
from elahpc.problems.outputs import TOLERANCE


class _Default(str):
    """The name of a set, which can be told from the same name given by a user."""


DEFAULT_FEATURES: str = _Default("munoz2021")


def features_for(
    given: UserSample, whole: Batch, features: FeatureRequest | Iterable[FeatureRequest]
) -> Selection:
    """By default, also the families for the variables, constraints and objectives that the sample has."""
    if isinstance(features, _Default):
        mo, con = bool(given.objectives), bool(given.constraints)
        mixed = given.on_unit_box and given.is_mixed
        features = default_features(mo=mo, con=con, con_of_fronts=mo and con, mixed=mixed)
    available: list[Need] = [*given.available, "function"] if whole.sample.functions else given.available
    return select_features(features, whole.dim, (), whole.replicate(0).samples, available, given.objectives)


def reasons_in_words(vectors: Vectors, names: tuple[str, ...], problem: int) -> dict[str, str]:
    """Why, in words, for each feature that is NaN for one y of a batch of one."""
    return {
        name: vectors.messages[name] if code == Reason.RAISED else EXPLANATIONS[Reason(code)]
        for name, code in zip(names, vectors.reasons[:, problem, 0].tolist(), strict=True)
        if code
    }


@lru_cache(maxsize=16)
def _index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names, name="feature")


def compute_features(
    X: Any,
    y: Any = None,
    features: FeatureRequest | Iterable[FeatureRequest] = DEFAULT_FEATURES,
    bounds: Any = None,
    *,
    variables: Mapping[str, Any] | None = None,
    objectives: Any = None,
    constraints: Any = None,
    equalities: Any = None,
    tolerance: float = TOLERANCE,
    maximize: bool | Iterable[str | bool] = False,
    scale_x: str | None = None,
    scale_y: str | None = None,
    seed: int = 1,
    function: Callable[..., Any] | None = None,
    batch: bool = False,
    budget: int | None = None,
) -> pd.Series | pd.DataFrame:
    """Landscape features of a sample.

    Parameters
    ----------
    X : array or DataFrame of shape (rows, dim)
        One row for each point.
    y : array, Series or DataFrame of shape (rows,) or (rows, k)
        Lower is better. Several columns are separate problems, which share the work on X.
    features
        Sets, families and names; families with options, as `{"family": NAME, OPTION: VALUE}`; and your own
        functions `f(X, y)`, as callables or as "module:function". One of these, or a list. After an @ a name
        can say what stands in y's place: "ela_meta@violation", "r2_l@rank" or an objective. The default is
        "munoz2021", with `mo`, `con` and `mixed` where the sample has what they describe. "all" is
        every feature that needs no further evaluations.
    bounds
        (low, high); one such pair for each variable; or pairs by column name. By default the box around X.
    variables
        Declarations by column name, with the keys `low`, `high`, `log`, `integer`, `choices`, `ordered`,
        `when` and `conditional`. pandas' category and bool count as declared. With declarations or a
        category, features see X on the unit box.
    objectives : array or DataFrame of shape (rows, m)
        Several objectives of one problem, instead of y. A feature of y is then given for each, and for the
        dominance rank.
    constraints, equalities : array or DataFrame of shape (rows, c)
        A row is feasible where every constraint is at most 0, or False, and every equality is within
        `tolerance` of 0. An infeasible row may lack its y.
    tolerance
        For the equalities.
    maximize
        Whether higher y is better; the features are then those of −y. For objectives: one flag for all, one
        for each, or the names of those to maximise.
    scale_x
        "minmax" maps each variable's bounds to [0, 1].
    scale_y
        "minmax" maps y to [0, 1], except for `entropy` and the ξ.
    seed
        Fixes random features.
    function
        What gave y, for the families that evaluate further points, such as "ela_conv". It takes one point
        within the bounds: an array, or a dict if `variables` are declared. Only those families call it, and
        only if they are named. Each counts its calls in a feature `costs_fun_evals`.
    batch
        Whether the function takes many points, as an array (rows, dim) or a DataFrame, and gives their y.
    budget
        The most points at which it may be called. Features that are sure to need more are refused before
        any call, and searches that would pass it are stopped with a `RunError`.

    Returns
    -------
    Series or DataFrame
        By feature name; a DataFrame has a row for each column of y. A feature that cannot be computed is NaN,
        with a warning. `attrs["reasons"]` says why, by feature (and first by column, for a DataFrame).

    Examples
    --------
    >>> import elahpc
    >>> X = elahpc.design({"a": (-5, 5), "b": (-5, 5)}, 200)[["a", "b"]]
    >>> y = 100 * (X["a"] ** 2 + X["b"] ** 2)
    >>> print(elahpc.compute_features(X, y, bounds=(-5, 5))["r2_q"].round(3))
    1.0
    """
    seed = check_seed(seed)
    given = UserSample.of(X, y, variables, objectives, constraints, equalities, tolerance)
    for name, rows in given.faults().items():
        refuse_rows(name, rows)
    given, box, dropped = given.within(bounds, seed)
    sample, scaling = given.sample(box, check_scaling(scale_x, "scale_x"), maximize), check_scaling(scale_y)
    if function is not None:
        turned = scale_x == "minmax", sample.is_maximized(0)
        own = user_function(function, batch, budget, given, dropped, box, *turned)
        sample = replace(sample, functions=(own,))
    whole = Batch.whole(sample, seed, scaling)
    selection = features_for(given, whole, features)
    if function is not None:
        check_calls(selection, len(sample.x), whole.dim, own.budget)
    for message in number_warnings(given.x, given.results, box) + [
        one.text for one in input_warnings(given, dropped)
    ]:
        warnings.warn(message, stacklevel=2)
    vectors = selection.compute(whole)
    reasons = [reasons_in_words(vectors, selection.names, problem) for problem in range(len(sample.y))]
    by_reason: dict[str, dict[str, None]] = {}
    for name, reason in (item for found in reasons for item in found.items()):
        by_reason.setdefault(reason, {})[name] = None
    for reason, names in by_reason.items():
        warnings.warn(f"NaN for {', '.join(names)}: {reason}", stacklevel=2)

    index = _index(selection.names).copy()
    if y is None or np.ndim(y) == 1:
        result = pd.Series(vectors.values[:, 0, 0], index=index, name="value")
        result.attrs = {"reasons": reasons[0], "scale_y": scaling}
    else:
        result = pd.DataFrame(vectors.values[..., 0].T, index=getattr(y, "columns", None), columns=index)
        result.attrs = {"reasons": dict(zip(result.index, reasons, strict=True)), "scale_y": scaling}
    return result
