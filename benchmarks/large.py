"""Sampled cells of `munoz2021_large` in a worker of 2 GB: time and memory beside their forecasts.

    python -m benchmarks.large

For each cell, the worker computes one block of each kind into which a run cuts it, but the entropies of only
a few problems. It also computes those entropies for a single resample, which has no tree to share. Times are
CPU milliseconds for one problem and replicate.
"""

from dataclasses import replace

import dask
import numpy as np
from distributed import Client, LocalCluster

import elahpc
from benchmarks.munoz import sample_blocks, timed
from benchmarks.overhead import peak_bytes
from elahpc.clusters.workers import WORKER_SETTINGS, worker_environment
from elahpc.study.blocks import Block
from elahpc.study.costs import forecast
from elahpc.study.planning import plan_study
from elahpc.study.recipe import Recipe
from elahpc.study.resolved import resolve

CELLS = {(10, 10_000): 6, (20, 3162): 3, (40, 1000): 2, (40, 10_000): 1}
"""With the number of problems for the entropies."""


def seconds_each(recipe: Recipe, block: Block) -> float:
    return timed(recipe, block, recipe.draw(block.dim, block.n, 0))[0]


def main() -> None:
    study = resolve(elahpc.Study.load("munoz2021_large"))
    recipe, cells, plan = study.recipe, {(c.dim, c.n): c for c in study.cells}, plan_study(study, 1, False)
    addresses = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    print("| D | Rows | Entropies | Of one resample | The rest | Over the forecast | Peak GB | Forecast GB |")
    print("|--:" * 8 + "|")
    with (
        worker_environment(),
        dask.config.set(WORKER_SETTINGS),
        LocalCluster(n_workers=1, threads_per_worker=1, memory_limit="2GB", **addresses) as cluster,
        Client(cluster) as client,
    ):

        def measured(block: Block) -> float:
            return client.submit(seconds_each, recipe, block, pure=False).result()

        for n, stop in ((100, 30), (10_000, 1), (20_000, 1)):  # compiles
            measured(replace(cells[5, 100], n=n, problems=cells[5, 100].problems[:1], start=0, stop=stop))
        errors = []
        for key, problems in CELLS.items():
            rest, entropies = sorted(
                sample_blocks(recipe, cells[key], 10), key=lambda b: "xi_2" in b.features
            )
            entropies = replace(entropies, problems=entropies.problems[:problems])
            blocks = entropies, replace(entropies, stop=1), rest
            times, costs = list(map(measured, blocks)), [forecast(recipe, block) for block in blocks]
            expected = sum(
                costs[k].seconds(blocks[k]) / len(blocks[k].problems) / blocks[k].stop for k in (0, 2)
            )
            errors.append((times[0] + times[2]) / expected)
            (peak,), memory = client.run(peak_bytes).values(), max(cost.memory for cost in costs)
            figures = [f"{1e3 * time:,.1f}" for time in times] + [
                f"{v:.2f}" for v in (errors[-1], peak / 1e9, memory / 1e9)
            ]
            print(f"| {key[0]} | {rest.rows:,} | {' | '.join(figures)} |", flush=True)
    error = np.average(errors, weights=plan.cells["core_hours"][list(CELLS)])
    print(f"\nCore-hours: {plan.core_hours:.0f} forecast, {plan.core_hours * error:.0f} by these cells")


if __name__ == "__main__":
    main()
