"""What Dask and Zarr add to a run, what a second worker gains, and how well `plan` forecasts.

    python -m benchmarks.overhead [--dims 2 5] [--replicates 250]

Some cells of `munoz2021`, by the clock, on a quiet machine with two cores or more.
Plain processes compute the same samples and blocks, and store nothing. Start-up counts on both sides.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from threadpoolctl import threadpool_limits

import elahpc
from elahpc.clusters.clients import local_client
from elahpc.clusters.workers import worker_environment
from elahpc.engine.block_function import compute_block
from elahpc.study.resolved import resolve


def compute(study: elahpc.Study) -> None:
    recipe = resolve(study).recipe
    with threadpool_limits(1):
        for cell in resolve(study).cells:
            samples = recipe.evaluate(cell.problems, recipe.draw(cell.dim, cell.n, 0))
            compute_block(recipe, cell, lambda draw, samples=samples: samples)


def plain_seconds(study: elahpc.Study, processes: int) -> float:
    """Until each of the processes has computed the whole study."""
    started = time.perf_counter()
    with worker_environment(), ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(compute, [study] * processes))
    return time.perf_counter() - started


def peak_bytes() -> float:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def run_seconds_and_bytes(study: elahpc.Study, workers: int) -> tuple[float, float]:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, local_client(workers) as client:
        elahpc.run(study, folder, client, progress=False)
        peak = max(client.run(peak_bytes).values())
    return time.perf_counter() - started, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=250)
    parser.add_argument("--dims", type=int, nargs="+", default=[2, 5])
    study = elahpc.Study.load("munoz2021").select(**vars(parser.parse_args()))
    compute(study.select(dims=3, n=20, replicates=30))  # compiles
    plan, alone = study.plan(1), plain_seconds(study, 1)
    one, peak = run_seconds_and_bytes(study, 1)
    print(f"one plain process {alone:.0f} s, one worker {one:.0f} s: overhead {one / alone - 1:.1%}")
    print(f"forecast {3600 * plan.core_hours:.0f} s, {3600 * plan.core_hours / one:.2f} of the time taken")
    print(f"peak memory {peak / 1e9:.2f} GB, forecast {plan.memory_per_worker / 1e9:.2f} GB", flush=True)
    theirs, ours = 2 * alone / plain_seconds(study, 2), one / run_seconds_and_bytes(study, 2)[0]
    print(f"two plain processes gain {theirs:.2f}×, two workers {ours:.2f}×: {ours / theirs:.0%} of that")


if __name__ == "__main__":
    main()
