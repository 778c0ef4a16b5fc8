"""The flacco measures beside pflacco and orivex, and the improved Latin hypercube beside the plain loop.

    python -m venv pflacco && pflacco/bin/pip install pflacco      # Python 3.11; it pins an old NumPy
    python -m venv orivex && orivex/bin/pip install orivex
    python -m benchmarks.peers --pflacco pflacco/bin/python --orivex orivex/bin/python [--large]

Linux only. Times are CPU seconds on one thread, at 10 variables, on BBOB f15 unless there are 340 y.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import elahpc
from benchmarks.plain_lhs import plain_choice
from elahpc.features.catalogue import FEATURES, SETS
from elahpc.problems.catalogue import members
from elahpc.sampling.designs import draw_design, to_bounds

DIM, SMALL, BIG, LARGE = 10, 500, 8000, 200_000
ALL = list(SETS["lang2021"])
OF_PFLACCO = [FEATURES[name].pflacco for name in ALL if FEATURES[name].pflacco]
OF_ORIVEX = [
    name
    for name in OF_PFLACCO
    if name.startswith(("ic.", "nbc.")) or name.endswith(("skewness", "kurtosis", "intercept", "adj_r2"))
]
FAMILIES = {
    family: [name for name in OF_PFLACCO if name.startswith(f"{family}.")]
    for family in dict.fromkeys(name.split(".")[0] for name in ALL)
}


def measure(python: str, tool: str, unit: np.ndarray, y: np.ndarray, jobs: dict) -> dict[str, float]:
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(sample := Path(folder) / "sample.npz", x=10 * unit - 5, y=y)
        command = [python, Path(__file__).with_name("peer_timer.py"), tool, sample, json.dumps(jobs)]
        return json.loads(subprocess.check_output(command, env=os.environ | one_thread))


def values(unit: np.ndarray, label: str = "bbob.f15", instance: int = 1) -> np.ndarray:
    problem = elahpc.problem(label, DIM, instance)
    return problem(to_bounds(unit, problem.bounds))


def line(case: str, peer: str, theirs: float, ours: float, goal: int) -> None:
    print(f"| {case} | {peer} | {theirs:.3g} | {ours:.3g} | {theirs / ours:.1f} | {goal} |", flush=True)


def one_sample(unit: np.ndarray, pythons: argparse.Namespace) -> dict[str, float]:
    """Prints its lines, and returns pflacco's figures."""
    y, size = values(unit), f"{len(unit):,} rows"
    ours = measure(sys.executable, "elahpc", unit, y, FAMILIES | {"55": OF_PFLACCO, "17": OF_ORIVEX})
    pflacco = measure(pythons.pflacco, "pflacco", unit, y, FAMILIES)
    pflacco["55"] = sum(pflacco[family] for family in FAMILIES)
    for family in FAMILIES:
        line(f"`{family}`, {size}", "pflacco", pflacco[family], ours[family], 1)
    line(f"55 measures, {size}", "pflacco", pflacco["55"], ours["55"], 10)
    orivex = measure(pythons.orivex, "orivex", unit, y, {"17": OF_ORIVEX})
    line(f"17 measures, {size}", "orivex", orivex["17"], ours["17"], 2)
    return pflacco


def many_y(unit: np.ndarray, pflacco_seconds: float) -> None:
    """The 340 y are BBOB's and the classic functions', each over its own bounds, taken as one box."""
    problems = (members("classic") + members("bbob", instances=range(1, 11)))[:340]
    y = np.column_stack([values(unit, *problem) for problem in problems])
    ours = measure(sys.executable, "elahpc", unit, y, {"55": OF_PFLACCO, "64": ALL})
    for count, goal in (("55", 150), ("64", 100)):
        case = f"{count} measures, per vector of 340, {len(unit):,} rows"
        line(case, "pflacco's 55", pflacco_seconds, ours[count] / len(problems), goal)


def plain_design_seconds(unit: np.ndarray) -> float:
    """From every 400th step of the plain loop; in full it takes a quarter of an hour."""
    rows, levels, stride = len(unit), (unit * len(unit)).astype(np.int64), 400
    plain_choice(levels[:1], levels[:1], 1.0)
    started = time.process_time()
    for placed in range(stride // 2, rows, stride):
        plain_choice(levels[placed:-1], levels[:placed], (rows ** (1 - 1 / DIM)) ** 2)
    return (time.process_time() - started) * stride


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pflacco", required=True, help="the Python that has pflacco")
    parser.add_argument("--orivex", required=True, help="the Python that has orivex")
    parser.add_argument("--large", action="store_true", help="also 200,000 rows, which takes minutes")
    options = parser.parse_args()

    print("| Case | Peer | Peer, s | elahpc, s | Ratio | Goal |\n|---|---|--:|--:|--:|--:|")
    one_sample(draw_design("improved_lhs", SMALL, DIM, seed=1), options)
    started = time.process_time()
    unit = draw_design("improved_lhs", BIG, DIM, seed=1)
    design_seconds = time.process_time() - started
    pflacco = one_sample(unit, options)
    many_y(unit, pflacco["55"])
    line(
        f"`improved_lhs`, {BIG:,} rows", "plain loop, sampled", plain_design_seconds(unit), design_seconds, 20
    )

    print("\n| One sample | Peak MB | Goal | Seconds |\n|---|--:|--:|--:|")
    print(f"| pflacco's 55, {BIG:,} rows | {pflacco['MB']:.0f} | | {pflacco['55']:.3g} |")
    for rows, goal in [(BIG, 500), (LARGE, 2000)][: 1 + options.large]:
        unit = draw_design("lhs", rows, DIM, seed=1)
        ours = measure(sys.executable, "elahpc", unit, values(unit), {"64": ALL})
        print(f"| elahpc's 64, {rows:,} rows | {ours['MB']:.0f} | {goal} | {ours['64']:.3g} |")


if __name__ == "__main__":
    main()
