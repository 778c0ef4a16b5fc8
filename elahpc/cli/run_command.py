import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from elahpc.cli import study_options as options
from elahpc.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

    from elahpc.study.resolved import ResolvedStudy


def command(
    study: options.StudyName,
    out: Annotated[
        Path | None, typer.Option(metavar="STORE", help="The Zarr store to make, resume or grow.")
    ] = None,
    dims: options.Dims = None,
    n: options.Sizes = None,
    replicates: options.Replicates = None,
    functions: options.Functions = None,
    instances: options.Instances = None,
    features: options.Features = None,
    workers: options.Workers = None,
    cluster: Annotated[Path | None, typer.Option(metavar="FILE", help="Run in SLURM or PBS jobs.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Join a running Dask cluster.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the job script and the plan, and stop.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Call your own functions again where they failed.")
    ] = False,
) -> None:
    """Compute a study into a store. Running it again resumes, repairs, or adds what is new."""
    if sum(way is not None for way in (workers, cluster, scheduler)) > 1:
        raise InputError("give only one of --workers, --cluster and --scheduler")
    if out is None and not dry_run:
        raise InputError("say where the results go, such as --out study.zarr")
    chosen = options.load_study(
        study, replicates, dims=dims, n=n, functions=functions, instances=instances, features=features
    )

    from elahpc.clusters.clients import connect
    from elahpc.engine.driver import on_this_machine, run_on
    from elahpc.machine import check_worker_count
    from elahpc.study.resolved import resolve

    check_worker_count(workers)
    provide: Any = scheduler and partial(connect, scheduler)
    if cluster is not None:
        from elahpc.clusters.cluster_file import read_cluster_file

        settings = read_cluster_file(cluster)
        workers, provide = settings.most_workers, partial(_job_client, settings)
        if dry_run:
            print(settings.sample_job().job_script())
        else:
            settings.check_commands()
    if dry_run or out is None:
        print(chosen.plan(workers))
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that jobs are cancelled on the way out
    try:
        resolved = resolve(chosen)
        provide = provide or on_this_machine(resolved, workers)
        _print_overview(run_on(resolved, out, provide, retry_failed=retry_failed), resolved, out)
    except KeyboardInterrupt:
        print("\ninterrupted: what is finished is kept, and the same command resumes", file=sys.stderr)
        raise typer.Exit(130) from None


@contextmanager
def _job_client(settings: Any) -> Iterator[Any]:
    from distributed import Client

    from elahpc.clusters.cluster_file import start_cluster

    with start_cluster(settings) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def _print_overview(dataset: "xr.Dataset", study: "ResolvedStudy", out: Path) -> None:
    import shlex
    import subprocess

    from elahpc.analysis.sample_size.overview import overview, spread_axis

    quoted = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    cell = study.cells[-1]
    table = overview(dataset, cell)
    print(
        f"{len(cell.problems):,} problems at dim {cell.dim} with {cell.rows:,} rows, "
        f"{study.recipe.scheme} replicates\n"
    )
    percent = {"noise/spread": "{:.1%}".format, "NaN": "{:.1%}".format}
    print(table.to_string(formatters=percent, float_format="{:.4g}".format, na_rep="-", col_space=11))  # type: ignore[arg-type]
    print(
        f"\nspread: between {spread_axis(cell)}s (a robust standard deviation). noise: the typical standard"
        "\ndeviation between samples. The smaller noise/spread, the better a feature tells problems apart."
        f"\nThe full verdict: elahpc report {quoted([str(out)])} --out report"
    )
