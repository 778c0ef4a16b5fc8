"""The largest samples of `munoz2021_large` in a worker of 2 GB, beside samples of a tenth of the rows.

    python -m benchmarks.large

Times are the worker's CPU seconds for a whole run of two problems, each with its estimate and two replicates.
"""

import tempfile
import time

import dask
from distributed import Client, LocalCluster

import elahpc
from benchmarks.overhead import peak_bytes
from elahpc.clusters.workers import WORKER_SETTINGS, worker_environment


def cpu_seconds(study: elahpc.Study, client: Client) -> float:
    (before,) = client.run(time.process_time).values()
    with tempfile.TemporaryDirectory() as folder:
        assert (
            elahpc.run(study, folder, client, progress=False)["xi_2"]
            .notnull()
            .all()
            .compute(scheduler="sync")
        )
    (after,) = client.run(time.process_time).values()
    return after - before


def main() -> None:
    study = elahpc.Study.load("munoz2021_large").select(functions=[8, 21], instances=1, replicates=2)
    addresses = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    print("| D | Rows | A tenth of them, s | All, s | Ratio | Peak GB | Forecast GB |\n" + "|--:" * 7 + "|")
    with (
        worker_environment(),
        dask.config.set(WORKER_SETTINGS),
        LocalCluster(n_workers=1, threads_per_worker=1, memory_limit="2GB", **addresses) as cluster,
        Client(cluster) as client,
    ):
        cpu_seconds(study.select(dims=3, n=[100, 30_000]), client)  # compiles
        for dim in (20, 40):
            large = study.select(dims=dim, n=10_000)
            few, many = cpu_seconds(large.select(n=1000), client), cpu_seconds(large, client)
            (peak,), expected = client.run(peak_bytes).values(), large.plan(1).memory_per_worker
            figures = f"{few:.1f} | {many:.1f} | {many / few:.1f} | {peak / 1e9:.2f} | {expected / 1e9:.2f}"
            print(f"| {dim} | {10_000 * dim:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
