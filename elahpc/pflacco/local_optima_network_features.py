"""pflacco's local optima networks. docs/features.md defines the measures and the options."""

from typing import Any

import pandas as pd

from elahpc.features.evaluating.network import Network, measures
from elahpc.features.evaluating.searches import Solver
from elahpc.features.families.lon import Lon
from elahpc.features.reasons import Reason
from elahpc.pflacco._adapter import Objective, Result, box_of, result_of, run_of


def compute_local_optima_network(
    f: Objective,
    dim: int,
    lower_bound: Any,
    upper_bound: Any,
    seed: int | None = None,
    stepsize: int = 2,
    basin_hopping_iteration: int = 100,
    stopping_threshold: int = 1000,
    precision: float = 1e-05,
    minimizer_kwargs: dict[str, Any] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The nodes (id, fval, neutrality) and the edges (source, target, weight) that basin hopping finds.

    `f` takes one point, as an array. `minimizer_kwargs` are for `scipy.optimize.minimize`.
    """
    family = Lon(
        stepsize=stepsize,
        basin_hopping_iteration=basin_hopping_iteration,
        stopping_threshold=stopping_threshold,
        precision=precision,
    )
    given = {"options": family.usual_options(dim)} if minimizer_kwargs is None else minimizer_kwargs
    solver = Solver({key: value for key, value in given.items() if key != "bounds"})
    values, neutrality, weights = family.explore(
        run_of(family, f, box_of(dim, lower_bound, upper_bound), seed), solver
    )
    nodes = pd.DataFrame(
        {"id": {node: node for node in values}, "fval": values, "neutrality": neutrality}, dtype=float
    )
    edges = [(*edge, weight) for edge, weight in weights.items()]
    return nodes, pd.DataFrame(edges, columns=["source", "target", "weight"], dtype="int64")


def calculate_lon_features(nodes: pd.DataFrame, edges: pd.DataFrame, f_opt: float | None = None) -> Result:
    """The four measures of such a network. The last is None without `f_opt`, the best value of f."""
    by_id, pairs = nodes.set_index("id"), zip(edges["source"], edges["target"], strict=True)
    network = Network(dict(by_id["fval"]), dict(by_id["neutrality"]), dict.fromkeys(pairs, 1))
    return result_of(Lon(), measures(network, f_opt), Reason.NO_OPTIMUM)
