"""Several sources joined into one set of results, which remembers what has been computed from it."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from elahpc.analysis.results.joining import check_origins, joined
from elahpc.analysis.results.reading import Readable, read_source
from elahpc.analysis.results.slabs import Slab, apply_task, compute_tasks, slab_task
from elahpc.analysis.results.sources import SAMPLE, Source, positions
from elahpc.errors import InputError, unknown
from elahpc.problems.labels import labels_called
from elahpc.settings import listed
from elahpc.study.feature_choice import features_called

Result = TypeVar("Result")

_KEPT_BYTES = 512e6  # smaller results are read, or computed, only once


class Lacking(InputError):
    """The results do not hold what an analysis needs. A page prints the message instead."""


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    sources: tuple[Source, ...]
    requested: pd.DataFrame
    """A row for each feature of each sample: feature, `SAMPLE`, finished, asked, source, sample, the
    source's `shared_noise`, and pairing.

    Replicates are paired between rows with the same dim, n and pairing, unless that is -1.
    """
    progress: bool = False
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return f"<results: {len(self.features)} features of {self.inventory['sample'].nunique():,} samples>"

    @cached_property
    def inventory(self) -> pd.DataFrame:
        """The rows of `requested` with a finished replicate."""
        return self.requested[self.requested["finished"] > 0].reset_index(drop=True)

    @cached_property
    def features(self) -> list[str]:
        return list(self.inventory["feature"].unique())

    @cached_property
    def samples(self) -> pd.DataFrame:
        """`SAMPLE` and source, by the number in the column sample of `inventory`."""
        return self.inventory.drop_duplicates("sample").set_index("sample").sort_index()[[*SAMPLE, "source"]]

    @property
    def finished_share(self) -> float:
        return float(self.requested["finished"].sum() / self.requested["asked"].sum())

    @property
    def are_stores(self) -> bool:
        return all(source.store is not None for source in self.sources)

    @cached_property
    def has_estimate(self) -> np.ndarray:
        """For each of `inventory`: whether its values are a store's, which also has the sample's own."""
        found = np.zeros(len(self.inventory), dtype=bool)
        for (number, feature), rows in self.inventory.groupby(["source", "feature"]).indices.items():
            found[rows] = (
                self.sources[number].store is not None and feature not in self.sources[number].changed
            )
        return found

    def definition(self, feature: str) -> str:
        holder = next(source for source in self.sources if feature in source.replicates)
        return str(holder.replicates[feature].attrs.get("long_name", ""))

    def select(self, replicates: int | None = None, **labels: Sequence[Any] | None) -> "Results":
        """Keep the given lists of feature, function, instance, dim and n, and the first `replicates`.

        A feature may be a set or a family, and a function a suite, a short name or a number.
        """
        requested = self.requested
        for axis, wanted in labels.items():
            if wanted is not None:
                present, wanted = list(self.inventory[axis].unique()), listed(wanted)
                matches = [match for label in wanted for match in _matches(axis, label, present)]
                requested = requested[requested[axis].isin(matches)]
        if replicates is not None:
            counts = {name: requested[name].clip(upper=replicates) for name in ("finished", "asked")}
            requested = requested.assign(**counts)
        if not (requested["finished"] > 0).any():
            raise InputError("no finished results match the selection")
        return replace(self, requested=requested)

    def kept(self, compute: Callable[..., Result], *arguments: Hashable) -> Result:
        """`compute(self, *arguments)`, done once."""
        key = (compute, *arguments)
        if key not in self._kept:
            self._kept[key] = compute(self, *arguments)
        return self._kept[key]

    def map_slabs(self, function: Callable[[Slab], Result], title: str) -> list[Result]:
        """`function` of the slab of each feature and dim, under Dask."""
        fits = 8 * self.inventory["finished"].sum() <= _KEPT_BYTES
        slabs = self.kept(_loaded_slabs) if fits else _lazy_slabs(self)
        return compute_tasks([apply_task(function, slab) for slab in slabs], title, self.progress)

    def read(self, samples: Sequence[int]) -> list[Slab]:
        """The slab of each feature, for some samples of one dim."""
        chosen = replace(
            self, requested=self.inventory[self.inventory["sample"].isin(samples)], progress=False
        )
        return _loaded_slabs(chosen)

    def estimates(self) -> np.ndarray:
        """The feature of the sample itself for each of `inventory`; NaN unless it `has_estimate`."""
        estimates = np.full(len(self.inventory), np.nan)
        for (number, feature), inventory in self.inventory.groupby(["source", "feature"], sort=False):
            source = self.sources[number]
            if source.store is not None and feature not in source.changed:
                stored = source.store.estimates[feature].transpose(*SAMPLE)
                estimates[inventory.index] = stored.to_numpy()[tuple(positions(stored, inventory))]
        return estimates

    def require(self, axis: str, purpose: str) -> None:
        """Raise `Lacking` unless some samples differ in `axis` alone; or, for replicate, have several."""
        if axis == "replicate":
            several = self.inventory["finished"].max() > 1
        else:
            others = ["dim", "n"] if axis == "function" else [other for other in SAMPLE if other != axis]
            several = self.samples.groupby(others)[axis].nunique().max() > 1
        if not several:
            word = "sample size" if axis == "n" else axis
            raise Lacking(f"{purpose} needs at least two {word}s; these results have one")


ResultsLike: TypeAlias = Results | Readable | Sequence[Readable]


def _matches(axis: str, label: Any, present: list[Any]) -> list[Any]:
    if label in present:
        return [label]
    found = []
    if axis == "function":
        found = labels_called(label, present)
    elif axis == "feature":
        with suppress(InputError):
            found = features_called(str(label), present)
    else:
        shown = ", ".join(map(str, sorted(present)[:20])) + (", ..." if len(present) > 20 else "")
        raise InputError(f"there are no finished results with {axis} = {label}; there are some with {shown}")
    if not found:
        raise unknown(f"{axis} of these results", label, present)
    return found


def _lazy_slabs(results: Results) -> list[Any]:
    features = results.inventory["feature"].astype(pd.CategoricalDtype(results.features))
    groups = results.inventory.groupby([features, "dim"], observed=True)
    return [slab_task(results.sources, inventory) for _, inventory in groups]


def _loaded_slabs(results: Results) -> list[Any]:
    return compute_tasks(_lazy_slabs(results), "Reading", results.progress)


def open_results(
    results: ResultsLike,
    *,
    features: Sequence[str] | None = None,
    functions: Sequence[int | str] | None = None,
    instances: Sequence[int] | None = None,
    dims: Sequence[int] | None = None,
    n: Sequence[int] | None = None,
    replicates: int | None = None,
    progress: bool = False,
) -> Results:
    """Open results, join them and select from them.

    Parameters
    ----------
    results
        A store's path, a dataset, a table of features, or a list of those. A table has a row for each run; a
        column `function`; perhaps `instance`, `dim` and `n` (else 1); and a column for each feature.
    features, functions, instances, dims, n
        Those to keep, named as in `Study.select`.
    replicates
        Keeps only so many, from the first on.
    progress
        Whether analyses show their progress on standard error.

    Returns
    -------
    Results
        Pass it to any analysis. What analyses share is then computed only once.

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=[50, 100], features=["fdc", "r2_q"], problems={"suite": "bbob"})
    >>> results = elahpc.dataset(study.select(replicates=20))
    >>> elahpc.analysis.open_results(results, functions=[1, 8], n=[50])
    <results: 2 features of 2 samples>
    """
    opened = results if isinstance(results, Results) else _opened(results)
    if progress and not opened.progress:
        opened = replace(opened, progress=True)
    labels = {"feature": features, "function": functions, "instance": instances, "dim": dims, "n": n}
    if replicates is not None or any(wanted is not None for wanted in labels.values()):
        opened = opened.select(replicates, **labels)
    if not isinstance(results, Results):
        check_origins(opened.sources, opened.features, set(opened.samples["function"]))
    return opened


def _opened(given: Readable | Sequence[Readable]) -> Results:
    sources = tuple(map(read_source, given if isinstance(given, list | tuple) else [given]))  # type: ignore[arg-type]
    if not sources:
        raise InputError("no results were given")
    opened = Results(sources, joined(sources))
    if opened.inventory.empty:
        raise InputError(f"nothing is finished yet in {', '.join(source.name for source in sources)}")
    return opened
