"""The last two steps of a run: planning the work that a store lacks, and dispatching it to workers."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial

from distributed import Client

from elahpc.engine.dispatch import Dispatcher
from elahpc.engine.evaluation import evaluations
from elahpc.engine.evaluation.tally import RunProgress
from elahpc.engine.readiness import Readiness
from elahpc.engine.work import Work, task_name
from elahpc.progress import duration, say
from elahpc.store.completion import calls
from elahpc.store.run_target import RunTarget, note_finished
from elahpc.study.planning import largest_block

ClientProvider = Callable[[], AbstractContextManager[Client]]


def plan_work(target: RunTarget, verbose: bool) -> Work | None:
    """None if records must be mended first. That waits until workers are there, and the work follows."""
    return None if target.repairs or target.vague_markers else _work_left(target, verbose)


def dispatch_work(
    target: RunTarget, work: Work | None, provide_client: ClientProvider, verbose: bool
) -> None:
    """Start workers if there is work, and change the store only once they have passed their checks."""
    store = target.stored.store
    if work and work.is_done:
        if target.asks_for_more:
            target.accept()
            note_finished(store.path, is_final=True)
        return say(f"nothing to compute: {store.path} holds all of this study", verbose)
    with provide_client() as client:
        readiness = Readiness(client, store, partial(say, enabled=verbose))
        with readiness.watch.serving(store) if readiness.watch else nullcontext():
            if work:
                _cut_into_tasks(work, readiness, verbose)
            with suppress(KeyError, AttributeError):  # a cluster that was started without one
                say(f"dashboard: {client.dashboard_link}", verbose)
            _require_workers(target, work, readiness)
            target.accept()
            if work is None:
                _cut_into_tasks(work := _work_left(target, verbose), readiness, verbose)
            _run_tasks(work, client, readiness, verbose)


def _work_left(target: RunTarget, verbose: bool) -> Work:
    work = Work(target.stored, target.study, target.retry_failed)
    for label, tally in work.tallies.items():
        if tally.reused:
            advice = "if it has changed, give it a new version"
            say(f"reusing {tally.reused:,} saved evaluations of {label!r}; {advice}", verbose)
    return work


def _cut_into_tasks(work: Work, readiness: Readiness, verbose: bool) -> None:
    seconds = sum(task.seconds for task in work.cut(readiness.most_workers, readiness.longest_block))
    done = work.seconds_done / (work.seconds_done + seconds or 1)
    planned_calls = "".join(
        f", and {tally.planned:,} call{'s' * (tally.planned != 1)} of {label!r}, of unknown length"
        for label, tally in work.tallies.items()
        if tally.planned
    )
    if work.further_calls:
        planned_calls += f", and about {work.further_calls:,} further calls of your own functions"
    resumed = f"; {done:.0%} is done already" if done and not planned_calls else ""
    blocks = f"{work.blocks:,} block{'s' * (work.blocks != 1)}"
    say(f"{blocks} to compute, about {duration(seconds)} of one core{planned_calls}{resumed}", verbose)


def _require_workers(target: RunTarget, work: Work | None, readiness: Readiness) -> None:
    if work:
        largest = max(work.tasks, key=lambda task: task.memory)
        readiness.require(largest.name, largest.memory, sum(not task.after for task in work.tasks))
    else:  # after the repairs, any block of the study may be among the work
        block, memory = largest_block(target.study, readiness.most_workers)
        readiness.require(task_name("feat", block), memory, 1)


def _run_tasks(work: Work, client: Client, readiness: Readiness, verbose: bool) -> None:
    store, tallies = work.store, work.tallies.values()
    for tally in (tally for tally in tallies if not tally.reused):
        calls.forget_if_never_successful(store, tally.label)
    if readiness.watch:
        readiness.watch.expected_tasks = 0
    total = work.seconds_done + sum(task.seconds for task in work.tasks)
    try:
        with (
            _calls_only_of(work, client),
            RunProgress(store.path.name, total, work.seconds_done, verbose, tallies) as progress,
        ):
            Dispatcher(client, store, work.tasks, readiness).run(progress)
    except BaseException:
        with suppress(OSError, ValueError):  # such as a full disk, which must not hide the first error
            note_finished(store.path, is_final=False)  # tasks that have begun may still finish
        raise
    note_finished(store.path, is_final=True)


@contextmanager
def _calls_only_of(work: Work, client: Client) -> Iterator[None]:
    """End the calls that an earlier run left on the workers, and this run's if it is stopped."""
    if not (work.further_calls or any(tally.planned for tally in work.tallies.values())):
        yield
        return
    client.run(evaluations.set_current_run, work.store.path, work.run, on_error="ignore")
    try:
        yield
    except BaseException:
        with suppress(Exception):  # the scheduler may be gone
            client.run(evaluations.set_current_run, work.store.path, "", on_error="ignore")
        raise
