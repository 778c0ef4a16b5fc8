"""A study: what to measure, on which problems, at which sizes, how many times."""

import os
import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from elahpc.errors import InputError, unknown
from elahpc.features.catalogue import expand
from elahpc.features.custom import CustomFeature, Trials
from elahpc.features.inputs import check_scaling
from elahpc.features.selection import FeatureRequest, Selection, parse_custom, select_features
from elahpc.limits import MAX_DIM, MAX_PROBLEMS, MAX_REPLICATES, MAX_ROWS, MAX_VECTORS, check_sample_size
from elahpc.problems import catalogue
from elahpc.sampling.designs import DESIGNS
from elahpc.sampling.schemes import SCHEMES
from elahpc.settings import Settings, Whole, listed, one_of, ranged, read_toml, within
from elahpc.study.blocks import ESTIMATE, Block, Key
from elahpc.study.planning import Plan, plan_study
from elahpc.study.problem_groups import ProblemGroup
from elahpc.study.recipe import Recipe
from elahpc.user_code import UserCode

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}


def _feature(request: Any) -> FeatureRequest:
    if parse_custom(request) is None:
        expand(request)
    return request


_List = BeforeValidator(listed)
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
    """A frozen, validated study. It takes the keys of a study file, which docs/studies.md lists."""

    seed: Annotated[Whole, within(0, 2**63 - 1)] = 1
    features: Annotated[tuple[Annotated[Any, AfterValidator(_feature)], ...], _List] = ("munoz2021",)
    dims: Annotated[tuple[Annotated[Whole, within(1, MAX_DIM)], ...], _List, _Rising] | None = None
    n: Annotated[tuple[Annotated[Whole, within(1, MAX_ROWS)], ...], _List, _Rising]
    design: Annotated[str, one_of("design", DESIGNS)] = "lhs"
    scale_y: Annotated[str, BeforeValidator(check_scaling)] = "none"
    replicates: Annotated[
        Replicates, BeforeValidator(lambda keys: {"count": keys} if isinstance(keys, int) else keys)
    ] = Replicates()
    problems: Annotated[tuple[ProblemGroup, ...], _List]
    _folders: tuple[str, ...] = PrivateAttr(default_factory=lambda: (os.getcwd(),))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.dims is None and not all(entry.own_dim for entry in self.problems):
            raise InputError("dims: is missing; write, for example, dims = [2, 5]")
        labels = [entry.label for entry in self.problems if entry.suite is None]
        if twice := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"problems: two are named {twice[0]!r}; give each a name of its own")
        for entry in self.problems:
            if not any(self._dims_of[label] for label, _ in entry.members):
                label = entry.members[0][0]
                raise InputError(f"dims: {label} is defined at dim {catalogue.dims_in_words(label)} only")
        try:
            check_sample_size(self._all_dims[-1] * self.n[-1], self._all_dims[-1])
        except InputError as error:
            raise InputError(f"n: at dim {self._all_dims[-1]}, {error}") from None
        vectors = (
            sum(len(self._dims_of[label]) for label, _ in self._members) * len(self.n) * self.replicates.count
        )
        for size, limit, what in (
            (len(self._members), MAX_PROBLEMS, "problems"),
            (vectors, MAX_VECTORS, "vectors"),
        ):
            if size > limit:
                raise InputError(f"a study of {size:,} {what} is over the limit of {limit:,}")
        return self

    @classmethod
    def load(cls, source: "str | os.PathLike[str] | Study") -> "Study":
        """A preset by name, or a TOML file. Modules and data that a file names are looked for beside it."""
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
        for entry in keys["problems"] if isinstance(keys.get("problems"), list) else ():
            if isinstance(entry, dict) and isinstance(entry.get("data"), str):
                entry["data"] = path.parent / os.path.expanduser(entry["data"])
        try:
            study = cls(**keys)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        study._folders = (str(path.absolute().parent), *study._folders)
        return study

    @classmethod
    def _stored(cls, keys: dict[str, Any]) -> "Study":
        """All that the runs on a store have asked for. The limits hold for each run, not for the sum."""
        axes: dict[str, Any] = {axis: tuple(sorted(keys[axis])) for axis in ("dims", "n") if axis in keys}
        parts: dict[str, Any] = {
            "features": tuple(keys["features"]),
            "replicates": Replicates(**keys["replicates"]),
            "problems": tuple(ProblemGroup(**entry) for entry in keys["problems"]),
        }
        return cls.model_construct(**keys | axes | parts)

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
        """A study with other dims, n, replicates or features, or with some of its functions or instances.

        Functions are given by label, short name, number or suite.
        """
        keys: dict[str, Any] = {
            key: value
            for key, value in (("dims", dims), ("n", n), ("features", features))
            if value is not None
        }
        if replicates is not None:
            keys["replicates"] = self.replicates.model_dump() | {"count": replicates}
        kept = self._members
        if dims is not None:
            keys["dims"] = listed(dims)
            kept = [key for key in kept if self._entries[key[0]].own_dim in (None, *keys["dims"])]
        if functions is not None:
            labels = {label for name in ranged(functions) for label in self._labels_called(name)}
            kept = [key for key in kept if key[0] in labels]
        if instances is not None:
            wanted = ranged(instances)
            if missing := [number for number in wanted if number not in {key[1] for key in kept}]:
                raise InputError(f"instances: the study has no instance {missing[0]!r}")
            kept = [key for key in kept if key[1] in wanted]
        if not kept:
            raise InputError("none of the study's problems is left by this selection")
        if kept != self._members:
            keys["problems"] = self._entries_for(kept)
        return self.model_copy(update=keys)

    def plan(self, workers: int | None = None) -> Plan:
        """Blocks, core-hours, memory per worker and disk, for `workers` (by default this machine's cores)."""
        return plan_study(self._cells(), self._recipe, workers)

    def __getstate__(self) -> dict[str, Any]:
        """Without what it has cached, which holds loaded code."""
        return super().__getstate__() | {
            "__dict__": {key: getattr(self, key) for key in type(self).model_fields}
        }

    def _labels_called(self, name: int | str) -> list[str]:
        text = f"f{int(name):02}" if str(name).isdecimal() else str(name)
        found = [label for label in self._entries if text in (label, *label.split(".", 1))]
        if not found:
            raise unknown("function of this study", text, self._entries)
        return found

    def _entries_for(self, problems: Iterable[Key]) -> list[ProblemGroup]:
        """Entries that hold just these of its problems."""
        instances: dict[str, list[int]] = {}
        for label, instance in problems:
            instances.setdefault(label, []).append(int(instance))
        entries: dict[Any, dict[str, Any]] = {}
        for label, numbers in instances.items():
            entry, (suite, _, short) = self._entries[label], label.partition(".")
            if entry.suite is None:
                entries[label] = entry.keys() | ({} if entry.factory is None else {"instances": numbers})
            else:
                keys = {"suite": suite, "functions": [], "instances": numbers, "data": entry.data}
                entries.setdefault((suite, *numbers), keys)["functions"].append(short)
        return [ProblemGroup(**keys) for keys in entries.values()]

    @cached_property
    def _entries(self) -> dict[str, ProblemGroup]:
        return {label: entry for entry in self.problems for label, _ in entry.members}

    @cached_property
    def _members(self) -> list[Key]:
        return list(dict.fromkeys(key for entry in self.problems for key in entry.members))

    @cached_property
    def _dims_of(self) -> dict[str, list[int]]:
        return {
            label: [entry.own_dim]
            if entry.own_dim
            else [d for d in self.dims or () if entry.allows(label, d)]
            for label, entry in self._entries.items()
        }

    @cached_property
    def _all_dims(self) -> list[int]:
        return sorted({dim for dims in self._dims_of.values() for dim in dims})

    @cached_property
    def _selection(self) -> Selection:
        """Imports the user's own features, if any."""
        return select_features(self.features, self._all_dims[0], self._folders, self._trial_samples)

    def _trial_samples(self) -> Trials:
        """Of up to three problems, at its smallest and its largest dim and n."""
        recipe = self._recipe_with(())
        for dim, n in dict.fromkeys((self._all_dims[end], self.n[end]) for end in (0, -1)):
            problems = [key for key in self._members if dim in self._dims_of[key[0]]]
            yield from recipe.trial_samples(problems[:: -(-len(problems) // 3)], dim, n)

    @cached_property
    def _recipe(self) -> Recipe:
        return self._recipe_with(self._selection.custom)

    def _recipe_with(self, features: tuple[CustomFeature, ...]) -> Recipe:
        entries, scheme = self._entries.items(), self.replicates
        custom = {label: entry.custom(self._folders) for label, entry in entries if entry.suite is None}
        data = {label: entry.data for label, entry in entries if entry.data}
        return Recipe(
            self.seed, self.design, scheme.scheme, scheme.fraction, self.scale_y, features, custom, data
        )

    def _cells(self) -> list[Block]:
        """All that it asks for, as one block for each dim and n."""
        if absent := [label for label, dims in self._dims_of.items() if not dims]:
            more = f" and {len(absent) - 3} more" if len(absent) > 3 else ""
            warnings.warn(
                f"left out, as not defined at these dims: {', '.join(absent[:3])}{more}", stacklevel=1
            )
        start = 0 if self.replicates.scheme == "independent" else ESTIMATE
        names, cells = self._selection.names, []
        for dim in self._all_dims:
            problems = tuple(key for key in self._members if dim in self._dims_of[key[0]])
            cells += [Block(dim, n, names, problems, start, self.replicates.count) for n in self.n]
        return cells

    def _plain(self) -> dict[str, Any]:
        """As TOML or JSON can hold it."""
        keys = self.model_dump(mode="json", exclude={"features", "problems"}, exclude_none=True)
        features = [item if isinstance(item, str) else UserCode(item).reference for item in self.features]
        return keys | {"features": features, "problems": [entry.plain() for entry in self.problems]}
