"""A study: what to measure, on which problems, at which sizes, how many times."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from elahpc.errors import InputError, unknown
from elahpc.features.requests import FeatureRequest, checked_request
from elahpc.features.user_input.arrays import check_scaling
from elahpc.limits import MAX_DIM, MAX_PROBLEMS, MAX_REPLICATES, MAX_ROWS, MAX_VECTORS, check_sample_size
from elahpc.problems import catalogue
from elahpc.problems.labels import labels_called
from elahpc.sampling.designs import DESIGNS
from elahpc.sampling.schemes import SCHEMES
from elahpc.settings import Settings, Whole, absolute_path, listed, one_of, ranged, read_toml, within
from elahpc.study.feature_choice import features_by_default
from elahpc.study.planning import Plan, plan_study
from elahpc.study.problem_groups import ProblemGroup
from elahpc.study.problem_index import ProblemIndex
from elahpc.study.resolved import resolve

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}

_List = BeforeValidator(listed)
_Folder = Annotated[str, BeforeValidator(absolute_path)]
_Rising = AfterValidator(lambda numbers: tuple(sorted(set(numbers))))


class Replicates(Settings):
    scheme: Annotated[str, one_of("scheme", SCHEMES)] = "bootstrap"
    count: Annotated[Whole, within(1, MAX_REPLICATES)] = 100
    fraction: Annotated[float, Field(gt=0, lt=1)] = 0.5

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.fraction != 0.5 and self.scheme != "subsample":
            raise InputError("fraction goes only with scheme = 'subsample'")
        return self


class Study(Settings):
    """What to measure, on which problems, at which sizes, how many times. It is validated and frozen.

    The parameters are the keys of a study file, which docs/studies.md describes.

    Parameters
    ----------
    problems
        One dict or a list of them, each with a `suite` of benchmarks, or your own `callable` or `factory`.
    n
        Points per dimension: one number or a list.
    dims
        Numbers of variables. It may be left out if bounds or variables fix the dim of every problem.
    features
        As in `compute_features`. By default "munoz2021", with `mo`, `con` and `mixed` where a problem has
        what they describe.
    replicates
        Their number, or a dict with `count`, `scheme` and `fraction`.
    design
        "lhs", "improved_lhs", "sobol" or "uniform".
    scale_x
        "minmax" maps each problem's bounds to [0, 1].
    scale_y
        "minmax" maps each replicate's y to [0, 1].
    seed
        Fixes designs, resamples and random features.
    budget
        The most calls in all: for the samples of your own callables, and by the families that evaluate
        further points. A study that is expected to need more is refused.
    module_folders
        Where else to look for the modules of "module:function". By default the working folder.

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=50, features="r2_q", replicates=10, problems={"suite": "bbob"})
    >>> study.dims, study.replicates.count
    ((2,), 10)
    """

    seed: Annotated[Whole, within(0, 2**63 - 1)] = 1
    features: Annotated[tuple[Annotated[Any, AfterValidator(checked_request)], ...], _List] = ("munoz2021",)
    dims: Annotated[tuple[Annotated[Whole, within(1, MAX_DIM)], ...], _List, _Rising] | None = None
    n: Annotated[tuple[Annotated[Whole, within(1, MAX_ROWS)], ...], _List, _Rising]
    design: Annotated[str, one_of("design", DESIGNS)] = "lhs"
    scale_x: Annotated[str, BeforeValidator(lambda name: check_scaling(name, "scale_x"))] = "none"
    scale_y: Annotated[str, BeforeValidator(check_scaling)] = "none"
    replicates: Annotated[
        Replicates, BeforeValidator(lambda keys: {"count": keys} if isinstance(keys, int) else keys)
    ] = Replicates()
    problems: Annotated[tuple[ProblemGroup, ...], _List]
    budget: Annotated[Whole, within(0, 2**63 - 1)] | None = None
    module_folders: Annotated[tuple[_Folder, ...], _List] = Field(
        default_factory=lambda: (os.getcwd(),), exclude=True, repr=False
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.dims is None and not all(group.own_dim for group in self.problems):
            raise InputError("dims: is missing; write, for example, dims = [2, 5]")
        labels = [group.label for group in self.problems if group.suite is None]
        if twice := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"problems: two are named {twice[0]!r}; give each a name of its own")
        index = ProblemIndex.of(self.problems, self.dims)
        for members in (group.members() for group in self.problems):
            if not any(index.dims_of[label] for label, _ in members):
                label = members[0][0]
                raise InputError(f"dims: {label} is defined at dim {catalogue.dims_in_words(label)} only")
        try:
            check_sample_size(index.dims[-1] * self.n[-1], index.dims[-1])
        except InputError as error:
            raise InputError(f"n: at dim {index.dims[-1]}, {error}") from None
        vectors = (
            sum(len(index.dims_of[label]) for label, _ in index.keys) * len(self.n) * self.replicates.count
        )
        for size, limit, what in (
            (len(index.keys), MAX_PROBLEMS, "problems"),
            (vectors, MAX_VECTORS, "vectors"),
        ):
            if size > limit:
                raise InputError(f"a study of {size:,} {what} is over the limit of {limit:,}")
        if "features" not in self.model_fields_set:
            object.__setattr__(self, "features", features_by_default(index.outputs, index.has_discrete))
        return self

    @classmethod
    def load(cls, source: "str | os.PathLike[str] | Study") -> "Study":
        """A preset, or the study in a TOML file.

        Parameters
        ----------
        source
            A preset's name or a file's path. Modules and data that a file names are looked for beside it.

        Returns
        -------
        Study
            A Study that is given comes back as it is.

        Examples
        --------
        >>> import elahpc
        >>> elahpc.Study.load("munoz2021").dims
        (2, 5, 10, 20)
        """
        if isinstance(source, Study):
            return source
        if not isinstance(source, (str, os.PathLike)):
            raise InputError(f"a study is a Study, a preset's name or a file's path, not {source!r:.60}")
        path = Path(source)
        if not path.is_file() and str(source) in PRESETS:
            return cls(**read_toml(PRESETS[str(source)]))
        if not path.exists() and not path.suffix and len(path.parts) <= 1:
            raise unknown("preset or study file", str(source), PRESETS)
        keys = read_toml(path)
        for group in keys["problems"] if isinstance(keys.get("problems"), list) else ():
            if isinstance(group, dict) and isinstance(group.get("data"), str):
                group["data"] = path.parent / os.path.expanduser(group["data"])
        try:
            folders = listed(keys.get("module_folders", [".", os.getcwd()]))
            keys["module_folders"] = [path.parent / os.path.expanduser(str(folder)) for folder in folders]
            return cls(**keys)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def select(
        self,
        *,
        dims: Iterable[int] | int | None = None,
        n: Iterable[int] | int | None = None,
        replicates: int | None = None,
        functions: Iterable[int | str] | int | str | None = None,
        instances: Iterable[int | str] | int | str | None = None,
        features: Iterable[FeatureRequest] | FeatureRequest | None = None,
    ) -> "Study":
        """A study with other sizes or features, or with some of its problems.

        Parameters
        ----------
        dims, n, replicates, features
            These replace the study's own.
        functions
            Those to keep, by label, short name, number or suite. "1-5" is a range.
        instances
            Those to keep.

        Returns
        -------
        Study
            A new one; this one does not change.

        Examples
        --------
        >>> import elahpc
        >>> elahpc.Study.load("munoz2021").select(dims=[2, 5], functions="1-5").dims
        (2, 5)
        """
        keys: dict[str, Any] = {
            key: value
            for key, value in (("dims", dims), ("n", n), ("features", features))
            if value is not None
        }
        if features is None and "features" not in self.model_fields_set:
            keys["features"] = None  # the default follows the problems that are left
        if replicates is not None:
            keys["replicates"] = self.replicates.model_dump() | {"count": replicates}
        index = ProblemIndex.of(self.problems, self.dims)
        kept = index.keys
        if dims is not None:
            keys["dims"] = listed(dims)
            kept = [key for key in kept if index.group_of[key[0]].own_dim in (None, *keys["dims"])]
        if functions is not None:
            labels = set[str]()
            for name in ranged(functions):
                if not (found := labels_called(name, index.group_of)):
                    raise unknown("function of this study", name, index.group_of)
                labels.update(found)
            kept = [key for key in kept if key[0] in labels]
        if instances is not None:
            wanted = ranged(instances)
            if missing := [number for number in wanted if number not in {key[1] for key in kept}]:
                raise InputError(f"instances: the study has no instance {missing[0]!r}")
            kept = [key for key in kept if key[1] in wanted]
        if not kept:
            raise InputError("none of the study's problems is left by this selection")
        if kept != index.keys:
            keys["problems"] = index.groups_for(kept)
        return self.model_copy(update=keys)

    def plan(self, workers: int | None = None) -> Plan:
        """Forecast what a run will take.

        Parameters
        ----------
        workers
            Their number. By default this machine's cores.

        Returns
        -------
        Plan
            It has `vectors`, `blocks`, `core_hours`, `memory_per_worker` and `disk` in bytes, the
            `evaluations` of your own functions, the `further_evaluations` that families make of any problem,
            and `cells`, a table of those by dim and n.

        Examples
        --------
        >>> import elahpc
        >>> elahpc.Study.load("munoz2021").plan(workers=64).vectors
        14400000
        """
        return plan_study(resolve(self), workers)
