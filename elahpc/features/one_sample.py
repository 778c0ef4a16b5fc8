"""The features of one sample."""

import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from elahpc.errors import InputError
from elahpc.features.batch import Batch
from elahpc.features.inputs import check_sample, check_scaling
from elahpc.features.reasons import EXPLANATIONS, Reason
from elahpc.features.requests import FeatureRequest, select_features
from elahpc.features.selection import Vectors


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
    y: Any,
    features: FeatureRequest | Iterable[FeatureRequest] = "munoz2021",
    bounds: Any = None,
    *,
    scale_y: str | None = None,
    seed: int = 1,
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
        functions `f(X, y)`, as callables or as "module:function". One of these, or a list.
    bounds
        (low, high), or one such pair for each variable. By default the box around X.
    scale_y
        "minmax" maps y to [0, 1], except for `entropy` and the ξ.
    seed
        Fixes random features.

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
    if not isinstance(seed, (int, np.integer)) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")
    sample, scaling = check_sample(X, y, bounds), check_scaling(scale_y)
    whole = Batch.whole(sample, int(seed), scaling)
    selection = select_features(features, whole.dim, real_samples=whole.replicate(0).samples)
    vectors = selection.compute(whole)
    reasons = [reasons_in_words(vectors, selection.names, problem) for problem in range(len(sample.y))]
    by_reason: dict[str, dict[str, None]] = {}
    for name, reason in (item for found in reasons for item in found.items()):
        by_reason.setdefault(reason, {})[name] = None
    for reason, names in by_reason.items():
        warnings.warn(f"NaN for {', '.join(names)}: {reason}", stacklevel=2)

    index = _index(selection.names).copy()
    if np.ndim(y) == 1:
        result = pd.Series(vectors.values[:, 0, 0], index=index, name="value")
        result.attrs = {"reasons": reasons[0], "scale_y": scaling}
    else:
        result = pd.DataFrame(vectors.values[..., 0].T, index=getattr(y, "columns", None), columns=index)
        result.attrs = {"reasons": dict(zip(result.index, reasons, strict=True)), "scale_y": scaling}
    return result
