"""The cost of a bootstrap feature vector in each cell of `munoz2021`: elahpc beside the plain method.

    python -m benchmarks.munoz [--dims 2 5] [--n 100]

Both run in this process on one thread, and are timed in CPU seconds. elahpc computes a block of all 360
problems, the sorting of its samples included; the plain method computes one resample of six of them.
To measure the AVX2 path, set NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+bmi2,+popcnt.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

import elahpc
from benchmarks import plain_munoz
from elahpc.engine.block_function import compute_block
from elahpc.sampling.designs import to_bounds
from elahpc.sampling.schemes import replicate_counts
from elahpc.study.blocks import Block
from elahpc.study.costs import forecast
from elahpc.study.recipe import Recipe
from elahpc.study.resolved import resolve

PLAIN_PROBLEMS = range(30, 360, 60)
BLOCK_SECONDS = 1.5


def measure(recipe: Recipe, cell: Block) -> tuple[float, float, float]:
    """Seconds for one vector: the plain method, elahpc, and elahpc's forecast."""
    samples = recipe.evaluate(cell.problems, recipe.draw(cell.dim, cell.n, 0))
    cost = forecast(recipe, cell)
    block = replace(cell, start=0, stop=max(2, round(BLOCK_SECONDS / (cost.own + cost.shared))))
    started = time.process_time()
    values = compute_block(recipe, block, lambda draw: samples).values
    ours = (time.process_time() - started) / values[0].size

    rows = np.repeat(np.arange(cell.rows), replicate_counts("bootstrap", cell.rows, cell.dim, recipe.seed, 0))
    x = to_bounds(samples.unit, samples.bounds[0])[rows]
    started = time.process_time()
    plain = [plain_munoz.features(x, samples.y[problem, rows]) for problem in PLAIN_PROBLEMS]
    theirs = (time.process_time() - started) / len(plain)
    expected = [[vector[name] for vector in plain] for name in cell.features]
    np.testing.assert_allclose(values[:, PLAIN_PROBLEMS, 0], expected, rtol=1e-8, atol=1e-8)
    return theirs, ours, cost.seconds(block) / values[0].size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dims", type=int, nargs="+")
    parser.add_argument("--n", type=int, nargs="+")
    study = elahpc.Study.load("munoz2021").select(**vars(parser.parse_args()))
    measure(resolve(study).recipe, resolve(study.select(dims=3, n=20)).cells[0])  # compiles
    print("| D | n | plain, ms | elahpc, ms | ratio | forecast, ms |\n|--:|--:|--:|--:|--:|--:|")
    times = []
    resolved = resolve(study)
    for cell in resolved.cells:
        plain, ours, expected = 1e3 * np.array(measure(resolved.recipe, cell))
        print(
            f"| {cell.dim} | {cell.n} | {plain:.1f} | {ours:.3f} | {plain / ours:.0f} | {expected:.3f} |",
            flush=True,
        )
        times.append((plain, ours, expected))
    plain, ours, expected = np.sum(times, axis=0)
    print(f"| all | | {plain:.0f} | {ours:.1f} | **{plain / ours:.0f}** | {expected:.1f} |")
    print(f"\nCore-hours for 720,000 vectors in each cell: {plain / 5:,.0f} plain, {ours / 5:.1f} elahpc")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
