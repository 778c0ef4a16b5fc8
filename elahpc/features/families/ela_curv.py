"""Curvature: numerical gradients and Hessians at some of the rows."""

from math import inf
from typing import Annotated

import numpy as np
from pydantic import Field

from elahpc.features.evaluating.evaluating_family import BATCH_VALUES, Calls, EvaluatingFamily, Run
from elahpc.features.family import Feature, Measured
from elahpc.features.list_statistics import STATISTICS, mean_and_sd, median
from elahpc.features.reasons import Reason
from elahpc.limits import MAX_ROWS
from elahpc.settings import Whole, within

MAX_DIM = 100
_HALVINGS = 0.5 ** np.arange(4)
_QUANTITIES = {
    "grad_norm": ("the length of the gradient", 0),
    "grad_scale": ("the largest over the smallest absolute partial derivative", 1),
    "hessian_cond": ("the largest over the smallest absolute eigenvalue of the Hessian", 1),
}
_KEYS = ("min", "lq", "mean", "med", "uq", "max", "sd")
_DIFFERENCES = (
    "pflacco's values mix up the three quantities. No point is evaluated twice, as some are in flacco. "
    "Within a step of a bound the differences are taken just inside, and the Hessian carries the gradient "
    "back to the row. Quartiles are Tukey's hinges."
)


def _extrapolated(quotients: np.ndarray) -> np.ndarray:
    """Richardson's, along axis 1, which has the steps h, h/2, h/4 and h/8."""
    for order in range(1, len(_HALVINGS)):
        quotients = (quotients[:, 1:] * 4**order - quotients[:, :-1]) / (4**order - 1)
    return quotients[:, 0]


def _derivatives(run: Run, x: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradients (rows, dim) and Hessians (rows, dim, dim) at x, from these first steps."""
    (rows, dim), axes = x.shape, np.eye(run.dim)
    one, other = np.triu_indices(dim, 1)
    steps = np.minimum(steps, np.ptp(run.bounds, axis=1) / 2)
    centres = np.clip(x, run.bounds[:, 0] + steps, run.bounds[:, 1] - steps)
    h = steps[:, None] * _HALVINGS[:, None]
    offsets = (h[:, :, None] * np.vstack([axes, axes[one] + axes[other]])).reshape(rows, -1, dim)
    values = run(
        (centres[:, None] + np.hstack([np.zeros((rows, 1, dim)), offsets, -offsets])).reshape(-1, dim)
    )
    middle, around = np.split(values.reshape(rows, -1), [1], axis=1)
    ahead, behind = around.reshape(rows, 2, len(_HALVINGS), -1).swapaxes(0, 1)
    bends, hessians = ahead - 2 * middle[..., None] + behind, np.empty((rows, dim, dim))
    h = np.where(h > 0, h, 1.0)  # a variable without a range has no derivatives
    hessians[:, range(dim), range(dim)] = diagonal = _extrapolated(bends[..., :dim] / h**2)
    along = diagonal[:, None] * h**2
    mixed = (bends[..., dim:] - along[..., one] - along[..., other]) / (2 * h[..., one] * h[..., other])
    hessians[:, one, other] = hessians[:, other, one] = _extrapolated(mixed)
    gradients = _extrapolated((ahead - behind)[..., :dim] / (2 * h))
    return gradients + (hessians @ (x - centres)[..., None])[..., 0], hessians


def _largest_over_smallest(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    return sizes.max(axis=1) / np.where(sizes.all(axis=1), sizes.min(axis=1), np.nan)


def _statistics(values: np.ndarray) -> list[float | Reason]:
    """For each of `_KEYS`, and then the share that is missing."""
    rising, missing = np.sort(values[~np.isnan(values)]), float(np.isnan(values).mean())
    if not len(rising):
        return [*[Reason.ZERO_DIVISOR] * len(_KEYS), missing]
    half, (mean, deviation) = (len(rising) + 1) // 2, mean_and_sd(rising)
    lower, upper = median(rising[:half]), median(rising[-half:])
    return [rising[0], lower, mean, median(rising), upper, rising[-1], deviation, missing]


class ElaCurv(EvaluatingFamily):
    name = "ela_curv"
    pflacco = "calculate_ela_curvate"
    pflacco_calls = "{}.costs_fun_evals:"
    starts_from_rows = True
    limits = f"It stops at {MAX_DIM} variables."
    verdict = (
        "`hessian_cond` has much rounding noise, since its steps are tiny: it can be above 10 on a sphere, "
        "where the truth is 1, and means nothing on a linear function. Prefer its median."
    )

    sample_size_factor: Annotated[Whole, within(1, MAX_ROWS)] = Field(
        100, examples=[3], description="Times the variables: how many rows are drawn, if there are so many"
    )
    delta: float = Field(1e-4, gt=0, lt=1, examples=[0.01], description="The first step, as a share of |x|")
    eps: float = Field(1e-4, gt=0, lt=inf, examples=[0.01], description="What is added to it near 0")
    zero_tol: float = Field(
        (2**-52 / 7e-7) ** 0.5, gt=0, examples=[1.0], description="The |x| under which x counts as near 0"
    )

    def own_features(self) -> list[Feature]:
        features = []
        for name, (what, least) in _QUANTITIES.items():
            for key in _KEYS:
                definition = f"{STATISTICS.get(key, 'Median')}, over the rows, of {what}"
                limits = (0 if key == "sd" else least, inf)
                features.append(self.feature(f"{name}.{key}", definition, limits, differences=_DIFFERENCES))
            definition = "Share of the rows at which that is missing, as its divisor is 0"
            features.append(self.feature(f"{name}.nas", definition, (0, 1), differences=_DIFFERENCES))
        return features

    def obstacle(self, rows: int, dim: int) -> Reason:
        if dim > MAX_DIM:
            return Reason.RUN_TOO_LARGE
        return Reason.NONE if rows else Reason.TOO_FEW_ROWS

    def calls(self, rows: int, dim: int) -> Calls:
        count = min(rows, self.sample_size_factor * dim) * (2 * dim + 1) ** 2
        return Calls(count, count)

    def measure(self, run: Run) -> Measured:
        count, dim = min(len(run.x), self.sample_size_factor * run.dim), run.dim
        x, found = run.x[np.sort(run.random.choice(len(run.x), count, replace=False))], []
        for some in np.array_split(x, min(count, 1 + self.calls(count, dim).least * dim // BATCH_VALUES)):
            steps = self.delta * np.abs(some) + self.eps * (np.abs(some) < self.zero_tol)
            gradients, hessians = _derivatives(run, some, steps)
            spectra = np.linalg.eigvalsh(np.nan_to_num(hessians))
            found.append(
                [np.hypot.reduce(abs(gradients), 1), *map(_largest_over_smallest, (gradients, spectra))]
            )
        return {
            f"{name}.{key}": value
            for name, values in zip(_QUANTITIES, np.hstack(found), strict=True)
            for key, value in zip((*_KEYS, "nas"), _statistics(values), strict=True)
        }
