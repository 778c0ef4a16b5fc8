"""The cost of a bootstrap feature vector in each cell of `munoz2021`: elahpc beside the plain method.

    python -m benchmarks.munoz [--dims 2 5] [--n 100]

Both run in this process on one thread, and are timed in CPU seconds. elahpc computes one block of each kind
into which a run cuts the cell's first chunk, the sorting of its samples included. The plain method computes
one resample of six problems. To measure the AVX2 path, set NUMBA_CPU_NAME=haswell
NUMBA_CPU_FEATURES=+avx2,+fma,+bmi2,+popcnt.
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
from elahpc.study.cutting import cut
from elahpc.study.recipe import Recipe
from elahpc.study.resolved import resolve

PLAIN_PROBLEMS = 6
BLOCK_SECONDS = 5.0


def sample_blocks(recipe: Recipe, cell: Block, seconds: float) -> list[Block]:
    """One for each set of features. The problems are reordered so that any few are of many kinds."""
    count = len(cell.problems)
    chunk = replace(
        cell, problems=tuple(cell.problems[(30 + 137 * k) % count] for k in range(count)), start=0, stop=250
    )
    return list({block.features: block for block in reversed(cut(recipe, chunk, seconds))}.values())


def timed(recipe: Recipe, block: Block, unit: np.ndarray) -> tuple[float, np.ndarray]:
    """Seconds for each problem and replicate, and the values."""
    samples = recipe.evaluate(block.problems, unit)
    started = time.process_time()
    values = compute_block(recipe, block, lambda draw: samples).values
    return (time.process_time() - started) / values[0].size, values


def measure(recipe: Recipe, cell: Block) -> tuple[float, float, float]:
    """Seconds for one vector: the plain method, elahpc, and elahpc's forecast."""
    unit, blocks = recipe.draw(cell.dim, cell.n, 0), sample_blocks(recipe, cell, BLOCK_SECONDS)
    samples = recipe.evaluate(blocks[0].problems[:PLAIN_PROBLEMS], unit)
    rows = np.repeat(np.arange(cell.rows), replicate_counts("bootstrap", cell.rows, cell.dim, recipe.seed, 0))
    x = to_bounds(unit, samples.bounds[0])[rows]
    started = time.process_time()
    plain = [plain_munoz.features(x, y[rows]) for y in samples.y]
    theirs, ours, expected = (time.process_time() - started) / len(plain), 0.0, 0.0
    for block in blocks:
        seconds, values = timed(recipe, block, unit)
        ours, expected = ours + seconds, expected + forecast(recipe, block).seconds(block) / values[0].size
        known = np.array([[vector[name] for vector in plain] for name in block.features])[
            :, : len(block.problems)
        ]
        np.testing.assert_allclose(values[:, : len(plain), 0], known, rtol=1e-8, atol=1e-8)
    return theirs, ours, expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dims", type=int, nargs="+")
    parser.add_argument("--n", type=int, nargs="+")
    study = elahpc.Study.load("munoz2021").select(**vars(parser.parse_args()))
    measure(resolve(study).recipe, resolve(study.select(dims=3, n=30)).cells[0])  # compiles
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
