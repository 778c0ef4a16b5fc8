"""What a study on many cores asks of a shared file system: a projection. It needs Linux and `strace`.

    python -m benchmarks.file_operations [--study munoz2021_large] [--cores 5000]

Real tasks of each kind run under strace on small samples, with few and with many files to handle. Counted are
the calls that a metadata server would see: open, stat, rename, list, lock and so on. The study's own tasks
are then played through on this many cores, each making its calls as it starts.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from heapq import heapreplace
from pathlib import Path

import numpy as np

import elahpc
from elahpc.engine import work, worker_checks
from elahpc.engine.parts import compute_part
from elahpc.engine.work import Task, Work
from elahpc.engine.worker_checks import run_task, serialise_task
from elahpc.store.run_target import open_for_run
from elahpc.store.samples import evaluate_and_save, kept_y
from elahpc.study.cutting import cut_into
from elahpc.study.resolved import resolve
from elahpc.study.turns import Turn

CALLS = "%file,fsync,flock,getdents64"
START_SECONDS = 0.002  # between two tasks, at the scheduler's fastest


def kind(task: Task) -> str:
    return task.name.partition("_")[0]


def size(task: Task) -> int:
    """The chunks of y or the parts that it handles."""
    if task.function is compute_part:
        store, recipe, _, block, _ = task.arguments
        return len(kept_y(store, recipe, [block]))
    return len(task.arguments[3] if task.function is evaluate_and_save else task.after)


def small_runs(study: elahpc.Study, folder: Path) -> None:
    """Each task is announced by a call that shows in the trace. The first run loads and compiles."""
    worker_checks.get_worker = lambda: argparse.Namespace(log_event=print)
    for number, (functions, ranges) in enumerate([(2, 2), (2, 2), (12, 12)]):
        small = resolve(study.select(dims=2, n=100, replicates=250, functions=range(1, functions + 1)))
        work.take_turns = lambda recipe, pieces, *_, n=ranges: [Turn(0, cut_into(*pieces, 1, n))]
        with open_for_run(folder / str(number), small, False, False) as target:
            target.accept()
            for task in Work(target.stored, small).cut(1, np.inf):
                os.path.exists(f"/task/{kind(task) if number else ''}/{size(task)}")
                run_task(serialise_task(task.function, task.arguments))
                os.path.exists("/task//0")


def calls_by_size(name: str, folder: Path) -> dict[str, np.ndarray]:
    """For each kind of task: the calls for each file that it handles, and the others."""
    command = [sys.executable, "-m", "benchmarks.file_operations", "--study", name, "--traced", str(folder)]
    subprocess.run(
        ["strace", "-f", "-qq", "-e", f"trace={CALLS}", "-o", folder / "trace", *command], check=True
    )
    tasks: list[list] = [["", 0, 0]]
    for line in (folder / "trace").read_text().splitlines():
        if announced := re.search(r'"/task/(\w*)/(\d+)"', line):
            tasks.append([announced[1], int(announced[2]), 0])
        elif not re.search(r'resumed>|"/proc|, "",', line):  # the last is a question about an open file
            tasks[-1][2] += 1
    found = {}
    for one in {task[0] for task in tasks} - {""}:
        sizes, calls = np.array([task[1:] for task in tasks if task[0] == one]).T
        found[one] = np.polyfit(sizes, calls, 1) if np.ptp(sizes) else np.array([0, calls.max()])
    return found


def project(study: elahpc.Study, cores: int, folder: Path, lines: dict[str, np.ndarray]) -> None:
    with open_for_run(folder / "whole", resolved := resolve(study), False, False) as target:
        target.accept()
        described = sum(len(files) for _, _, files in os.walk(target.stored.path))
        tasks = [task for task in Work(target.stored, resolved).cut(cores, np.inf) if kind(task) in lines]
    free, ends, by_second, by_kind = list(START_SECONDS * np.arange(cores)), {}, Counter(), Counter()
    for task in sorted(tasks, key=lambda task: (kind(task) == "pack", -task.priority)):
        start = max([free[0] * (kind(task) != "pack"), *(ends.get(other, 0) for other in task.after)])
        ends[task] = start + task.seconds
        heapreplace(free, max(free[0], ends[task]))
        by_second[int(start)] += (calls := np.polyval(lines[kind(task)], size(task)))
        by_kind[kind(task)] += calls
    for one, (each, others) in sorted(lines.items()):
        print(f"{one}: {others:.0f} calls and {each:.1f} for each file; {by_kind[one]:,.0f} in all")
    rates = np.array([by_second[second] for second in range(max(by_second) + 1)])
    peak = np.convolve(rates, np.ones(10) / 10).max()
    print(
        f"{rates.sum():,.0f} calls: {rates.mean():,.0f} a second, and {peak:,.0f} in the busiest ten seconds"
    )
    count = Counter(map(kind, tasks))
    y_chunks = sum(size(task) for task in tasks if kind(task) == "eval")
    features = len(resolved.recipe.selection.names)
    results = count["pack"] * (2 * features + 2) + len(resolved.cells) * 2 * features
    samples = 3 * count["draw"] + 3 * y_chunks + len(resolved.cells) * len(resolved.problems.group_of)
    print(f"at most {described + results + samples:,} files, and {count['feat']:,} parts while it runs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", default="munoz2021_large")
    parser.add_argument("--cores", type=int, default=5000)
    parser.add_argument("--traced", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    study = elahpc.Study.load(options.study)
    if options.traced:
        return small_runs(study, options.traced)
    with tempfile.TemporaryDirectory() as folder:
        project(study, options.cores, Path(folder), calls_by_size(options.study, Path(folder)))


if __name__ == "__main__":
    main()
