"""What a family of features declares, and what it returns."""

import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator
from pydantic.fields import FieldInfo

from elahpc.errors import InputError
from elahpc.features.batch import Batch
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.settings import Settings

Need = Literal["function", "objectives", "constraints"]
RANK, VIOLATION = "rank", "violation"
Failure = tuple[np.ndarray | bool, np.ndarray | Reason]
"""Where a value is NaN, and why."""
Measured = Mapping[str, float | Reason]
"""Features of one problem: each a value, or why it has none."""


@dataclass(frozen=True)
class Feature:
    """All that is known of a feature. The docs, the store, error bars and analyses read it from here."""

    name: str
    definition: str
    _: KW_ONLY
    range: tuple[float, float]
    """The least and greatest value that it can take. Intervals are cut to this."""
    noise: Literal["rows", "pairs", "cells"]
    """Whether its sampling noise comes from single rows, as a mean's does; from pairs of rows, as that of
    nearest neighbours does; or from the one row that stands for each cell of a grid, so that more rows hardly
    reduce it. This chooses the formula of its standard error."""
    units: Literal["", "x", "y", "xy"] = ""
    """What changes its value: one factor on all of X, and a positive factor or an offset on y."""
    units_with_ties: Literal["", "x"] = ""
    """What else changes it where rows share a value of y or of a variable."""
    nearly_unit_free: bool = False
    """Whether `units` change it so little that its spread between benchmarks is still a fair yardstick."""
    mixes_units: bool = False
    """Whether the unit of a single variable changes it, as it does a distance."""
    uses_size_of_y: bool = True
    """False if y counts by its order alone, or not at all."""
    takes_raw_y: bool = False
    """Whether it has units of y, and ignores `scale_y`."""
    log_base: float | None = None
    """The base, if it is the logarithm of a quantity with units."""
    divided_by_entropy: bool = False
    """If so, it means nothing where H(y) is negative or near 0."""
    from_coefficients: bool = False
    """Whether it is made of a model's coefficients, which nearly dependent variables leave undetermined."""
    follows_neighbours: bool = False
    """Whether it depends on which row is nearest, so that the order of the rows decides where several are."""
    design_only: bool = False
    """Whether it describes where the points lie, and nothing of the function."""
    needs_objectives: bool = False
    """Whether it is NaN with one objective, though others of its family are not."""
    share_of_rows: bool = False
    """Whether it is the share of rows that meet a condition. Its interval is then Wilson's."""
    sets: tuple[str, ...] = ()
    """The named sets of features that it belongs to."""
    in_signature: bool = False
    """Whether `profile` uses it to find the nearest benchmarks."""
    classes: tuple[tuple[str, float], ...] = ()
    """Published names for its absolute value, each with its upper limit."""
    misled_by: str = ""
    """What Muñoz et al. (2021) found to mislead it."""
    pflacco: str = ""
    """pflacco's name for it, if pflacco has it."""
    differences: str = ""
    """Where it differs from flacco and pflacco."""


class Outcome(NamedTuple):
    """One feature in the `shape` of a batch or replicate: float64 values, and each NaN's uint8 `Reason`."""

    values: np.ndarray
    reasons: np.ndarray
    message: str = ""
    """What a user's own feature raised, if it did."""


def outcome(values: np.ndarray, *failures: Failure) -> Outcome:
    """`values`, made NaN wherever a failure's condition holds. The first that holds gives the reason."""
    reasons = np.isnan(values).view(np.uint8)  # 1 is UNDEFINED
    for condition, reason in reversed(failures):
        if np.count_nonzero(condition):
            np.copyto(reasons, reason, casting="unsafe", where=condition)
    return Outcome(np.where(reasons, np.nan, values), reasons)


def outcomes(names: Iterable[str], values: np.ndarray, *failures: Failure) -> dict[str, Outcome]:
    """`outcome` for several features at once, which lie along the first axis."""
    found = outcome(values, *failures)
    return {name: Outcome(*parts) for name, *parts in zip(names, found.values, found.reasons, strict=True)}


def failed(given: Batch | Replicate, names: Collection[str], reason: Reason) -> dict[str, Outcome]:
    """NaN for every y in all of `names`."""
    return dict.fromkeys(names, outcome(np.zeros(given.shape), (True, reason)))


