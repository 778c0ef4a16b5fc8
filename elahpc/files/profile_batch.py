"""The profiles of all samples in some files, in parallel. A bad one gives its reason, and the rest go on."""

import multiprocessing
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from elahpc.errors import InputError, RunError
from elahpc.features.user_input.user_sample import UserSample
from elahpc.files.read.samples import FileSample, Reading, file_samples
from elahpc.files.read.tables import STANDARD_INPUT
from elahpc.machine import workers_that_fit
from elahpc.profiling.cautions import Spelling
from elahpc.profiling.nearest import Resemblance
from elahpc.profiling.preparation import Prepared, prepare
from elahpc.profiling.summary import Profile, Request, examine
from elahpc.profiling.windows import windowed_features
from elahpc.progress import Progress

if TYPE_CHECKING:
    from elahpc.profiling.answers.explanation import Explanation

_WORKER_BYTES = 5e8
_WORTH_WORKERS = 6.0  # seconds of work left; a worker takes a few to start

Named = tuple[str, FileSample | InputError]


@dataclass(frozen=True, eq=False)
class SampleResult:
    """One sample's results without its rows, or else why there are none."""

    name: str
    error: str = ""
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    record: dict[str, Any] = field(default_factory=dict)
    resemblance: Resemblance | None = None


def reading_record(sample: FileSample, own: dict[str, Any]) -> dict[str, Any]:
    """How the file was read, with the preparation's `own` record."""
    says_higher = np.any(own["maximize"])
    hints = [hint for hint in sample.hints if not (says_higher and "--maximize" in hint)]
    read = {
        "y": sample.y.name,
        "x": list(own["bounds"]),
        "remarks": sample.remarks,
        "failures": sample.failures,
    }
    return read | own | {"warnings": sample.doubts + hints + own["warnings"]}


def result_of(
    name: str, sample: FileSample, profile: Profile, resemblance: Resemblance | None
) -> SampleResult:
    doubt = "the choice of variables is in doubt" if sample.doubts else ""
    notes = ["; ".join(filter(None, (doubt, note))) for note in profile.table["note"]]
    return SampleResult(
        name, "", profile.table.assign(note=notes), reading_record(sample, profile.record()), resemblance
    )


def named_samples(source: str, reading: Reading, alone: bool) -> list[Named]:
    """A sample is named by its file, unless that is `alone`, and by what tells it from the file's others."""
    file = "standard input" if source == STANDARD_INPUT else source
    try:
        found = list(file_samples(source, reading))
    except InputError as error:
        return [(file, error)]
    return [(", ".join(labels if alone and labels else [file, *labels]), sample) for labels, sample in found]


def samples_in(sources: Sequence[str], reading: Reading) -> list[Named]:
    return [named for source in sources for named in named_samples(source, reading, len(sources) == 1)]


@dataclass(frozen=True)
class Batch:
    reading: Reading
    request: Request
    spell: Spelling
    nearest: bool
    window: int | None = None
    """Its number of rows, if a sample is to be taken in windows."""

    def prepared(self, sample: FileSample) -> Prepared:
        y = sample.y if sample.objectives is None else None
        limits = sample.constraints, sample.equalities, self.reading.tolerance
        given = UserSample.of(sample.x, y, sample.variables, sample.objectives, *limits)
        return prepare(given, self.request.treatment, self.request.seed)

    def explained(self, name: str, sample: FileSample) -> tuple[SampleResult, "Explanation"]:
        """The result has no table; the explanation fits its models when it is first asked."""
        from elahpc.profiling.answers.explanation import Explanation  # scikit-learn is slow to load

        found = Explanation(self.prepared(sample), self.request.seed, self.spell)
        return SampleResult(name, record=reading_record(sample, found.record())), found

    def profile(self, sample: FileSample, progress: bool = False) -> Profile:
        with redirect_stdout(sys.stderr):  # a user's own feature may print
            return examine(self.prepared(sample), self.request, self.spell, progress, bool(sample.doubts))

    def _windows(self, name: str, sample: FileSample, size: int) -> SampleResult:
        prepared = self.prepared(sample)
        with redirect_stdout(sys.stderr):
            table, warnings = windowed_features(prepared, self.request, size, self.spell)
        record = prepared.record() | {"window": size, "warnings": warnings}
        return SampleResult(name, "", table, reading_record(sample, record))

    def results(self, task: str | Named) -> list[SampleResult]:
        """A task is a file to read, or a sample that has been read."""
        samples = named_samples(task, self.reading, alone=False) if isinstance(task, str) else [task]
        return [self._result(*named) for named in samples]

    def _result(self, name: str, sample: FileSample | InputError) -> SampleResult:
        if isinstance(sample, InputError):
            return SampleResult(name, str(sample))
        try:
            if self.window:
                return self._windows(name, sample, self.window)
            profile = self.profile(sample)
        except InputError as error:
            return SampleResult(name, str(error))
        return result_of(name, sample, profile, profile.resemblance() if self.nearest else None)

    def run(self, tasks: Sequence[str | Named], workers: int | None) -> Iterator[SampleResult]:
        """In the order of the tasks. By default, workers start only once the first tasks show a need."""
        with Progress("Samples", len(tasks)) as shown:
            for results in _mapped(self.results, tasks, workers):
                yield from results
                shown.advance(1)


def pool_size(workers: int | None) -> int:
    """The number given, or else as many as fit. Python's pools stop at 61 processes on Windows."""
    count = workers or workers_that_fit(_WORKER_BYTES)
    return min(count, 61) if sys.platform == "win32" else count


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)


def _mapped(
    work: Callable[[Any], list[SampleResult]], tasks: Sequence[Any], workers: int | None
) -> Iterator[Any]:
    """The first task runs here, so that the kernels are compiled before any worker starts."""
    done, seconds, most = 0, 0.0, pool_size(workers)
    while done < len(tasks):
        left = len(tasks) - done
        if done and min(most, left) > 1 and (workers or (done > 1 and left * seconds > _WORTH_WORKERS)):
            yield from _in_workers(work, tasks[done:], min(most, left))
            return
        started = time.monotonic()
        yield work(tasks[done])
        done, seconds = done + 1, time.monotonic() - started


def _in_workers(
    work: Callable[[Any], list[SampleResult]], tasks: Sequence[Any], workers: int
) -> Iterator[Any]:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield from pool.map(work, tasks)
    except BrokenProcessPool:
        raise RunError("a worker died, for want of memory or in a feature's code; try --workers 1") from None
    finally:
        pool.shutdown(cancel_futures=True)
