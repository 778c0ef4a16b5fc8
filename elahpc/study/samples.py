"""From evaluations to the samples that features see, with as many problems in each as can share its X."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elahpc.features.constraints import Constraints
from elahpc.features.encoding import mixed_sample
from elahpc.features.evaluating.function import Function
from elahpc.features.sample import Sample
from elahpc.problems.outputs import Outputs
from elahpc.sampling.designs import to_bounds
from elahpc.study.blocks import Key
from elahpc.study.recipe import Evaluated, Recipe


class Group(NamedTuple):
    """Problems that have the same bounds or variables and the same valid rows, and so share all work on X."""

    indices: list[int]
    valid: np.ndarray
    sample: Sample


def groups_of(
    recipe: Recipe,
    problems: Sequence[Key],
    evaluated: Evaluated,
    indices: Sequence[int],
    functions: Sequence[Function | None] = (),
) -> list[Group]:
    """For those at `indices` among the `problems` that were evaluated. `functions` has each, or none."""
    dim, finite = evaluated.unit.shape[1], np.isfinite(evaluated.y)
    boxes = evaluated.bounds if recipe.scale_x == "none" else np.full(evaluated.bounds.shape, (0.0, 1.0))
    alike: dict[tuple[Hashable, bytes], list[int]] = {}
    for index in indices:
        label = problems[index][0]
        if index in evaluated.outputs:
            finite[index] = recipe.outputs(label, dim).usable(evaluated.outputs[index])
        box = recipe.space(label, dim) or boxes[index].tobytes()
        alike.setdefault((box, finite[index].tobytes()), []).append(index)
    groups, units = [], dict[bytes, np.ndarray]()
    for (_, same_rows), members in alike.items():
        valid, bounds = finite[members[0]], boxes[members[0]]
        unit = units.setdefault(same_rows, evaluated.unit if valid.all() else evaluated.unit[valid])
        y, objectives, constraints = np.empty((len(members), len(unit))), [], []
        for row, index in enumerate(members):
            label, values = problems[index][0], evaluated.outputs_of(index)
            values = recipe.minimised(label, values if len(unit) == len(valid) else values[valid])
            y[row], several, limits = _parts(recipe.outputs(label, dim), values)
            objectives.append(several)
            constraints.append(limits)
        beside = (tuple(objectives), tuple(constraints)) if evaluated.outputs else ((), ())
        if space := recipe.space(problems[members[0]][0], dim):
            sample = mixed_sample(space, space.decode(unit), y, *beside)
        else:
            is_cube = np.ptp(bounds[:, 1] - bounds[:, 0]) == 0
            sample = Sample(to_bounds(unit, bounds), y, bounds, unit if is_cube else None, None, *beside)
        maximized = tuple(recipe.maximized(problems[index][0]) for index in members)
        own = tuple(functions[index] for index in members if functions)
        groups.append(Group(members, valid, replace(sample, maximized=maximized, functions=own)))
    return groups


def _parts(outputs: Outputs, values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, Constraints | None]:
    """y, the objectives if there are several, and the constraints. A row has all objectives or none."""
    if outputs.width == 1:
        return values[:, 0], None, None
    objectives, limits = map(np.ascontiguousarray, np.split(values, [len(outputs.objectives)], axis=1))
    objectives[~np.isfinite(objectives).all(axis=1)] = np.nan
    return (
        objectives[:, 0],
        objectives if outputs.has_several_objectives else None,
        Constraints(limits, len(outputs.equalities), outputs.tolerance) if outputs.has_constraints else None,
    )
