"""Time one tool on one saved sample, in whatever environment holds that tool. `benchmarks.peers` calls this.

python peer_timer.py TOOL SAMPLE.npz JOBS prints JSON: CPU seconds for each job, and the peak memory in MB.
JOBS is JSON too, and maps a job's name to its measures.
"""

import json
import re
import sys
import time
import warnings
from pathlib import Path

import numpy as np

PFLACCO_FUNCTIONS = {"disp": "dispersion", "ela_distr": "ela_distribution", "ic": "information_content"}


def with_elahpc(x: np.ndarray, y: np.ndarray, names: list[str]) -> None:
    import elahpc

    elahpc.compute_features(x, y, names)


def with_pflacco(x: np.ndarray, y: np.ndarray, names: list[str]) -> None:
    from pflacco import classical_ela_features

    for family in {name.split(".")[0] for name in names}:
        getattr(classical_ela_features, f"calculate_{PFLACCO_FUNCTIONS.get(family, family)}")(x, y)


def with_orivex(x: np.ndarray, y: np.ndarray, names: list[str]) -> None:
    import orivex

    sample = orivex.LandscapeSample(x, y, lower=[-5.0] * x.shape[1], upper=[5.0] * x.shape[1])
    orivex.compute(sample, names, y_normalization=None)


def main(tool: str, path: str, jobs: str) -> None:
    compute = {"elahpc": with_elahpc, "pflacco": with_pflacco, "orivex": with_orivex}[tool]
    sample, found = np.load(path), {}
    x, y = sample["x"], sample["y"]
    for job, names in json.loads(jobs).items():
        compute(x[:300], y[:300], names)  # imports and compiles
        times: list[float] = []
        while sum(times) < 0.3:
            started = time.process_time()
            compute(x, y, names)
            times.append(time.process_time() - started)
        found[job] = float(np.median(times))
    found["MB"] = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000
    print(json.dumps(found))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
