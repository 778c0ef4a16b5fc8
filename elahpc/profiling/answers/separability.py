"""Is y, or an increasing function of it, nearly a sum of terms of one variable each?"""

import numpy as np

from elahpc.profiling.answers.answer import Answer, listed, percent, repeats_or_rows, unknown
from elahpc.profiling.models.landscape import Landscape
from elahpc.profiling.models.model import Model
from elahpc.profiling.models.scales import Scale
from elahpc.profiling.models.variance import draws, pair_shares, shares

# Shares of the variance
_NEGLIGIBLE, _REAL = 0.01, 0.02  # of interactions
_MOST_UNEXPLAINED, _NO_MODEL = 0.06, 0.7
_NAMED, _BESIDE_THE_STRONGEST = 0.002, 0.05

_PAIRED_VARIABLES = 20


def separable(landscape: Landscape) -> Answer:
    """Interactions count only if they both predict unseen rows better and show in the model that does so."""
    additive, points = landscape.additive, landscape.points
    if points.dim == 1:
        return Answer("yes", "There is only 1 variable.")
    scale, own = additive.scale, additive.squared_errors(additive.scale)
    rival = min(landscape.models, key=lambda model: model.squared_errors(scale).mean())
    # The ranks show interactions among the best rows, which a long tail of y would drown.
    in_size = own, rival.squared_errors(scale)
    in_rank = min((one.rank_errors() for one in landscape.sums), key=np.mean), rival.rank_errors()
    errors, fewer = max(in_size, in_rank, key=lambda pair: np.mean(pair[0] - pair[1]))
    gain, margin = max(0, np.mean(errors - fewer)), 2 * np.std(errors - fewer) / np.sqrt(len(own))
    shown = gain
    if gain > _NEGLIGIBLE / 2:
        shown = min(
            gain, *(_interactions(rival, one) for one in dict.fromkeys(one.scale for one in landscape.sums))
        )
    if (
        min(shown, gain - margin / 2) > _REAL
        and gain > max(margin, errors.mean() / 4)
        and rival.leaves_under(_NO_MODEL)
    ):
        of = "y" if errors is own else "the ranks of y"
        return Answer(
            "no",
            f"The best sum of one-variable terms misses {percent(errors.mean())} of the variance of {of}, "
            f"and a model with interactions {percent(fewer.mean())}{_pairs(landscape)}.",
        )
    left, noise = min(own.mean(), in_size[1].mean() + shown), landscape.noise(scale)[1]
    of = "y" if scale.is_raw else "an increasing function of y"
    found = f"{additive.name.capitalize()} predicts {percent(1 - own.mean())} of the variance of {of}"
    if shown < _NEGLIGIBLE and left - noise < _MOST_UNEXPLAINED and noise < 0.25:
        return Answer("yes", f"{found}{f', and {percent(noise)} is noise' * (noise > 0.001)}.")
    if fewer.mean() < _NEGLIGIBLE:
        found += f", and interactions have {percent(shown)}, which is on the edge{_pairs(landscape)}"
        return unknown(
            found, "an optimiser that moves one variable at a time, run against one that does not,"
        )
    return unknown(found, repeats_or_rows(landscape))


def _interactions(model: Model, scale: Scale) -> float:
    """Their share of the model's variance on a scale. That of a pair is in the totals of both."""
    main, total = shares(lambda x: model.on(scale, model(x)), draws(model.points, 512))
    return max(0, np.sum(total - main) / 2)


def _pairs(landscape: Landscape) -> str:
    model, points = landscape.best, landscape.points
    drawn, columns = draws(points, 256), list(range(points.dim))
    if points.dim > _PAIRED_VARIABLES:
        main, total = shares(model, drawn)
        columns = sorted(np.argsort(main - total)[:_PAIRED_VARIABLES])
    found = pair_shares(model, drawn, columns)
    least = max(_NAMED, _BESIDE_THE_STRONGEST * max(found.values()), model.unexplained / 10)
    pairs = sorted((pair for pair in found if found[pair] >= least), key=lambda pair: -found[pair])
    if not pairs:
        return ", spread thinly over many pairs"
    return ": " + listed([f"{points.names[one]} with {points.names[other]}" for one, other in pairs])
