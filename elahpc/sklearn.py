"""Landscape features as a step of a scikit-learn pipeline."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from elahpc.errors import InputError
from elahpc.features.one_sample import compute_features
from elahpc.features.requests import select_features, without_target
from elahpc.sampling.schemes import replicate_rows
from elahpc.store.folder import read_attributes
from elahpc.study.description import Study

__all__ = ["LandscapeFeatures"]

_SETTINGS = {"features": "unitless", "scale_x": "none", "scale_y": "none", "seed": 1}
_OTHER_SIZE = 1.25  # a factor on the rows, from which features that follow the size are noticeably off


class LandscapeFeatures(TransformerMixin, BaseEstimator):
    """Turns a list of samples into a table of features, with a row for each.

    A sample is `(X, y)`, `(X, y, bounds)`, or a dict of arguments for `elahpc.compute_features`. In place of
    the list, every method also takes a table that has the features already, such as `elahpc.table` gives. So
    a pipeline can be trained on a study and used on new samples.

    Parameters
    ----------
    features
        As in `compute_features`. By default the study's, or else the set "unitless", which no unit of X or y
        can move.
    study
        A `Study`, a preset's name, a study file or a store, whose features, scaling and seed are taken. A
        sample of another size than the study's gets a warning.
    bounds
        For the samples that have none of their own. By default the box around each.
    scale_x, scale_y, seed
        As in `compute_features`. With a study, they must be left out or agree with it.
    finite
        Whether a value that is NaN or infinite gives way, with a warning, to its feature's median in
        training; or to 0 if the feature had no value there.

    Examples
    --------
    >>> import elahpc
    >>> from elahpc.sklearn import LandscapeFeatures
    >>> X = elahpc.design({"a": (-5, 5), "b": (-5, 5)}, 200)[["a", "b"]]
    >>> samples = [(X, X["a"] + X["b"]), (X, X["a"] ** 2 + X["b"] ** 2)]
    >>> LandscapeFeatures("r2_l").fit_transform(samples)["r2_l"].round(1).abs().tolist()
    [1.0, 0.0]
    """

    def __init__(
        self,
        features: Any = None,
        *,
        study: Study | str | os.PathLike[str] | None = None,
        bounds: Any = None,
        scale_x: str | None = None,
        scale_y: str | None = None,
        seed: int | None = None,
        finite: bool = True,
    ) -> None:
        self.features, self.study, self.bounds = features, study, bounds
        self.scale_x, self.scale_y, self.seed, self.finite = scale_x, scale_y, seed, finite

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the names of the features and their medians from the samples in X."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """`fit` and `transform`, with each feature computed once."""
        return self._filled(self._fit(X))

    def transform(self, X: Any) -> pd.DataFrame:
        """The features of the samples in X, in the columns that `fit` found."""
        names, table = self.get_feature_names_out(), self._table(X)
        if missing := [name for name in names if name not in table]:
            raise InputError(f"these samples lack the feature {missing[0]!r}, which those in training had")
        return self._filled(table[names])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns of the table."""
        check_is_fitted(self, "medians_")
        return self.medians_.index.to_numpy(dtype=object)

    def _fit(self, samples: Any) -> pd.DataFrame:
        """The study is read here, so that a fitted pipeline works without it."""
        keys = {} if self.study is None else _study_keys(self.study, self.features is None)
        given = {key: value for key in _SETTINGS if (value := getattr(self, key)) is not None}
        self.settings_ = {key: keys.get(key, usual) for key, usual in _SETTINGS.items()}
        for key in given.keys() - {"features"} if keys else ():
            if given[key] != self.settings_[key]:
                raise InputError(f"{key} is {given[key]!r}, but the study has {self.settings_[key]!r}")
        self.settings_ |= given
        self.study_sizes_ = _sizes(keys) if keys else set()
        table = self._table(samples)
        self.medians_ = table.where(np.isfinite(table)).median().fillna(0.0)
        return table

    def _table(self, samples: Any) -> pd.DataFrame:
        if isinstance(samples, pd.DataFrame):
            return self._known_columns(samples)
        if (
            not isinstance(samples, Iterable)
            or isinstance(samples, Mapping)
            or not (samples := list(samples))
        ):
            raise InputError("needs a list of samples, each (X, y), or a table of their features")
        rows = []
        for number, sample in enumerate(samples):
            try:
                rows.append(self._vector(sample))
            except InputError as error:
                raise InputError(f"sample {number} (counted from 0): {error}") from None
        return pd.DataFrame(rows).reset_index(drop=True).rename_axis(columns=None)

    def _known_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        asked = select_features(
            self.settings_["features"], available=("function", "objectives", "constraints")
        )
        wanted = {*asked.names}
        if not (names := [name for name in table if {name, without_target(str(name))} & wanted]):
            raise InputError(
                f"the table has none of the features, such as {asked.names[0]!r}; give samples in a list"
            )
        return table[names].astype(np.float64)

    def _vector(self, sample: Any) -> pd.Series:
        if isinstance(sample, tuple | list) and len(sample) in (2, 3):
            sample = dict(zip(("X", "y", "bounds"), sample, strict=False))
        if not isinstance(sample, Mapping) or "X" not in sample or sample.keys() & _SETTINGS:
            raise InputError(
                "must be (X, y), (X, y, bounds), or a dict with X and further arguments that describe it"
            )
        vector = compute_features(**{"bounds": self.bounds, **sample}, **self.settings_)
        if not isinstance(vector, pd.Series):
            raise InputError("y must have the shape (rows,)")
        rows, dim = len(sample["X"]), np.size(sample["X"]) // len(sample["X"])
        if self.study_sizes_ and not any(
            own_dim == dim and 1 / _OTHER_SIZE < rows / own_rows < _OTHER_SIZE
            for own_rows, own_dim in self.study_sizes_
        ):
            warnings.warn(
                f"the study has no sample of about {rows:,} rows in {dim} variables. Many features change "
                "with those numbers, so a model that was trained on it may mislead",
                stacklevel=2,
            )
        return vector

    def _filled(self, table: pd.DataFrame) -> pd.DataFrame:
        lacking = ~np.isfinite(table)
        if not (self.finite and lacking.any(axis=None)):
            return table
        warnings.warn(
            f"{lacking.sum().sum():,} of {table.size:,} values were not finite, and are now the medians from "
            f"training: in {', '.join(table.columns[lacking.any()])}",
            stacklevel=3,
        )
        return table.mask(lacking).fillna(self.medians_)


def _study_keys(study: Any, for_features: bool) -> dict[str, Any]:
    """Those of a study file, with the `dims` that it has."""
    if isinstance(study, str | os.PathLike) and Path(study).is_dir():
        attributes = read_attributes(Path(study))
        if for_features and (own := list(attributes["custom_features"])):
            raise InputError(
                f"{study} has your own feature {own[0]!r}, and opening a store runs no code; give the study "
                "itself, or name the `features`"
            )
        return attributes["study"] | {"dims": attributes["layout"]["dim"]}
    loaded = Study.load(study)
    dims = {*(loaded.dims or ()), *(group.own_dim for group in loaded.problems if group.own_dim)}
    return dict(loaded) | {"dims": dims, "replicates": dict(loaded.replicates)}


def _sizes(keys: Mapping[str, Any]) -> set[tuple[int, int]]:
    """The rows and the dim of a study's samples, and of their replicates."""
    scheme, fraction = keys["replicates"]["scheme"], keys["replicates"]["fraction"]
    samples = {(dim * n, dim) for dim in keys["dims"] for n in keys["n"]}
    return samples | {(replicate_rows(scheme, rows, fraction), dim) for rows, dim in samples}
