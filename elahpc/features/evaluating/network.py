"""A local optima network: the optima that basin hopping visits, and the hops between them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from elahpc.features.evaluating.evaluating_family import Run
from elahpc.features.evaluating.searches import Searches, Solver
from elahpc.features.family import Measured
from elahpc.features.reasons import Reason
from elahpc.sampling.designs import to_bounds

SAME_POINT = 1e-5
_ADAPT_EVERY, _ADAPT_BY = 50, 0.9

Edge = tuple[int, int]


class Network(NamedTuple):
    values: dict[int, float]
    """By node. Nodes are numbered as they were found, and keep their numbers when others are merged."""
    neutrality: dict[int, float]
    weights: dict[Edge, int]


def hop(run: Run, solver: Solver, runs: int, hops: int, stepsize: float) -> Iterator[tuple[np.ndarray, ...]]:
    """For each run of basin hopping, the x and y of its first and of each accepted optimum.

    No run waits for another: as soon as its search ends, its next hop joins the following round.
    """
    # SciPy's basin hopping draws one more number in each hop. Skipping it makes a seed give pflacco's hops.
    starts, rest = np.split(run.random.random((runs, run.dim + hops * (run.dim + 1))), [run.dim], axis=1)
    jumps = 2 * rest.reshape(runs, hops, run.dim + 1)[..., :-1] - 1
    searches = Searches(run, solver, to_bounds(starts, run.bounds))
    x, y = np.empty((runs, hops + 1, run.dim)), np.full((runs, hops + 1), np.inf)
    (made, accepted), steps = np.zeros((2, runs), dtype=np.int64), np.full(runs, float(stepsize))
    while len(searches.live):
        ended, points, values, _ = searches.round()
        if len(ended):
            is_better = values <= y[ended, accepted[ended]]
            better = ended[is_better]
            accepted[better] += made[better] > 0
            x[better, accepted[better]], y[better, accepted[better]] = points[is_better], values[is_better]
            going = ended[made[ended] < hops]
            made[going] = numbers = made[going] + 1
            if len(due := going[numbers % _ADAPT_EVERY == 0]):
                steps[due] *= np.where(2 * accepted[due] > made[due], 1 / _ADAPT_BY, _ADAPT_BY)
            searches.start(going, x[going, accepted[going]] + steps[going, None] * jumps[going, numbers - 1])
    return ((x[index, : last + 1], y[index, : last + 1]) for index, last in enumerate(accepted))


def linked(paths: Iterator[tuple[np.ndarray, ...]]) -> tuple[list[float], list[Edge]]:
    """The value of each node, and the edges in their order. An optimum is the earliest node at its point.

    Nodes are filed by a weighted mean of their coordinates, in which such points differ by under one step.
    """
    points: list[list[float]] = []
    values, edges, filed = list[float](), list[Edge](), defaultdict[int, list[int]](list)
    for x, y in paths:
        weights, visited = np.sqrt(np.arange(2.0, x.shape[1] + 2)), []
        places = np.floor(x @ (weights / weights.sum()) / SAME_POINT)
        for point, value, place in zip(x.tolist(), y.tolist(), map(int, places), strict=True):
            for node in sorted(filed[place - 1] + filed[place] + filed[place + 1]):
                if all(abs(own - other) < SAME_POINT for own, other in zip(point, points[node], strict=True)):
                    break
            else:
                filed[place].append(node := len(points))
                points.append(point)
                values.append(value)
            visited.append(node)
        edges += [(source, target) for source, target in pairwise(visited) if source != target]
    return values, edges


def merged(values: Sequence[float], edges: Sequence[Edge], precision: float) -> Network:
    """Each node in turn is merged into the end of its first edge to a node of the same value."""
    heirs, neutrality = list(range(len(values))), dict.fromkeys(range(len(values)), 1.0)
    outgoing: list[list[int]] = [[] for _ in values]
    for index, (source, _) in enumerate(edges):
        outgoing[source].append(index)

    def end(index: int) -> int:
        node = edges[index][1]
        while heirs[node] != node:
            heirs[node] = heirs[heirs[node]]
            node = heirs[node]
        return node

    for node, value in enumerate(values):
        level = (
            end(index) for index in sorted(outgoing[node]) if abs(values[end(index)] - value) < precision
        )
        if (heir := next(level, node)) != node:
            outgoing[heir] += [index for index in outgoing[node] if end(index) != heir]
            heirs[node] = heir
            neutrality[heir] += 1
            del neutrality[node]
    weights = Counter(
        (node, end(index)) for node in neutrality for index in outgoing[node] if end(index) != node
    )
    return Network({node: values[node] for node in neutrality}, neutrality, dict(sorted(weights.items())))


def measures(network: Network, optimum: float | None) -> Measured:
    sources, counts = defaultdict[int, list[int]](list), network.neutrality.values()
    for source, target in network.weights:
        sources[target].append(source)
    nodes, values = np.array(list(network.values)), np.array(list(network.values.values()))
    pending = [] if optimum is None else nodes[values.round(8) == round(optimum, 8)].tolist()
    funnel = set(pending)
    while pending:
        pending.extend(new := set(sources[pending.pop()]) - funnel)
        funnel |= new
    return {
        "n_optima": len(nodes),
        "neutral_nodes_proportion": sum(count for count in counts if count > 1) / sum(counts),
        "n_funnels": len(network.values.keys() - {source for source, _ in network.weights}),
        "global_funnel_strength_norm": Reason.NO_OPTIMUM if optimum is None else len(funnel) / len(nodes),
    }
