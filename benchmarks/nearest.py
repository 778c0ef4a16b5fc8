"""How often the nearest benchmark of an unseen BBOB instance is its own function.

    python -m benchmarks.nearest

Each case draws 10 designs. On each, 5 unseen instances of every function, and 24 functions that are not in
BBOB, are given in other units of X and y and without their bounds.
"""

import numpy as np
from threadpoolctl import threadpool_limits

import elahpc
from benchmarks.fresh_samples import Cell
from elahpc.features.user_input.user_sample import UserSample
from elahpc.problems.catalogue import members
from elahpc.profiling.nearest import FUNCTIONS, Benchmarks
from elahpc.profiling.preparation import Treatment, prepare
from elahpc.sampling.designs import draw_design, to_bounds

CASES = (("lhs", 5, 500), ("uniform", 5, 500), ("lhs", 5, 125), ("lhs", 2, 200), ("lhs", 10, 500))
DESIGNS, INSTANCES = 10, 5


def trial(design: str, dim: int, rows: int, number: int) -> list[float]:
    """The shares that are first, among the first three, and near nothing; the last for the others too."""
    random, unit = np.random.default_rng(number), draw_design(design, rows, dim, seed=1000 + number)
    unseen = members("bbob", instances=range(1000 + INSTANCES * number, 1000 + INSTANCES * (number + 1)))
    others = Cell("others", design, dim, 0).problems
    problems = [elahpc.problem(label, dim, instance) for label, instance in unseen + others]
    y = np.array([problem(to_bounds(unit, problem.bounds)) for problem in problems])
    y = (y + random.normal(0, 100, (len(y), 1))) * 10 ** random.uniform(-4, 4, (len(y), 1))
    x = (unit + random.normal(0, 5, dim)) * 10 ** random.uniform(-3, 3, dim)

    benchmarks = Benchmarks.on(prepare(UserSample.of(x, y[0]), Treatment()).unit)
    distances = benchmarks.distances(y[np.ptp(y, axis=1) > 0])
    truth = [list(FUNCTIONS).index(label) for label, _ in unseen]
    places = distances.argsort(axis=1).argsort(axis=1)[range(len(unseen)), truth]
    far = distances.min(axis=1) > benchmarks.limit
    return [np.mean(places == 0), np.mean(places < 3), far[: len(unseen)].mean(), far[len(unseen) :].mean()]


def main() -> None:
    print("| Design | D | Rows | First | Among the first three | None is near | The same, outside BBOB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for case in CASES:
        shares = np.mean([trial(*case, number) for number in range(DESIGNS)], axis=0)
        print(
            "|", " | ".join([*map(str, case), *(f"{100 * share:.1f} %" for share in shares)]), "|", flush=True
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
