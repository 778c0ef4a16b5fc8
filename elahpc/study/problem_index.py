"""A study's problems spelled out: every function and instance, and the dims at which each is defined."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from elahpc.problems import catalogue
from elahpc.problems.outputs import Outputs
from elahpc.study.blocks import Key
from elahpc.study.problem_groups import ProblemGroup


@dataclass(frozen=True, eq=False)
class ProblemIndex:
    keys: list[Key]
    group_of: dict[str, ProblemGroup]
    """By the function's label, as is `dims_of`."""
    dims_of: dict[str, list[int]]

    @classmethod
    def of(cls, groups: Iterable[ProblemGroup], dims: Iterable[int] | None) -> Self:
        pairs = [(key, group) for group in groups for key in group.members()]
        group_of, asked = {label: group for (label, _), group in pairs}, sorted(dims or ())
        dims_of = {
            label: [group.own_dim] if group.own_dim else [dim for dim in asked if group.allows(label, dim)]
            for label, group in group_of.items()
        }
        return cls(list(dict.fromkeys(key for key, _ in pairs)), group_of, dims_of)

    @property
    def dims(self) -> list[int]:
        """Those at which some problem is defined."""
        return sorted({dim for dims in self.dims_of.values() for dim in dims})

    @property
    def outputs(self) -> list[Outputs]:
        """The different ones that its problems have at their least dim."""
        found = (
            group.outputs if group.suite is None else catalogue.outputs_of(label, self.dims_of[label][0])
            for label, group in self.group_of.items()
            if self.dims_of[label]
        )
        return list(dict.fromkeys(found))

    @property
    def has_discrete(self) -> bool:
        """Whether some problem has a variable that is not real."""
        spaces = (
            group.space if group.suite is None else catalogue.space_of(label, dim)
            for label, group in self.group_of.items()
            for dim in self.dims_of[label][:1]
        )
        return any(variable.is_discrete for space in spaces if space for variable in space.variables)

    def at(self, dim: int) -> tuple[Key, ...]:
        return tuple(key for key in self.keys if dim in self.dims_of[key[0]])

    def groups_for(self, problems: Iterable[Key]) -> list[ProblemGroup]:
        """Groups that hold just these of its problems."""
        instances: dict[str, list[int]] = {}
        for label, instance in problems:
            instances.setdefault(label, []).append(int(instance))
        groups: dict[Any, dict[str, Any]] = {}
        for label, numbers in instances.items():
            group, (suite, _, short) = self.group_of[label], label.partition(".")
            if group.suite is None:
                groups[label] = group.keys() | ({} if group.factory is None else {"instances": numbers})
            else:
                keys = {"suite": suite, "functions": [], "instances": numbers, "data": group.data}
                groups.setdefault((suite, *numbers), keys)["functions"].append(short)
        return [ProblemGroup(**keys) for keys in groups.values()]
