"""The family `mo` against its plain twin on DTLZ2 with 12 variables and three objectives, and its memory.

python -m benchmarks.objectives
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import elahpc
from benchmarks.plain_mo import plain_mo
from elahpc.sampling.designs import draw_design

ROWS, DIM = 2_400, 12


def dtlz2(x: np.ndarray) -> np.ndarray:
    (first, second), radius = x[:, :2].T * np.pi / 2, 1 + np.sum((x[:, 2:] - 0.5) ** 2, axis=1)
    directions = [np.cos(first) * np.cos(second), np.cos(first) * np.sin(second), np.sin(first)]
    return np.column_stack(directions) * radius[:, None]


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def ours(rows: int) -> Callable[[], object]:
    x = draw_design("lhs", rows, DIM, 1)
    return partial(elahpc.compute_features, x, None, "mo", (0, 1), objectives=dtlz2(x))


def main() -> None:
    x, own = draw_design("lhs", ROWS, DIM, 1), seconds(ours(ROWS), 6)
    print(f"elahpc, {ROWS:,} rows: {own:.3f} s")
    for support, words in ((True, "all 49"), (False, "the 46 that need no linear programme")):
        plain = seconds(partial(plain_mo, x, dtlz2(x), support), 1 if support else 3)
        print(f"The twin, {words}: {plain:.2f} s, or {plain / own:.0f} times as long")
    for rows in (ROWS, 10 * ROWS):
        taken = seconds(work := ours(rows), 2)
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{rows:,} rows: {taken:.2f} s and {peak / 1e6:.0f} MB; n × n would be {8e-6 * rows**2:,.0f} MB"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
