"""The resumable run of a study into a store."""

import math
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import locket
import xarray as xr
from distributed import Client

from elahpc.engine import ledger
from elahpc.engine.conflicts import refuse_conflicts
from elahpc.engine.disk import locked
from elahpc.engine.dispatch import Dispatcher, check_memory
from elahpc.engine.job_watch import JobWatch
from elahpc.engine.layout import create_store, grow_store
from elahpc.engine.reading import open_store
from elahpc.engine.status import losses
from elahpc.engine.store import Store, read_attributes, store_path
from elahpc.engine.work import Work
from elahpc.engine.workers import local_client
from elahpc.errors import InputError, RunError
from elahpc.problems.suites import check_installed
from elahpc.progress import Progress, duration
from elahpc.study.description import Study
from elahpc.study.planning import worker_count
from elahpc.user_code import describe


def run(
    study: Study | str | os.PathLike[str],
    out: str | os.PathLike[str],
    client: Client | None = None,
    *,
    workers: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Compute whatever of the study the Zarr store `out` lacks, and return the stored dataset.

    It runs on `client`, else on the active Dask client, else on `workers` local processes (by default one
    for each core). Progress goes to standard error.
    """
    if client is not None and not isinstance(client, Client):
        raise InputError(f"client must be a distributed.Client, such as Client(cluster), not {client!r:.60}")
    if client is not None and workers is not None:
        raise InputError("give a client or a number of local workers, not both")
    if client is None and workers is None:
        with suppress(ValueError):
            client = Client.current()
    provide: Any = partial(nullcontext, client) if client else partial(local_client, worker_count(workers))
    return run_on(Study.load(study), out, provide, progress)


def run_on(
    study: Study,
    out: str | os.PathLike[str],
    provide_client: Callable[[], AbstractContextManager[Client]],
    show_progress: bool = True,
) -> xr.Dataset:
    """`run`, with a client that is made only once the study and the store have passed their checks."""
    path = store_path(out)
    _check_code(study)
    try:
        with _held(path, study) as (store, whole):
            _compute(study, store, whole, provide_client, show_progress)
    except OSError as error:
        raise RunError(
            f"cannot use the store {path}: {error.strerror or error}. Running again resumes"
        ) from error
    stored = open_store(path)
    for message in losses(stored):
        warnings.warn(message, stacklevel=3)
    return stored.replicates


def _check_code(study: Study) -> None:
    """Find what is missing here, before there is a store or a job."""
    recipe = study._recipe
    for label, entry in study._entries.items():
        if entry.suite is not None:
            check_installed(label, entry.data)
        elif entry.factory is None:
            recipe.custom_problems[label].code.load()
        else:
            recipe.problem(entry.members[0], study._dims_of[label][0])
    try:
        cloudpickle.dumps(recipe)
    except Exception as error:
        raise InputError(
            f"a function of the study cannot be sent to workers ({describe(error)}); put it in a module and "
            "name it as 'module:function', or use a factory"
        ) from None


@contextmanager
def _held(path: Path, study: Study) -> Iterator[tuple[Store, Study]]:
    """The store, locked and large enough, and the whole study that it holds."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        try:
            create_store(path, study)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(f"cannot create the store {path}: {error.strerror}") from None
    refuse_conflicts(path, study, read_attributes(path))
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path / "progress" / "lock", timeout=1))
        except locket.LockError:
            raise InputError(
                f"{path} is busy: another run is writing to it. `elahpc status` shows how far it is"
            ) from None
        attributes = read_attributes(path)  # another run may have grown it meanwhile
        refuse_conflicts(path, study, attributes)
        store = grow_store(path, study, attributes)
        ledger.sweep(store)
        ledger.add_requests(store, study._cells())
        yield store, Study(**attributes["study"])


def _compute(
    study: Study,
    store: Store,
    whole: Study,
    provide_client: Callable[[], AbstractContextManager[Client]],
    show: bool,
) -> None:
    work = Work(store, study._recipe, whole._members, study._cells())
    say = Progress("", 0, enabled=show).say
    for label, count in work.reused.items():
        if count:
            say(f"reusing {count:,} saved evaluations of {label!r}; if it has changed, give it a new version")
    if work.is_done:
        return say(f"nothing to compute: {store.path} holds all of this study")
    with provide_client() as client:
        watch: JobWatch | None = getattr(client.cluster, "watch", None)
        workers = watch.most_workers if watch else max(1, sum(client.nthreads().values()))
        tasks = work.cut(workers, watch.lifetime / 8 if watch else math.inf)
        seconds = sum(task.seconds for task in tasks)
        if watch:
            check_memory(tasks, watch.worker_memory)
        done = work.seconds_done / (work.seconds_done + seconds)
        resumed = f"; {done:.0%} is done already" if done else ""
        blocks = f"{work.blocks:,} block{'s' * (work.blocks != 1)}"
        say(f"{blocks} to compute, about {duration(seconds)} of one core{resumed}")
        with suppress(KeyError, AttributeError):  # a cluster that was started without one
            say(f"dashboard: {client.dashboard_link}")
        with (
            watch.serving(store) if watch else nullcontext(),
            Progress(store.path.name, work.seconds_done + seconds, work.seconds_done, show) as progress,
        ):
            Dispatcher(client, store, tasks, watch).run(progress)
