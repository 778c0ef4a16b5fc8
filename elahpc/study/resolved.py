"""A study in the form that the engine and the store use: every name looked up, and users' features tried."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from elahpc.features.custom import Trials
from elahpc.features.selection import Selection
from elahpc.study.blocks import Block
from elahpc.study.cautions import cautions
from elahpc.study.feature_choice import choose_features
from elahpc.study.further_calls import allowance
from elahpc.study.problem_groups import ProblemGroup
from elahpc.study.problem_index import ProblemIndex
from elahpc.study.recipe import Recipe
from elahpc.user_code import UserCode

if TYPE_CHECKING:
    from elahpc.study.description import Study


@dataclass(frozen=True, eq=False)
class ResolvedStudy:
    keys: dict[str, Any]
    """Those of a study file, as TOML or JSON can hold them. A store keeps these."""
    problems: ProblemIndex
    recipe: Recipe

    @property
    def n(self) -> list[int]:
        return sorted(self.keys["n"])

    @property
    def replicates(self) -> int:
        return self.keys["replicates"]["count"]

    @cached_property
    def cells(self) -> list[Block]:
        """All that it asks for, as one block for each dim and n."""
        names, start = self.recipe.selection.names, self.recipe.first_replicate
        problems = {dim: self.problems.at(dim) for dim in self.problems.dims}
        return [
            Block(dim, n, names, problems[dim], start, self.replicates) for dim in problems for n in self.n
        ]


def resolve(study: "Study") -> ResolvedStudy:
    """Imports and tries the user's own features, if there are any. It evaluates no expensive function."""
    keys = study.model_dump(mode="json", exclude={"features", "problems"}, exclude_none=True) | {
        "features": [UserCode(item).reference if callable(item) else item for item in study.features],
        "problems": [group.plain() for group in study.problems],
    }
    problems = ProblemIndex.of(study.problems, study.dims)
    bare = _without_features(keys, problems, study.module_folders)
    trials = partial(_trial_samples, bare)
    selection = choose_features(
        study.features, problems.outputs, problems.dims[0], study.module_folders, trials
    )
    recipe = replace(bare.recipe, selection=selection)
    cells = replace(bare, recipe=recipe).cells
    for cell in cells:
        selection.for_sample(cell.rows, cell.dim)  # refuses options that do not suit the dim
    recipe = replace(recipe, allowance=allowance(recipe, cells, study.budget))
    for caution in cautions(recipe, problems, bare.n[0]):
        warnings.warn(caution, stacklevel=1)
    return replace(bare, recipe=recipe)


def resolve_stored(keys: Mapping[str, Any]) -> ResolvedStudy:
    """All that the runs on a store have asked for, but with no features: the store lists those itself.

    Nothing is validated, since limits hold for each run and names may be unknown to this version.
    """
    groups = [ProblemGroup.model_construct(**group) for group in keys["problems"]]
    return _without_features(dict(keys), ProblemIndex.of(groups, keys.get("dims")), ())


def _without_features(
    keys: dict[str, Any], problems: ProblemIndex, folders: tuple[str, ...]
) -> ResolvedStudy:
    groups = problems.group_of.items()
    recipe = Recipe(
        seed=keys["seed"],
        design=keys["design"],
        scheme=keys["replicates"]["scheme"],
        fraction=keys["replicates"]["fraction"],
        scale_x=keys.get("scale_x", "none"),
        scale_y=keys["scale_y"],
        selection=Selection(),
        custom_problems={label: group.custom(folders) for label, group in groups if group.suite is None},
        data={label: group.data for label, group in groups if group.data},
    )
    return ResolvedStudy(keys, problems, recipe)


def _trial_samples(study: ResolvedStudy) -> Trials:
    """Of up to three problems, at the smallest and the largest dim and n."""
    for dim, n in dict.fromkeys((study.problems.dims[end], study.n[end]) for end in (0, -1)):
        problems = study.problems.at(dim)
        yield from study.recipe.trial_samples(problems[:: -(-len(problems) // 3)], dim, n)
