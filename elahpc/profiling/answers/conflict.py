"""Do the objectives conflict, so that no point is best in all of them?"""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from scipy.stats import spearmanr

from elahpc.profiling.answers.answer import Answer, listed, more_rows, unknown
from elahpc.profiling.models.descent import minima
from elahpc.profiling.models.landscape import Landscape

_MOST_UNEXPLAINED = 0.25
_SLIGHT = 0.02  # standard deviations
_OPPOSED = -0.5


def objectives_conflict(landscapes: Mapping[str, Landscape], has_gaps: bool) -> Answer:
    """Correlation does not tell: two bowls side by side rise together, and yet no point is best in both."""
    if len(landscapes) < 2:
        return Answer("no", f"Only {len(landscapes)} of the objectives varies.")
    first = next(iter(landscapes.values()))
    pairs = list(combinations(landscapes, 2))
    correlations = [
        spearmanr(landscapes[one].modelled, landscapes[other].modelled).statistic for one, other in pairs
    ]
    lowest, pair = min(zip(correlations, pairs, strict=True))
    opposed = f"the rank correlation of {pair[0]} and {pair[1]} is {lowest:z.2f}"
    models = {} if has_gaps else {name: landscape.smooth for name, landscape in landscapes.items()}
    if models and max(model.unexplained for model in models.values()) < _MOST_UNEXPLAINED:
        compromise = minima(lambda x: np.sum([one(x) for one in models.values()], axis=0), first.points).best
        losses = {
            name: max(0.0, float(model(compromise) - model(landscapes[name].minima.best)))
            for name, model in models.items()
        }
        error = np.linalg.norm([model.error for model in models.values()])
        if sum(losses.values()) > max(_SLIGHT, 2 * error):
            losers = [
                f"{loss:.2g} in {name}" for name, loss in losses.items() if loss > max(losses.values()) / 10
            ]
            return Answer(
                "yes",
                f"By models, the best compromise loses, in standard deviations, {listed(losers)}; {opposed}.",
            )
        if sum(losses.values()) < _SLIGHT:
            found = f"one point is within {_SLIGHT} standard deviations of the best in every objective"
            return Answer("no", f"By models, {found}.")
    if lowest < min(_OPPOSED, -4 / np.sqrt(len(first.modelled))):
        return Answer("yes", f"One gets worse as another gets better: {opposed}.")
    return unknown(f"Models do not tell where each is best, and {opposed}", more_rows(first))
