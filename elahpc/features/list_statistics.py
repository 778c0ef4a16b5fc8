"""Statistics of a list of values, as features: each a number, or the reason why there is none."""

from math import sqrt

import numpy as np

from elahpc.features.reasons import Reason

STATISTICS = {
    "min": "Least",
    "lq": "Lower quartile",
    "mean": "Mean",
    "median": "Median",
    "uq": "Upper quartile",
    "max": "Greatest",
    "sd": "Standard deviation",
    "sum": "Sum",
}
"""How the definition of each begins."""
FIVE = ("min", "mean", "median", "max", "sd")


def mean_and_sd(values: np.ndarray, if_empty: Reason = Reason.TOO_FEW_ROWS) -> tuple[float | Reason, ...]:
    if len(values) < 2:
        return (float(values[0]), Reason.ONE_VALUE) if len(values) else (if_empty, if_empty)
    size = float(np.abs(values).max()) or 1.0  # so that no square overflows
    scaled = values / size
    deviations = scaled - (mean := scaled.sum() / len(values))
    return size * mean, size * sqrt(deviations @ deviations / (len(values) - 1))


def spread(
    name: str, values: np.ndarray, if_empty: Reason = Reason.TOO_FEW_ROWS
) -> dict[str, float | Reason]:
    """NAME.mean and NAME.sd."""
    return dict(zip((f"{name}.mean", f"{name}.sd"), mean_and_sd(values, if_empty), strict=True))


def five(name: str, values: np.ndarray, if_empty: Reason = Reason.TOO_FEW_ROWS) -> dict[str, float | Reason]:
    """NAME.min and so on, for each of `FIVE`."""
    if not len(values):
        return {f"{name}.{statistic}": if_empty for statistic in FIVE}
    rising = np.sort(values).astype(np.float64)
    ends = {f"{name}.min": rising[0], f"{name}.median": median(rising), f"{name}.max": rising[-1]}
    return ends | spread(name, rising)


def median(rising: np.ndarray) -> float:
    return rising[(len(rising) - 1) // 2] / 2 + rising[len(rising) // 2] / 2


def ratio(above: float, below: float, if_zero: Reason = Reason.ZERO_DIVISOR) -> float | Reason:
    return above / below if below else if_zero
