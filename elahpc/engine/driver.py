"""The resumable run of a study into a store: resolve, check, open the store, plan, dispatch."""

import os
import warnings
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import cloudpickle
import xarray as xr
from distributed import Client

from elahpc.clusters.clients import local_client
from elahpc.engine.execution import ClientProvider, dispatch_work, plan_work
from elahpc.errors import InputError
from elahpc.machine import check_worker_count
from elahpc.problems.catalogue import check_installed
from elahpc.sampling.designs import check_design_size
from elahpc.store.completion.status import losses
from elahpc.store.folder import store_path
from elahpc.store.reading import open_store
from elahpc.store.run_target import open_for_run
from elahpc.study.description import Study
from elahpc.study.further_calls import check_budget
from elahpc.study.planning import default_workers
from elahpc.study.resolved import ResolvedStudy, resolve
from elahpc.user_code import describe


def run(
    study: Study | str | os.PathLike[str],
    out: str | os.PathLike[str],
    client: Client | None = None,
    *,
    workers: int | None = None,
    progress: bool = True,
    retry_failed: bool = False,
) -> xr.Dataset:
    """Compute whatever of a study a store lacks.

    What the store holds of the study is checked first, and what is damaged is computed again.

    Parameters
    ----------
    study
        A `Study`, a preset's name or a file's path.
    out
        The folder of the Zarr store to make, resume or grow.
    client
        A `distributed.Client`. By default the active one, or else local workers.
    workers
        The number of local worker processes. By default as many as there are cores and memory for.
    progress
        Whether to show progress on standard error.
    retry_failed
        Whether to repeat the calls of your own functions that failed.

    Returns
    -------
    xarray.Dataset
        All that the store holds, as lazy arrays over (function, instance, dim, n, replicate).

    Examples
    --------
    >>> import elahpc
    >>> study = elahpc.Study(dims=2, n=50, features="r2_q", replicates=10, problems={"suite": "bbob"})
    >>> elahpc.run(study, "study.zarr", workers=1, progress=False)["r2_q"].shape
    (24, 1, 1, 1, 10)
    """
    if client is not None and not isinstance(client, Client):
        raise InputError(f"client must be a distributed.Client, such as Client(cluster), not {client!r:.60}")
    if client is not None and workers is not None:
        raise InputError("give a client or a number of local workers, not both")
    if client is None and workers is None:
        with suppress(ValueError):
            client = Client.current()
    check_worker_count(workers)
    resolved = resolve(Study.load(study))
    provide: Any = partial(nullcontext, client) if client else on_this_machine(resolved, workers)
    return run_on(resolved, out, provide, progress, retry_failed)


def on_this_machine(study: ResolvedStudy, workers: int | None) -> ClientProvider:
    return lambda: local_client(workers or default_workers(study))


def run_on(
    study: ResolvedStudy,
    out: str | os.PathLike[str],
    provide_client: ClientProvider,
    verbose: bool = True,
    retry_failed: bool = False,
) -> xr.Dataset:
    """`run`, with a client that is made only once the study and the store have passed their checks."""
    path = store_path(out)
    _check_runnable(study)
    with open_for_run(path, study, retry_failed, verbose) as target:
        work = plan_work(target, verbose)
        dispatch_work(target, work, provide_client, verbose)
    stored = open_store(path)
    for message in losses(stored):
        warnings.warn(message, stacklevel=3)
    return stored.replicates


def _check_runnable(study: ResolvedStudy) -> None:
    """Find what is missing or too large, before there is a store or a job."""
    recipe, problems = study.recipe, study.problems
    check_design_size(recipe.design, problems.dims[-1] * study.n[-1])
    check_budget(recipe, study.cells, study.keys.get("budget"))
    for label, group in problems.group_of.items():
        if group.suite is not None:
            check_installed(label, group.data)
        elif group.factory is None:
            recipe.custom_problems[label].code.load()
        else:
            recipe.problem(group.members()[0], problems.dims_of[label][0])
    # Windows before 11 takes a folder such as con.fsr for a device, and gives it a path of this form.
    for name in (name for name in recipe.selection.names if os.path.abspath(name).startswith("\\\\.\\")):
        raise InputError(
            f"a store needs a folder {name!r}, and this Windows reserves that name; use elahpc.dataset, "
            "Windows 11 or WSL"
        )
    try:
        cloudpickle.dumps(recipe)
    except Exception as error:
        raise InputError(
            f"a function of the study cannot be sent to workers ({describe(error)}); put it in a module and "
            "name it as 'module:function', or use a factory"
        ) from None
