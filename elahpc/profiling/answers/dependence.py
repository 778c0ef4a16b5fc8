"""Whether the variables of a sample were chosen independently of one another."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from elahpc.profiling.answers.answer import listed
from elahpc.profiling.models.points import Points

_HARMLESS, _STRONG = 0.2, 0.5  # correlations
_BY_CHANCE = 0.002
_DETERMINED = 0.1  # the least variance of a combination of variables, over what chance would leave
_FEWEST_OF_A_LABEL = 20


class Dependence(NamedTuple):
    words: str
    leaves_gaps: bool
    """Whether much of the box has no rows."""


def dependence(points: Points) -> Dependence | None:
    """By correlations between the variables' ranks, their squares and their labels, beyond chance."""
    x, count = points.modelled, len(points.modelled)
    traits, owners = [], []
    for column, (values, variable) in enumerate(zip(x.T, points.variables, strict=True)):
        if variable.is_categorical:
            own = [values == level for level in np.unique(values)]
            own = [one for one in own if min(one.sum(), (~one).sum()) >= min(_FEWEST_OF_A_LABEL, count / 5)]
        else:
            ranks = rankdata(values) - (count + 1) / 2
            own = [one for one in (ranks, ranks**2) if np.ptp(one)]
        traits += own
        owners += [column] * len(own)
    if len(set(owners)) < 2:
        return None
    sizes = np.abs(np.corrcoef(traits)) * np.not_equal.outer(owners, owners)
    first, second = sorted(owners[index] for index in np.unravel_index(np.argmax(sizes), sizes.shape))
    by_chance = -ndtri(_BY_CHANCE / np.count_nonzero(np.not_equal.outer(owners, owners))) / np.sqrt(count)
    pair = f"{points.names[first]} and {points.names[second]} are correlated ({sizes.max():.2f})"
    if len(varying := [column for column in points.ordered if np.ptp(x[:, column])]) > 1:
        variances, directions = np.linalg.eigh(np.corrcoef(x[:, varying], rowvar=False))
        if variances[0] < _DETERMINED * (1 - np.sqrt(len(varying) / count)) ** 2:
            weights = np.abs(directions[:, 0])
            names = [points.names[column] for column in np.compress(weights > 0.2 * weights.max(), varying)]
            return Dependence(
                f"{listed(names)} are correlated so closely that they determine one another", True
            )
    return Dependence(pair, sizes.max() > _STRONG) if sizes.max() > max(_HARMLESS, by_chance) else None
