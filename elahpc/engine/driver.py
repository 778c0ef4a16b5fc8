"""The resumable run of a study into a store."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import xarray as xr
from distributed import Client

from elahpc.clusters.clients import local_client
from elahpc.engine.dispatch import Dispatcher
from elahpc.engine.evaluation import evaluations
from elahpc.engine.evaluation.tally import RunProgress
from elahpc.engine.readiness import Readiness
from elahpc.engine.work import Work, task_name
from elahpc.errors import InputError, RunError
from elahpc.problems.catalogue import check_installed
from elahpc.progress import Progress, duration
from elahpc.sampling.designs import check_design_size
from elahpc.store.completion import calls, ledger
from elahpc.store.completion.status import losses
from elahpc.store.folder import read_attributes, store_path
from elahpc.store.format.attributes import grown_attributes
from elahpc.store.format.conflicts import warn_of_unchecked_settings
from elahpc.store.format.coordinates import feature_attributes
from elahpc.store.format.metadata import write_metadata
from elahpc.store.integrity import repairs
from elahpc.store.integrity.damage import find_damage, lost_calls
from elahpc.store.integrity.metadata_damage import find_metadata_damage, repair_metadata
from elahpc.store.locking import held_for
from elahpc.store.reading import StoredStudy, open_store
from elahpc.store.records import Damaged
from elahpc.study.description import Study
from elahpc.study.planning import worker_count
from elahpc.user_code import describe

ClientProvider = Callable[[], AbstractContextManager[Client]]

_NAMED_FILES = 5
_QUIET_VALUES = 10_000_000  # checking fewer takes a second or two


def run(
    study: Study | str | os.PathLike[str],
    out: str | os.PathLike[str],
    client: Client | None = None,
    *,
    workers: int | None = None,
    progress: bool = True,
    retry_failed: bool = False,
) -> xr.Dataset:
    """Compute whatever of the study the Zarr store `out` lacks, and return the stored dataset.

    It runs on `client`, else on the active Dask client, else on `workers` local processes (by default one
    for each core). Progress goes to standard error. What the store holds of the study is checked first, and
    what is damaged is computed again. `retry_failed` makes the calls of your own functions that failed again.
    """
    if client is not None and not isinstance(client, Client):
        raise InputError(f"client must be a distributed.Client, such as Client(cluster), not {client!r:.60}")
    if client is not None and workers is not None:
        raise InputError("give a client or a number of local workers, not both")
    if client is None and workers is None:
        with suppress(ValueError):
            client = Client.current()
    provide: Any = partial(nullcontext, client) if client else partial(local_client, worker_count(workers))
    return run_on(Study.load(study), out, provide, progress, retry_failed)


def run_on(
    study: Study,
    out: str | os.PathLike[str],
    provide_client: ClientProvider,
    show_progress: bool = True,
    retry_failed: bool = False,
) -> xr.Dataset:
    """`run`, with a client that is made only once the study and the store have passed their checks."""
    path, study = store_path(out), study.model_copy()  # a user's feature may have changed since a `plan`
    _check_study(study)
    try:
        with held_for(path, study) as attributes:
            _Run(path, study, attributes, show_progress, retry_failed).complete(provide_client)
    except OSError as error:
        raise RunError(
            f"cannot use the store {path}: {error.strerror or error}. Running again resumes"
        ) from error
    stored = open_store(path)
    for message in losses(stored):
        warnings.warn(message, stacklevel=3)
    return stored.replicates


def _check_study(study: Study) -> None:
    """Find what is missing or too large, before there is a store or a job."""
    check_design_size(study.design, study._all_dims[-1] * study.n[-1])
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


class _Run:
    """A study and the locked store that it goes into. Until `_accept`, no result or request changes."""

    def __init__(self, path: Path, study: Study, attributes: dict[str, Any], show: bool, retry: bool) -> None:
        self._study, self._cells, self._show, self._retry = study, study._cells(), show, retry
        self._say = Progress("", 0, enabled=show).say
        self._described = feature_attributes(study._selection)
        warn_of_unchecked_settings(path, study, attributes)
        if broken := find_metadata_damage(path, attributes):
            _warn_of_damage(broken)
            repair_metadata(path, attributes, broken, self._described)
            _note_finished(path, is_final=False)
        self._attributes, self._stored = attributes, StoredStudy.of(path, grown_attributes(attributes, study))
        cells = [(cell.dim, cell.n) for cell in self._cells]
        if (values := sum(b.values for b in self._stored.packed if (b.dim, b.n) in cells)) > _QUIET_VALUES:
            self._say(f"checking {values:,} stored values")
        self._repairs = find_damage(
            replace(self._stored, requests=self._stored.requests + self._cells), cells
        )
        _warn_of_damage([repair.damaged for repair in self._repairs if repair.damaged])
        for sentence in lost_calls(self._repairs):
            warnings.warn(sentence, stacklevel=1)
        if retry:
            self._repairs += repairs.retries(self._stored, self._cells)

    def complete(self, provide_client: ClientProvider) -> None:
        store, work = self._stored.store, None if self._repairs else self._work()
        if work and work.is_done:
            is_larger = any(
                self._stored.attributes[key] != self._attributes[key] for key in ("layout", "study")
            )
            if is_larger or any(cell.without(self._stored.requests) for cell in self._cells):
                self._accept()
                _note_finished(store.path, is_final=True)
            return self._say(f"nothing to compute: {store.path} holds all of this study")
        with provide_client() as client:
            readiness = Readiness(client, store, self._say)
            with readiness.watch.serving(store) if readiness.watch else nullcontext():
                self._check_workers(client, readiness, work)
                self._accept()
                if work is None:
                    (work := self._work()).cut(readiness.most_workers, readiness.longest_block)
                    self._announce(work)
                self._dispatch(client, readiness, work)

    def _work(self) -> Work:
        problems = self._stored.study._members
        work = Work(self._stored.store, self._study._recipe, problems, self._cells, self._retry)
        for label, tally in work.tallies.items():
            if tally.reused:
                self._say(
                    f"reusing {tally.reused:,} saved evaluations of {label!r}; if it has changed, give it a "
                    "new version"
                )
        return work

    def _check_workers(self, client: Client, readiness: Readiness, work: Work | None) -> None:
        """Before repairs the work is not known, so any block of the study may be among it."""
        if work:
            tasks = work.cut(readiness.most_workers, readiness.longest_block)
            largest = max(tasks, key=lambda task: task.memory)
            name, memory, ready = largest.name, largest.memory, sum(not task.after for task in tasks)
            self._announce(work)
        else:
            memories = self._study.plan(readiness.most_workers).cells["memory_per_worker"]
            name, memory, ready = task_name("feat", self._cells[memories.argmax()]), memories.max(), 1
        with suppress(KeyError, AttributeError):  # a cluster that was started without one
            self._say(f"dashboard: {client.dashboard_link}")
        readiness.require(name, memory, ready)

    def _announce(self, work: Work) -> None:
        seconds = sum(task.seconds for task in work.tasks)
        done = work.seconds_done / (work.seconds_done + seconds or 1)
        calls = "".join(
            f", and {tally.planned:,} call{'s' * (tally.planned != 1)} of {label!r}, of unknown length"
            for label, tally in work.tallies.items()
            if tally.planned
        )
        resumed = f"; {done:.0%} is done already" if done and not calls else ""
        blocks = f"{work.blocks:,} block{'s' * (work.blocks != 1)}"
        self._say(f"{blocks} to compute, about {duration(seconds)} of one core{calls}{resumed}")

    def _accept(self) -> None:
        stored = self._stored
        ledger.sweep(stored.store)
        if stored.attributes != self._attributes:
            write_metadata(stored.path, stored.attributes, self._described)
        repairs.apply(stored, self._repairs)
        ledger.add_requests(stored.store, self._cells)
        _note_finished(stored.path, is_final=False)

    def _dispatch(self, client: Client, readiness: Readiness, work: Work) -> None:
        store, tallies = work.store, work.tallies.values()
        for tally in (tally for tally in tallies if not tally.reused):
            calls.forget_if_never_successful(store, tally.label)
        if readiness.watch:
            readiness.watch.expected_tasks = 0
        total = work.seconds_done + sum(task.seconds for task in work.tasks)
        try:
            with (
                _calls_only_of(work, client),
                RunProgress(store.path.name, total, work.seconds_done, self._show, tallies) as progress,
            ):
                Dispatcher(client, store, work.tasks, readiness).run(progress)
        except BaseException:
            with suppress(OSError, ValueError):  # a full disk, say, which is the error to report
                _note_finished(store.path, is_final=False)  # tasks that have begun may still finish
            raise
        _note_finished(store.path, is_final=True)


@contextmanager
def _calls_only_of(work: Work, client: Client) -> Iterator[None]:
    """End the calls that an earlier run left on the workers, and this run's if it is stopped."""
    if not any(tally.planned for tally in work.tallies.values()):
        yield
        return
    client.run(evaluations.set_current_run, work.store.path, work.run, on_error="ignore")
    try:
        yield
    except BaseException:
        with suppress(Exception):  # the scheduler may be gone
            client.run(evaluations.set_current_run, work.store.path, "", on_error="ignore")
        raise


def _note_finished(path: Path, is_final: bool) -> None:
    StoredStudy.of(path, read_attributes(path)).note_finished(is_final)


def _warn_of_damage(damage: list[Damaged]) -> None:
    if faults := list(dict.fromkeys(f"{damaged.file} {damaged.fault}" for damaged in damage)):
        more = f"; and {len(faults) - _NAMED_FILES:,} more files" * (len(faults) > _NAMED_FILES)
        warnings.warn(
            f"the store is damaged, and this run repairs it: {'; '.join(faults[:_NAMED_FILES])}{more}",
            stacklevel=1,
        )
