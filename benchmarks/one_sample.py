"""One sample: the first use, `profile`, and single replicates beside another version of elahpc.

    git worktree add ../other COMMIT
    python -m benchmarks.one_sample ../other

Each version runs in processes of its own, in turn and on one thread. Times are the least CPU seconds found.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

TURNS = 2
CASES = [
    *(("profile", features, dim, 500, 1) for features in ("munoz2021", "lang2021") for dim in (5, 10)),
    *(("compute_features", "munoz2021", *shape) for shape in [(2, 100, 1), (10, 500, 1), (20, 20_000, 1)]),
    *(("compute_features", "munoz2021", *shape) for shape in [(5, 200_000, 1), (10, 1000, 360)]),
    ("compute_features", "lang2021", 10, 2000, 24),
]
"""The call, its features, the variables, the rows, and the y on one X, as under the independent scheme."""


def sample(dim: int, rows: int, problems: int) -> tuple[np.ndarray, np.ndarray]:
    import elahpc

    variables = {f"x{index}": (-5, 5) for index in range(dim)}
    x = elahpc.design(variables, rows)[list(variables)].to_numpy()
    y = np.transpose(
        [elahpc.problem(f"bbob.f{1 + (14 + k) % 24:02}", dim, 1 + k // 24)(x) for k in range(problems)]
    )
    return x, y.squeeze()


def time_cases() -> None:
    import elahpc

    least = []
    for call, features, *shape in CASES:
        (x, y), options, times = sample(*shape), {"nearest": False} if call == "profile" else {}, []
        while len(times) < 2 or sum(times[1:]) < 0.5:  # the first may compile
            started = time.process_time()
            getattr(elahpc, call)(x, y, features, **options)
            times.append(time.process_time() - started)
        least.append(min(times))
    print(json.dumps(least))


def run(checkout: Path, *arguments: str, **environment: str) -> tuple[float, str]:
    """The CPU seconds and the output of Python with this checkout's elahpc."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment |= {"PYTHONPATH": str(checkout), "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(
        [sys.executable, "-P", *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def first_use(checkout: Path, dim: int) -> tuple[float, float, float]:
    """The imports alone, `elahpc features` with nothing compiled, and the same again."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := f"{folder}/sample.npy", np.column_stack(sample(dim, 500, 1)))
        imports = run(checkout, "-c", "import numba, pandas, scipy.stats")[0]
        first, again = (
            run(checkout, "-m", "elahpc", "features", path, NUMBA_CACHE_DIR=folder)[0] for _ in range(2)
        )
    return imports, first, again


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, nargs="?", help="a checkout; without one, only this one's times")
    if (other := parser.parse_args().other) is None:
        return time_cases()
    here = Path(__file__).parents[1]
    turns = [[json.loads(run(checkout, __file__)[1]) for checkout in (other, here)] for _ in range(TURNS)]
    print("| Call | Features | D | Rows | y | The other, ms | This, ms | Ratio |\n|---|---|" + "--:|" * 6)
    for (call, features, *shape), (theirs, ours) in zip(CASES, np.min(turns, axis=0).T, strict=True):
        figures = " | ".join([*map("{:,}".format, shape), f"{1e3 * theirs:,.1f}", f"{1e3 * ours:,.1f}"])
        print(f"| `{call}` | `{features}` | {figures} | {theirs / ours:.2f} |")
    print("\n| D | Imports, s | First use, s | Ratio | Once compiled, s |\n" + "|--:" * 5 + "|")
    for dim in (5, 10):
        imports, first, again = np.min([first_use(here, dim) for _ in range(TURNS)], axis=0)
        print(f"| {dim} | {imports:.1f} | {first:.1f} | {first / imports:.1f} | {again:.1f} |")


if __name__ == "__main__":
    main()
