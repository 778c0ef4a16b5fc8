"""Features of fresh samples and of their resamples: what error bars and forecasts are measured against."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

import numpy as np

import elahpc
from benchmarks.problem_kinds import PLAIN, Functions, Kind
from elahpc.features.batch import Batch
from elahpc.features.catalogue import FAMILIES
from elahpc.features.family import RANK, VIOLATION
from elahpc.features.grid.grid_family import GridFamily
from elahpc.features.requests import select_features
from elahpc.features.sample import Sample
from elahpc.features.selection import Selection
from elahpc.problems.catalogue import allows, members
from elahpc.profiling.calibration import MIXED
from elahpc.profiling.error_bars import resampled_features, standard_errors
from elahpc.sampling.designs import draw_design
from elahpc.sampling.halves import halves, three_quarters
from elahpc.sampling.schemes import replicate_counts

DIMS, SIZES, DESIGNS = (2, 5, 10), (50, 100, 250), ("lhs", "uniform")
SEED = 7


@dataclass(frozen=True)
class Group:
    """Features that are measured together, and how thoroughly."""

    name: str
    families: tuple[str, ...]
    fresh: int
    """Fresh samples, which give the true mean and standard deviation."""
    resampled: int
    """How many of them get error bars."""
    resamples: int
    step: int
    """A cell takes every `step`-th function, from a start that moves on with the size and the dim."""
    kind: Kind = PLAIN

    @property
    def names(self) -> tuple[str, ...]:
        return self.selection.names

    @property
    def selection(self) -> Selection:
        return select_features(self.families, available=("objectives", "constraints"))

    @property
    def labels(self) -> list[str]:
        """Of its features' lines in the table of calibration."""
        return [name + f"@{MIXED}" * self.kind.mixed for name in self.names]

    def functions(self, cell: "Cell") -> slice:
        start = sum(cell.n > n for n in SIZES) + DIMS.index(cell.dim)
        return slice(start % self.step, None, self.step)


# `ela_level` costs three times as much as all other families together.
_ON_GRIDS = tuple(name for name, family in FAMILIES.items() if isinstance(family, GridFamily))
_MOST = tuple(
    name
    for name, family in FAMILIES.items()
    if family.describes_y and name not in ("ela_level", "scaled", *_ON_GRIDS)
)
GROUPS = (
    Group("most", _MOST, 50, 2, 40, 1),
    Group("level", ("ela_level",), 30, 1, 40, 3),
    Group("scaled", ("scaled",), 40, 1, 40, 1),
    Group("con", ("con",), 50, 2, 40, 1, Kind(constraints=True, objectives=0.5)),
    Group("mo", ("mo",), 40, 1, 40, 1, Kind(objectives=1)),
)
"""With `GRIDS`, each feature once. Rates and spreads come from these."""
GRIDS = Group("grids", _ON_GRIDS, 30, 1, 40, 3)
_OF_Y = (*_MOST, "scaled")
SETTINGS = (
    Group("mixed", _OF_Y, 30, 1, 40, 3, Kind(mixed=True)),
    Group("mixed-con-mo", ("con", "mo"), 30, 1, 40, 3, Kind(mixed=True, constraints=True, objectives=1)),
    Group("rank", tuple(f"{name}@{RANK}" for name in _OF_Y), 30, 1, 40, 3, Kind(objectives=1)),
    Group("violation", tuple(f"{name}@{VIOLATION}" for name in _OF_Y), 30, 1, 40, 3, Kind(constraints=True)),
)
"""The same features on mixed variables, or with another target than y."""


@dataclass(frozen=True)
class Cell:
    """24 functions on one kind and size of design. `suite` is "bbob" or "others"."""

    suite: str
    design: str
    dim: int
    n: int

    @property
    def rows(self) -> int:
        return self.dim * self.n

    @property
    def problems(self) -> list[tuple[str, int]]:
        if self.suite == "bbob":
            return members("bbob", instances=[1 + self.dim + DESIGNS.index(self.design)])
        classic = [pair for pair in members("classic") if allows(pair[0], min(DIMS))]
        return [*classic[3::7][:16], *members("cec2013")[2::7], *members("mabbob", instances=range(1, 5))]


