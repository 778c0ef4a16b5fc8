"""CPU seconds and memory of `explain` with `importance`, beside one plain Gaussian process on 500 rows.

    python -m benchmarks.answer_speed

Each case runs in a process of its own. No model fits the function closely, so every kind is tried. Up to ten
of the variables matter.
"""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from threadpoolctl import threadpool_limits

import elahpc

CASES = ((200, 2), (500, 10), (100_000, 10), (100_000, 100))


def sample(rows: int, dim: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    x = random.random((rows, dim))
    used = min(dim, 10)
    turned = (x[:, :used] - 0.5) @ np.linalg.qr(random.normal(size=(used, used)))[0]
    return x, np.exp(2 * np.sin(4 * turned).sum(axis=1) / np.sqrt(used)) + np.floor(3 * x[:, 0])


def measure(case: tuple[int, int]) -> tuple[float, float, float]:
    calls, data, seconds = (elahpc.explain, elahpc.importance), sample(*case), []
    for call in calls:
        started = time.process_time()
        call(*data)
        seconds.append(time.process_time() - started)
    return seconds[0], seconds[1], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def plain_seconds() -> float:
    kernel = ConstantKernel() * RBF(np.ones(10)) + WhiteKernel(0.01)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        started = time.process_time()
        GaussianProcessRegressor(kernel, normalize_y=True).fit(*sample(500, 10))
        return time.process_time() - started


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        found = list(pool.map(measure, CASES))
    plain = plain_seconds()
    print("| Rows | Variables | `explain` | `importance` | `explain` over the peer | Memory |")
    print("|--:|--:|--:|--:|--:|--:|")
    for (rows, dim), (explain, importance, megabytes) in zip(CASES, found, strict=True):
        seconds = f"{explain:.1f} s | {importance:.1f} s | {explain / plain:.1f}"
        print(f"| {rows:,} | {dim} | {seconds} | {megabytes:,.0f} MB |")
