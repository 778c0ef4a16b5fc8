"""The thresholds of the verdict. The command line reads its defaults here, so this imports little."""

from dataclasses import asdict, dataclass

from elahpc.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """The thresholds of `verdict`. Shares are of a feature's variance, averaged over dims.

    Parameters
    ----------
    max_noise
        Low variance: the largest share that sampling noise may have, overall and on typical problems.
    max_volatility
        Low variance: the largest volatility (its median over dims and sizes).
    min_separation
        Differs between functions: the least mean separation, from 0.5 to 1.
    max_instance
        Stable across instances: the largest share that instances may have.
    max_size
        Stable across sizes: the largest share that the sample size may have.
    min_finite
        Reliable: the least share of values that must be finite.
    max_correlation
        Uncorrelated: the size of correlation that counts as high.
    max_shift
        Resampling is unbiased: the largest shift of the resamples at any dim, in their standard deviations.
    max_selected
        The most features in the selected set.

    Examples
    --------
    >>> from elahpc.analysis import Thresholds
    >>> Thresholds(max_noise=0.05).max_noise
    0.05
    """

    max_noise: float = 0.1
    max_volatility: float = 100.0
    min_separation: float = 0.75
    max_instance: float = 0.25
    max_size: float = 0.1
    min_finite: float = 0.9
    max_correlation: float = 0.7
    max_shift: float = 0.5
    max_selected: int = 8

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            bounded = name not in ("max_volatility", "max_shift", "max_selected")
            if not (value >= 0 and (value <= 1 or not bounded)):
                raise InputError(f"{name} must be {'from 0 to 1' if bounded else 'at least 0'}, not {value}")