def cells(suite: str) -> list[Cell]:
    return [Cell(suite, design, dim, n) for n, dim, design in product(SIZES, DIMS, DESIGNS)]


def large_cells(suite: str) -> list[Cell]:
    """20 times the smallest size, for the forecast of rows."""
    return [Cell(suite, "uniform", 2, 1000), Cell(suite, "lhs", 5, 1000)]


@lru_cache(maxsize=4)
def _functions(cell: Cell) -> Functions:
    return Functions([elahpc.problem(label, cell.dim, instance) for label, instance in cell.problems])


@lru_cache(maxsize=64)
def sample(cell: Cell, number: int, kind: Kind = PLAIN) -> Sample:
    return kind.sample(_functions(cell), draw_design(cell.design, cell.rows, cell.dim, SEED, number), cell.n)


def _part(cell: Cell, group: Group, number: int) -> Sample:
    whole = sample(cell, number, group.kind)
    return whole.of_problems(np.arange(len(whole.y))[group.functions(cell)])


def _kept(cache: Path, cell: Cell, name: str, compute: Callable[[], list]) -> np.ndarray:
    path = cache / f"{cell.suite}-{cell.design}-{cell.dim}-{cell.n}-{name}.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, np.array(compute()))
    return np.load(path)


def _whole(cell: Cell, group: Group, number: int) -> Batch:
    return Batch.whole(_part(cell, group, number), SEED + number)


def fresh_values(cell: Cell, group: Group, cache: Path) -> np.ndarray:
    """(fresh samples, functions, features)."""
    selection = group.selection

    def compute() -> list:
        return [
            selection.compute(_whole(cell, group, number)).values[..., 0] for number in range(group.fresh)
        ]

    return _kept(cache, cell, group.name, compute).swapaxes(-1, -2)


def _resamples(scheme: str, x: np.ndarray, count: int, seed: int) -> Iterator[np.ndarray]:
    if scheme == "halves":
        return halves(x, count // 2, seed)
    if scheme == "three_quarters":
        return three_quarters(x, count, seed)
    return (replicate_counts(scheme, *x.shape, seed, number) for number in range(count))


def resampled_values(
    cell: Cell, group: Group, cache: Path, scheme: str = "halves", names: Sequence[str] = ()
) -> np.ndarray:
    """(resamples, the first few fresh samples, functions, features), under any scheme of a study too."""
    selection = group.selection.only(names or group.names)

    def vectors(number: int) -> np.ndarray:
        whole = _whole(cell, group, number)
        resamples = _resamples(scheme, whole.sample.x, group.resamples, whole.seed)
        return resampled_features(whole, selection, resamples, group.resamples).mT

    found = _kept(cache, cell, f"{group.name}-{scheme}", lambda: list(map(vectors, range(group.resampled))))
    return found.transpose(1, 0, 3, 2)


@dataclass(frozen=True)
class Truth:
    """Each is (functions, features), over finite values. Both are NaN where a feature does not vary."""

    mean: np.ndarray
    deviation: np.ndarray


def truth(cell: Cell, group: Group, cache: Path) -> Truth:
    values = np.ma.masked_invalid(fresh_values(cell, group, cache))
    mean, deviation = values.mean(axis=0).filled(np.nan), values.std(axis=0, ddof=1).filled(np.nan)
    varies = (deviation > 1e-9 * np.abs(mean)) & (2 * values.count(axis=0) >= len(values))
    return Truth(np.where(varies, mean, np.nan), np.where(varies, deviation, np.nan))


def estimates(cell: Cell, group: Group, cache: Path) -> tuple[np.ndarray, np.ndarray]:
    """Values and standard errors as `profile` gives them, each (samples, functions, features)."""
    values = fresh_values(cell, group, cache)[: group.resampled]
    larger = partial(resampled_values, cell, group, cache, "three_quarters")
    return values, standard_errors(group.selection, values, resampled_values(cell, group, cache), larger)
