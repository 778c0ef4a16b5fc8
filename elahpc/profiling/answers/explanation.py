"""All answers for one sample: which questions its rows allow, and the tables that hold the answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from elahpc.errors import InputError
from elahpc.limits import MAX_EXPLAINED_DIM, MAX_EXPLAINED_LABELS, MAX_EXPLAINED_OBJECTIVES
from elahpc.profiling.answers.advice import rules_of_thumb
from elahpc.profiling.answers.answer import Answer, unknown
from elahpc.profiling.answers.basins import multimodal
from elahpc.profiling.answers.best_point import best_at_bound
from elahpc.profiling.answers.binding import constraint_binds
from elahpc.profiling.answers.conditioning import ill_conditioned
from elahpc.profiling.answers.conflict import objectives_conflict
from elahpc.profiling.answers.dependence import Dependence, dependence
from elahpc.profiling.answers.flatness import plateaus
from elahpc.profiling.answers.ruggedness import rugged
from elahpc.profiling.answers.sensitivity import COLUMNS, variance_shares
from elahpc.profiling.answers.separability import separable
from elahpc.profiling.cautions import Spelling, as_keyword, model_cautions
from elahpc.profiling.crowding import CROWDED, crowded_share
from elahpc.profiling.models.landscape import Landscape
from elahpc.profiling.models.points import Points
from elahpc.profiling.preparation import Prepared

QUESTIONS: dict[str, Callable[[Landscape], Answer]] = {
    question.__name__: question
    for question in (rugged, separable, multimodal, ill_conditioned, plateaus, best_at_bound)
}

_WHERE_THE_ROWS_ARE = ("rugged", "plateaus")  # the others need a model of the whole box
_FEWEST_POINTS, _FEWEST_PER_VARIABLE = 20, 4


@dataclass(frozen=True, eq=False)
class Explanation:
    """Models are fitted on one thread: more only wait for each other, and would change the last digits."""

    prepared: Prepared
    seed: int
    spell: Spelling = as_keyword

    def __post_init__(self) -> None:
        given = self.prepared.given
        labels = sum(len(variable.choices or ()) for variable in given.variables if variable.is_categorical)
        for count, limit, what in (
            (len(given.names), MAX_EXPLAINED_DIM, "variables"),
            (labels, MAX_EXPLAINED_LABELS, "labels"),
            (len(given.objectives), MAX_EXPLAINED_OBJECTIVES, "objectives"),
        ):
            if count > limit:
                raise InputError(f"answers in words need at most {limit:,} {what}, not {count:,}")

    @cached_property
    def costs(self) -> dict[str, np.ndarray]:
        """y, or each objective, where lower is better."""
        given = self.prepared.given
        return dict(
            zip(given.objectives or ("y",), given.costs(self.prepared.treatment.maximize).T, strict=True)
        )

    @cached_property
    def rows(self) -> np.ndarray:
        """Those with a result."""
        return np.flatnonzero(~np.isnan(next(iter(self.costs.values()))))

    @cached_property
    def _too_few(self) -> tuple[str, str] | None:
        """What is lacking, and the remedy."""
        dim = len(self.prepared.given.names)
        count = len(np.unique(self.prepared.given.points_as_run()[self.rows], axis=0))
        if count < max(_FEWEST_POINTS, _FEWEST_PER_VARIABLE * dim):
            return (
                f"a model cannot be checked on so few distinct points with a result ({count:,})",
                f"{50 * dim:,} rows or more",
            )
        return None

    @property
    def _lacking(self) -> Answer | None:
        return self._too_few and unknown(self._too_few[0].capitalize(), self._too_few[1])

    @cached_property
    def _points(self) -> Points:
        return Points.of(self.prepared, self.rows, self.seed)

    @cached_property
    def landscapes(self) -> dict[str, Landscape]:
        """Of the results that vary, if there are enough points."""
        if self._too_few:
            return {}
        found = {name: Landscape.of(self._points, y[self.rows]) for name, y in self.costs.items()}
        return {name: landscape for name, landscape in found.items() if landscape.varies}

    @cached_property
    def _dependence(self) -> Dependence | None:
        return dependence(self._points)

    @cached_property
    def _crowding(self) -> float:
        """The share of clustered points, or 0 if they are spread out."""
        share = 0.0 if self._too_few else crowded_share(self._points.x)
        return share if share >= CROWDED else 0.0

    @cached_property
    def _gaps(self) -> Answer | None:
        """The answer to a question about the whole box, if the rows leave much of it empty."""
        remedy = "a design over the whole box"
        if self._crowding:
            remedy += f", or for an optimiser's trace {self.spell('thin', True)},"
        if self._dependence and self._dependence.leaves_gaps:
            return unknown(f"{self._dependence.words}, so much of the box has no rows", remedy)
        return (
            unknown(f"{self._crowding:.0%} of the points are clustered", remedy) if self._crowding else None
        )

    def _answers_for(self, name: str) -> dict[str, Answer]:
        if self._lacking:
            return dict.fromkeys(QUESTIONS, self._lacking)
        if name not in self.landscapes:
            found = f"y is the same at all {len(self._points.modelled):,} points"
            flat = {"rugged": Answer("no", f"{found}."), "plateaus": Answer("yes", f"{found}.")}
            return dict.fromkeys(QUESTIONS, unknown(found, "rows from where it varies")) | flat
        allowed = () if self._crowding else _WHERE_THE_ROWS_ARE
        return {
            question: self._gaps if self._gaps and question not in allowed else ask(self.landscapes[name])
            for question, ask in QUESTIONS.items()
        }

    @cached_property
    def _by_result(self) -> dict[str, dict[str, Answer]]:
        with threadpool_limits(1):
            found = {name: self._answers_for(name) for name in self.costs}
        if self.prepared.given.constraints:
            for own in (own for own in found.values() if own["best_at_bound"].answer != "unknown"):
                answer, evidence = own["best_at_bound"]
                own["best_at_bound"] = Answer(answer, f"{evidence[:-1]} (the constraints aside).")
        return found

    @cached_property
    def _joint(self) -> dict[str, Answer]:
        given, found = self.prepared.given, dict[str, Answer]()
        lacking = self._lacking
        with threadpool_limits(1):
            if given.constraints:
                modelled = {} if lacking or self._gaps else self.landscapes
                found["constraint_binds"] = lacking or constraint_binds(
                    self.prepared, self.costs, modelled, self.seed
                )
            if given.objectives:
                found["objectives_conflict"] = lacking or objectives_conflict(
                    self.landscapes, bool(self._gaps)
                )
        return found

    @cached_property
    def answers(self) -> pd.DataFrame:
        """By question. With several objectives a question about one is QUESTION@OBJECTIVE."""
        suffix = "@{}" if self.prepared.given.objectives else ""
        lines = {
            question + suffix.format(name): answer
            for name, own in self._by_result.items()
            for question, answer in own.items()
        } | self._joint
        return pd.DataFrame(list(lines.values()), index=pd.Index(lines, name="question"))

    @cached_property
    def advice(self) -> list[str]:
        return rules_of_thumb(self._by_result, self._joint)

    @cached_property
    def shares(self) -> dict[str, pd.DataFrame]:
        """For y or each objective, by variable."""
        with threadpool_limits(1):
            return {name: self._shares_for(name) for name in self.costs}

    def _shares_for(self, name: str) -> pd.DataFrame:
        found: pd.DataFrame | str
        if self._too_few:
            found = "{}; {} would do".format(*self._too_few)
        elif name not in self.landscapes:
            found = "y is constant, so it has no variance to share"
        elif self._dependence:
            found = f"{self._dependence.words}, so their shares cannot be told apart"
        else:
            found = variance_shares(self.landscapes[name])
        index = pd.Index([*self.prepared.given.names, *self.prepared.dropped], name="variable")
        if isinstance(found, str):
            return pd.DataFrame(np.nan, index, COLUMNS).assign(note=found)
        table = found.reindex(range(len(index))).set_axis(index)
        return table.assign(
            note=[
                f"{name} has one value in all rows" * pd.isna(total) for name, total in table["total"].items()
            ]
        )

    @cached_property
    def cautions(self) -> list[str]:
        found = model_cautions(self.prepared, self.spell)
        if lacking := len(self.prepared.given.x) - len(self.rows):
            found.append(
                f"{lacking:,} infeasible rows have no result, so y is described by the other rows alone."
            )
        if self._crowding:
            found.append(
                "The rows fill little of the box, as when an optimiser chose them or some variables depend "
                "on others. They tell only of where they lie."
            )
        return found

    def record(self) -> dict[str, Any]:
        return self.prepared.record() | {"seed": self.seed, "warnings": self.cautions}
