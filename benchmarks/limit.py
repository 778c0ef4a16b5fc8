"""Where a bootstrap vector's time goes at D = 20, and how far its entropies are from the processor's limit.

    python -m benchmarks.limit

Every tree splits and counts all rows a fixed number of times before its first leaf. The limit is the time of
those passes alone, on a list that stays in the first-level cache. All cases take turns, in CPU time.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
from numba import njit
from threadpoolctl import threadpool_limits

import elahpc
from elahpc.features.requests import select_features
from elahpc.features.sample import Replicate, Sample
from elahpc.kernels.entropy.rule import first_tested_level
from elahpc.kernels.simd.word_lists import SLACK, count_below, partition
from elahpc.sampling.schemes import replicate_counts

DIM, PAIRS, TURNS = 20, 190, 3
PROBLEMS = [(f"bbob.f{number:02}", instance) for number in range(1, 25) for instance in range(1, 6)]
LIST, PASSES = 2048, 20_000


@njit
def _split(words: np.ndarray) -> None:
    for _ in range(PASSES):
        partition(words, 0, LIST, LIST + SLACK, 2 * (LIST + SLACK), 16, 1 << 31)


@njit
def _count(words: np.ndarray) -> int:
    total = 0
    for turn in range(PASSES):
        total += count_below(words, 0, LIST, 16, (turn,))[0]
    return total


def _median_seconds(cases: dict[str, Callable[[], object]]) -> dict[str, float]:
    times = defaultdict(list)
    for _ in range(1 + TURNS):
        for name, case in cases.items():
            started = time.process_time()
            case()
            times[name].append(time.process_time() - started)
    return {name: float(np.median(seconds[1:])) for name, seconds in times.items()}


def _compute(sample: Sample, features: str | list[str]) -> None:
    counts = replicate_counts("bootstrap", len(sample.x), DIM, 1, 0)
    select_features(features).compute(Replicate(sample, counts))


def main() -> None:
    random = np.random.default_rng(1)
    words = random.integers(2**32, size=3 * (LIST + SLACK), dtype=np.uint32)
    others = [
        name
        for name, feature in select_features("munoz2021").features.items()
        if not feature.divided_by_entropy
    ]
    print("| Rows | Vector, ms | xi_2 | The 12 without ξ | One tree, µs | Its passes, µs | Ratio |")
    print("|--:" * 7 + "|")
    for rows in (2_000, 20_000):
        x = random.uniform(-5, 5, (rows, DIM))
        y = np.array([elahpc.problem(name, dim=DIM, instance=instance)(x) for name, instance in PROBLEMS])
        sample = Sample(x, y, np.tile([-5.0, 5.0], (DIM, 1)))
        parts = {"all": "munoz2021", "xi_2": "xi_2", "others": others}
        cases = {name: partial(_compute, sample, features) for name, features in parts.items()}
        took = _median_seconds(cases | {"split": partial(_split, words), "count": partial(_count, words)})
        tested = first_tested_level(rows)
        splits = sum(level % 3 > 0 for level in range(tested))
        counts = splits - 1 + 2 * (tested % 3 > 0)
        passes = (splits * took["split"] + counts * took["count"]) * rows / LIST / PASSES
        tree = took["xi_2"] / (len(y) + 1) / PAIRS
        print(
            f"| {rows:,} | {1e3 * took['all'] / len(y):.1f} | {took['xi_2'] / took['all']:.0%} "
            f"| {took['others'] / took['all']:.0%} "
            f"| {1e6 * tree:.1f} | {1e6 * passes:.1f} | {tree / passes:.1f} |"
        )
    print(f"\nA split of 16 rows takes {16e9 * took['split'] / LIST / PASSES:.1f} ns")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
