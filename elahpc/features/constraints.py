"""The constraints of a sample, and how far each row is from meeting them."""

from typing import NamedTuple

import numpy as np

from elahpc.problems.outputs import TOLERANCE


class Constraints(NamedTuple):
    values: np.ndarray
    """(rows, constraints). An inequality holds where it is at most 0."""
    equalities: int = 0
    """How many of the last columns are equalities, which hold within `tolerance` of 0."""
    tolerance: float = TOLERANCE

    def take(self, rows: np.ndarray) -> "Constraints":
        return self._replace(values=self.values[rows])

    def excess(self) -> np.ndarray:
        """(rows, constraints): 0 where a constraint holds."""
        first = self.values.shape[1] - self.equalities
        beyond = np.hstack([self.values[:, :first], np.abs(self.values[:, first:]) - self.tolerance])
        return np.maximum(beyond, 0)

    def feasible(self) -> np.ndarray:
        return np.count_nonzero(self.excess(), axis=1) == 0

    def violation(self) -> np.ndarray:
        """Each row's mean excess, in standard deviations of each constraint, so that no unit decides."""
        varies = self.values.min(axis=0) < self.values.max(axis=0)
        sizes = np.where(varies, np.abs(self.values).max(axis=0), 1.0)  # so that no square overflows
        deviations = np.where(varies, (self.values / sizes).std(axis=0, ddof=1), 1.0)
        return (self.excess() / sizes / deviations).mean(axis=1)
