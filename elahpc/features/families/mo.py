"""The family `mo`: the 49 features of Liefooghe et al. (2021) for several objectives."""

from collections.abc import Collection
from math import inf, log2

from elahpc.features.family import Cost, Feature, Measured, Outcome, ReplicateFamily, by_problem
from elahpc.features.pareto.landscape import MAX_FDC_FRONT, Landscape
from elahpc.features.pareto.limits import FRONT_LIMIT
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate
from elahpc.features.shared import MAX_PAIRWISE_ROWS, PAIRWISE_LIMIT, unit_neighbour_seconds

_SHARE, _SIZE, _CORRELATION = (0, 1), (0, inf), (-1, 1)
_GLOBAL = {
    "f_cor": ("Spearman's correlation between two objectives; its mean over all pairs of them", _CORRELATION),
    "dist_x_avg": ("Mean distance between rows in the unit box", _SIZE),
    "dist_x_max": ("Largest distance between rows in the unit box", _SIZE),
    "dist_f_avg": ("Mean distance between rows in the objectives, each scaled to [0, 1]", _SIZE),
    "dist_f_max": ("Largest distance between rows in the scaled objectives", _SIZE),
    "nd_n": ("Share of rows that are undominated, called the front", _SHARE),
    "supp_n": ("Share of the front that is supported: least in some sum with positive weights", _SHARE),
    "hv": ("Hypervolume of the front in the scaled objectives, up to (1, …, 1)", _SHARE),
    "dist_x_nd_avg": ("Mean distance in the unit box within the front", _SIZE),
    "dist_x_nd_max": ("Largest distance in the unit box within the front", _SIZE),
    "fdc": (
        "Spearman's correlation between the distances in the box and in the objectives, within the front",
        _CORRELATION,
    ),
    "rank_avg": ("Mean dominance rank, which is 0 on the front", _SIZE),
    "rank_max": ("Largest dominance rank", _SIZE),
    "rank_ent": ("Entropy of the shares of rows with each rank, in bits", _SIZE),
}
_MULTIMODALITY = {
    "slo_n": (
        "Share of rows with no better neighbour in one objective; its mean over the objectives",
        _SHARE,
    ),
    "slo_dist_avg": ("Mean distance among one objective's local optima; its mean over the objectives", _SIZE),
    "slo_dist_max": ("Largest distance among those; its mean over the objectives", _SIZE),
    "plo_n": ("Share of rows that no neighbour dominates, the Pareto local optima", _SHARE),
    "plo_dist_avg": ("Mean distance among the Pareto local optima", _SIZE),
    "plo_dist_max": ("Largest distance among the Pareto local optima", _SIZE),
    "nd_per_plo": ("nd_n over plo_n", _SHARE),
    "length_aws": ("Mean number of moves of a walk that goes on to the nearest dominating neighbour", _SIZE),
    "eval_aws": ("Mean number of neighbours that such a walk looks at", _SIZE),
}
_OF_A_ROW = {
    "sup": ("the share of neighbours that dominate the row", _SHARE),
    "inf": ("the share of neighbours that the row dominates", _SHARE),
    "inc": ("the share of neighbours that are incomparable with the row", _SHARE),
    "lnd": ("the share of neighbours that are undominated among them and the row", _SHARE),
    "lsupp": ("the share of neighbours that are supported among them and the row", _SHARE),
    "dist_x": ("the distance to the neighbours in the unit box", _SIZE),
    "dist_f": ("the distance to the neighbours in the scaled objectives", _SIZE),
    "dist_f_dist_x": ("dist_f over dist_x", _SIZE),
    "diff_f": ("the absolute difference from the neighbours in a scaled objective", _SHARE),
    "diff_f_dist_x": ("diff_f over dist_x", _SIZE),
    "hv": ("the row's own hypervolume", _SHARE),
    "hvd": ("the absolute difference from the neighbours' own hypervolumes", _SHARE),
    "nhv": ("the hypervolume of the neighbours", _SHARE),
}
_OF_THE_DESIGN = ("dist_x_avg", "dist_x_max", "dist_x_avg_neig", "dist_x_cor_neig")
_OF_SIZES = ("dist_f", "diff_f", "hv", "nhv", "supp", "lsupp", "fdc")


def _definitions() -> dict[str, tuple[str, tuple[float, float]]]:
    means = {
        f"{name}_avg_neig": (
            f"Mean {text.replace('over', 'over mean')}" if " over " in text else f"Mean of {text}",
            limits,
        )
        for name, (text, limits) in _OF_A_ROW.items()
    }
    correlations = {
        f"{name}_cor_neig": (f"Spearman's correlation between neighbours in {text}", _CORRELATION)
        for name, (text, _) in _OF_A_ROW.items()
    }
    return {**_GLOBAL, **_MULTIMODALITY, **means, **correlations}


def _measures(replicate: Replicate, problem: int, names: list[str]) -> Measured | Reason:
    if (objectives := replicate.sample.objectives_of(problem)) is None:
        return Reason.NO_OBJECTIVES
    if not 3 <= replicate.size <= MAX_PAIRWISE_ROWS:
        return Reason.TOO_FEW_ROWS if replicate.size < 3 else Reason.TOO_MANY_ROWS
    landscape = Landscape(replicate, objectives.take(replicate.rows, axis=0))
    found: dict[str, float | Reason] = {}
    if any(name in _GLOBAL for name in names):
        found |= landscape.overall(names)
    if any(name in _MULTIMODALITY for name in names):
        found |= landscape.multimodality()
    if measures := [measure for measure in _OF_A_ROW if any(name[:-9] == measure for name in names)]:
        found |= landscape.among_neighbours(measures)
    return found


class Mo(ReplicateFamily):
    name = "mo"
    needs = frozenset({"objectives"})
    warns_of_bootstrap = True
    describes_y = False
    limits = f"{PAIRWISE_LIMIT} {FRONT_LIMIT} `mo.fdc` stops at {MAX_FDC_FRONT:,} undominated rows."

    def features(self) -> list[Feature]:
        return [
            Feature(
                f"mo.{name}",
                definition,
                range=limits,
                noise="rows" if name in _GLOBAL or name == "hv_avg_neig" else "pairs",
                uses_size_of_y=name.startswith(_OF_SIZES),
                follows_neighbours=name not in _GLOBAL,
                design_only=name in _OF_THE_DESIGN,
            )
            for name, (definition, limits) in _definitions().items()
        ]

    def compute(self, replicate: Replicate, names: Collection[str]) -> dict[str, Outcome]:
        return by_problem(replicate, names, _measures)

    def cost(self, rows: int, dim: int, names: Collection[str], together: int) -> Cost:
        """For two or three objectives."""
        if rows > MAX_PAIRWISE_ROWS:
            return Cost(per_y=0.0)
        per_y = 2.5e-3 + rows * (1e-7 * log2(rows) + 5e-7 * dim + 2e-8 * dim**2) + 8e-10 * rows**2
        return Cost(per_y, 5e-4, 1.5 * unit_neighbour_seconds(rows, dim), 2e7 + rows * (400 + 100 * dim))
