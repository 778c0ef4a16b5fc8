"""A study as a lazy dataset of Dask arrays."""

import os
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from dask.base import tokenize

from elahpc.engine.lazy_graph import lazy_array
from elahpc.errors import InputError, unknown
from elahpc.features.custom import CustomFeature
from elahpc.features.fingerprints import Fingerprint
from elahpc.problems.catalogue import check_installed
from elahpc.store.format.attributes import method_attributes
from elahpc.store.format.coordinates import DIMS, GROUPS, REASON_ATTRIBUTES, coordinates, feature_attributes
from elahpc.store.format.origins import feature_origins
from elahpc.study.chunking import Chunking
from elahpc.study.description import Study
from elahpc.study.further_calls import check_budget
from elahpc.study.resolved import ResolvedStudy, resolve
from elahpc.user_code import UserCode

_CHUNKS = {"function": 1, "instance": -1, "dim": 1, "n": 1, "replicate": 250}
_MAX_CHUNKS = 500_000


def dataset(
    study: Study | str | os.PathLike[str],
    chunks: Mapping[str, int] | None = None,
    *,
    group: str | None = None,
) -> xr.Dataset:
    """A study's features as lazy Dask arrays. Nothing is computed until it is asked for.

    A chunk is computed once for all features, on the active Dask client if there is one. Datasets of equal
    studies share their tasks when they are computed together, and so do values and their reasons.

    Parameters
    ----------
    study
        A `Study`, a preset's name or a file's path.
    chunks
        Sizes by dimension, -1 for all. By default one function, all instances, one dim, one n and 250
        replicates.
    group
        As in a store: "estimates" gives the features of the samples themselves, and "reasons" and
        "estimates/reasons" give the code of the reason for each NaN.

    Returns
    -------
    xarray.Dataset
        A variable for each feature, over (function, instance, dim, n, replicate). Estimates have no
        replicate.

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=50, features="r2_q", replicates=10, problems={"suite": "bbob"})
    >>> noise = elahpc.dataset(study)["r2_q"].std("replicate").compute()
    >>> noise.shape
    (24, 1, 1, 1)
    """
    if group is not None and group not in GROUPS:
        raise unknown("group", group, GROUPS[1:])
    of_estimates, of_reasons = (part in (group or "") for part in ("estimates", "reasons"))
    resolved = resolve(Study.load(study))
    _check_computable(resolved)
    recipe, problems = resolved.recipe, resolved.problems
    chunking = Chunking.holding(problems.keys, resolved.replicates)
    labels = coordinates(resolved, chunking, problems.dims, resolved.n, resolved.replicates)
    steps = _steps(chunks or {}, tuple(len(labels[axis][1]) for axis in DIMS))
    first = recipe.first_replicate
    replicates = range(first, first + 1) if of_estimates else range(resolved.replicates)
    origins = feature_origins(recipe.selection)
    # As text, since Dask ignores the order of a dict, and the order of variables counts.
    token = tokenize(repr(resolved.keys), steps, _own_code(resolved), origins)
    array = lazy_array(resolved, chunking, replicates, steps, of_reasons, token)
    axes, array = (DIMS[:4], array[..., 0]) if of_estimates else (DIMS, array)
    variables = {
        name: (axes, array[row], REASON_ATTRIBUTES if of_reasons else attributes)
        for row, (name, attributes) in enumerate(feature_attributes(recipe.selection).items())
    }
    return xr.Dataset(
        variables,
        coords={name: label for name, label in labels.items() if set(label[0]) <= set(axes)},
        attrs=method_attributes(resolved) | {"study": resolved.keys} | origins,
    )


def _check_computable(study: ResolvedStudy) -> None:
    check_budget(study.recipe, study.cells, study.keys.get("budget"))
    for label, group in study.problems.group_of.items():
        if study.recipe.is_expensive(label):
            raise InputError(
                f"{label!r} is your own function, and a lazy dataset would call it again at every compute; "
                "use elahpc.run(study, 'out.zarr'), which saves each evaluation"
            )
        if group.suite is not None:
            check_installed(label, group.data)


def _own_code(study: ResolvedStudy) -> list[Any]:
    """Dask takes tasks with equal keys for one task, so keys must differ wherever users' code may."""
    features = (family for family in study.recipe.selection.families if isinstance(family, CustomFeature))
    codes = {id(own): own.code for own in (*features, *study.recipe.custom_problems.values())}  # type: ignore[attr-defined]
    return list(map(_identity, codes.values()))


def _identity(code: UserCode) -> Any:
    """Equal only for one and the same function, with unchanged settings."""
    try:
        function = code.load()
        return id(function), *Fingerprint.of(function)
    except ValueError:  # such as a factory that only the workers can import
        return uuid.uuid4().hex


def _steps(chunks: Mapping[str, int], shape: tuple[int, ...]) -> list[int]:
    if not isinstance(chunks, Mapping):
        raise InputError(f"chunks must be a dict such as {{'function': 24, 'replicate': 50}}, not {chunks!r}")
    for name, size in chunks.items():
        if name not in DIMS:
            raise unknown("dimension", name, DIMS)
        if not isinstance(size, (int, np.integer)) or (size < 1 and size != -1):
            raise InputError(f"chunks: {name} needs a positive whole number or -1, not {size!r}")
    sizes = (_CHUNKS | dict(chunks)).values()
    steps = [
        length if size == -1 else min(length, int(size)) for size, length in zip(sizes, shape, strict=True)
    ]
    if (count := np.prod(np.ceil(np.divide(shape, steps)))) > _MAX_CHUNKS:
        raise InputError(f"{count:,.0f} chunks are over the limit of {_MAX_CHUNKS:,}; choose larger chunks")
    return steps