def by_problem(
    replicate: Replicate,
    names: Collection[str],
    measure: Callable[[Replicate, int, list[str]], Measured | Reason],
) -> dict[str, Outcome]:
    """The outcomes of a family that takes one problem at a time.

    `measure(replicate, problem, names)` gets the names without the family's, as "hv" for "mo.hv". It gives
    the problem's values by those, or the reason why it has none.
    """
    short = [name.partition(".")[2] for name in names]
    found = [measure(replicate, problem, short) for problem in range(replicate.problems)]
    cells = [[one if isinstance(one, Reason) else one[key] for one in found] for key in short]
    reasons = np.array([[cell.value if type(cell) is Reason else 0 for cell in row] for row in cells])
    return outcomes(names, np.array(cells, dtype=np.float64), (reasons > 0, reasons))


class Cost(NamedTuple):
    """The forecast for each replicate, on one core of an AMD Zen 3."""

    per_y: float
    """Seconds for each y."""
    per_box: float = 0.0
    """Seconds for each set of problems that have the same bounds."""
    per_design: float = 0.0
    """Seconds for work shared through `Replicate.shared_between_cubes`."""
    memory: float = 0.0
    """Peak bytes, besides a few copies of X and y."""


def _check_suffix(suffix: str) -> str:
    if not re.fullmatch(r"[\w.+-]{0,30}", suffix):
        raise InputError(f"may have up to 30 letters, digits and . _ + -, not {suffix!r}")
    return suffix


class Family(Settings):
    """Features that share their work, as a `BatchFamily` or a `ReplicateFamily`.

    A subclass declares its options as fields, each with a default, a description and an example. An instance
    is a frozen value, equal to any other with the same options.
    """

    name: ClassVar[str]
    revision: ClassVar[int] = 1
    """Raise it when a correction changes the values, so that no store mixes the old with the new."""
    needs: ClassVar[frozenset[Need]] = frozenset()
    """What it needs besides X and y."""
    describes_y: ClassVar[bool] = True
    """False if nothing can stand in y's place, as for features of constraints."""
    warns_of_bootstrap: ClassVar[bool] = False
    """Whether a study is warned that the bootstrap's repeats distort its features with noise from pairs."""
    limits: ClassVar[str] = ""
    """For the docs: the sizes past which its features are NaN."""
    pflacco: ClassVar[str] = ""
    """The function of pflacco that computes it, if there is one."""
    verdict: ClassVar[str] = ""
    """For lists of features: what is known against it, for someone who is about to choose it."""

    suffix: Annotated[str, AfterValidator(_check_suffix)] = ""
    """Goes after each feature's name, so that two settings of one family can stand side by side."""
    of: str = ""
    """What it describes in y's place: RANK, VIOLATION or the name of an objective."""

    @property
    def ending(self) -> str:
        """What results add to the name of each feature."""
        return f"{self.suffix}@{self.of}" if self.of else self.suffix

    @abstractmethod
    def features(self) -> Sequence[Feature]:
        """Without the `ending`, as are the `names` of the other methods."""

    @abstractmethod
    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        """The forecast for `compute`, for replicates of `rows` in a batch of `together`."""

    def for_sample(self, rows: int, dim: int) -> Self:
        """With the defaults that depend on a sample's size filled in, so that its subsamples keep them."""
        return self

    @classmethod
    def options(cls) -> dict[str, FieldInfo]:
        return {key: field for key, field in cls.model_fields.items() if key not in Family.model_fields}

    @property
    def has_default_options(self) -> bool:
        return self.changed_keys().keys() <= Family.model_fields.keys()

    def changed_keys(self) -> dict[str, Any]:
        """The keys that are not the default, as TOML or JSON can hold them."""
        return self.model_dump(mode="json", exclude_defaults=True)


class BatchFamily(Family):
    """A family that computes many replicates at once."""

    @abstractmethod
    def compute(self, batch: Batch, names: Collection[str]) -> Mapping[str, Outcome]:
        """At least `names`. Each replicate has two or more rows, and X and y are finite."""


class ReplicateFamily(Family):
    """A family that is written for one replicate. `Selection` loops over a batch for it."""

    @abstractmethod
    def compute(self, replicate: Replicate, names: Collection[str]) -> Mapping[str, Outcome]:
        """At least `names`. The replicate has two or more rows, and X and y are finite."""


def lang2021_sets(selected: bool) -> tuple[str, ...]:
    """The sets of a measure in Lang and Engelbrecht (2021), who `selected` half of them for their map."""
    return ("lang2021", "lang2021_selected") if selected else ("lang2021",)
