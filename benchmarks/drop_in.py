"""`elahpc.pflacco` and the families behind it, beside the real pflacco: values, and then speed.

    python -m venv pflacco && pflacco/bin/pip install pflacco      # Python 3.11; it pins an old NumPy
    python -m benchmarks.drop_in --pflacco pflacco/bin/python [--values] [--write]

`--values` leaves out the timing, which takes minutes. `--write` keeps pflacco's values for the tests, and
puts the table in docs/performance.md. Times are CPU seconds on one thread, on Rastrigin's function.
"""

import argparse
import json
import os
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

import elahpc
from benchmarks import pflacco_calls
from benchmarks.error_bars import write_tables
from benchmarks.pflacco_calls import TIMED_GRIDS, TIMED_LON, TIMED_ROWS, rastrigin, sample, seconds_of

PAGE = Path(__file__).parents[1] / "docs/performance.md"
KEPT = Path(__file__).parents[1] / "tests/data/flacco/pflacco.json"


def called(python: str, package: str, job: str) -> dict:
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    command = [python, pflacco_calls.__file__, package, job]
    return json.loads(subprocess.check_output(command, env=os.environ | one_thread))


def differing(ours: dict, theirs: dict, tolerance: float = 1e-7) -> list[str]:
    """The keys of one result, but for its seconds."""
    return [
        key
        for key, value in theirs.items()
        if not key.endswith("costs_runtime")
        and ours[key] != value
        and not (None not in (value, ours[key]) and abs(ours[key] - value) <= tolerance * abs(value) + 1e-12)
    ]


def print_values(ours: dict, theirs: dict) -> None:
    print(f"signatures are equal: {ours['signatures'] == theirs['signatures']}")
    for case, result in theirs["values"].items():
        own = ours["values"][case]
        print(f"{case}: keys are equal and in order: {list(own) == list(result)}")
        for key in differing(own, result):
            print(f"    {key}: pflacco {result[key]}, elahpc {own[key]}")


def with_compute_features(case: str) -> float:
    """With a function that takes batches, for the sets that call one."""
    family, _, dim = case.partition(" ")
    if dim:
        grid = {} if family == "fitness_distance" else {"blocks": TIMED_GRIDS[int(dim)]}
        X, y = sample(TIMED_ROWS, int(dim), rastrigin)
        return seconds_of(partial(elahpc.compute_features, X, y, {"family": family, **grid}, (-5, 5)))
    request, (X, y) = {"family": family, **(TIMED_LON if family == "lon" else {})}, sample(253, 5, rastrigin)
    return seconds_of(
        partial(elahpc.compute_features, X, y, request, (-5, 5), function=rastrigin, batch=True)
    )


def speed_table(ours: dict, theirs: dict) -> str:
    lines = ["| Set | D | pflacco, s | `elahpc.pflacco`, times as fast | `compute_features`, times as fast |"]
    lines.append("|---|--:|--:|--:|--:|")
    for case, taken in theirs.items():
        family, _, dim = case.partition(" ")
        ratios = (f"{float(f'{taken / own:.2g}'):,g}" for own in (ours[case], with_compute_features(case)))
        lines.append(f"| `{family}` | {dim or 5} | {taken:.2g} | {' | '.join(ratios)} |")
    return "\n".join([*lines, ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pflacco", required=True, help="the Python that has pflacco")
    parser.add_argument("--values", action="store_true")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    theirs = called(options.pflacco, "pflacco", "values")
    print_values(called(sys.executable, "elahpc.pflacco", "values"), theirs)
    if options.write:
        KEPT.write_text(json.dumps(theirs), encoding="utf-8")
    if not options.values:
        ours = called(sys.executable, "elahpc.pflacco", "seconds")
        print(table := speed_table(ours, called(options.pflacco, "pflacco", "seconds")))
        if options.write:
            write_tables(PAGE, {"drop-in": table})


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
