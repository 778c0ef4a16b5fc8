"""The whole report on a store of the full size of `munoz2021`, beside `scipy.stats.wilcoxon` alone.

    python -m benchmarks.analysis [--replicates 2000] [--folder DIR]

The store has the study's shape, with synthetic values: 2,000 replicates make 14.4 million vectors and 1.7 GB.
The report runs as a process of its own. SciPy gets the tests of one feature at one dim, already in memory;
its time is multiplied by 60, since all features and dims have the same number of tests.
"""

import argparse
import resource
import subprocess
import sys
import time
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import stats

from elahpc import Study
from elahpc.store.chunks import feature_chunks
from elahpc.store.completion import ledger
from elahpc.store.folder import Store, describe_store, read_attributes
from elahpc.store.format.attributes import grown_attributes
from elahpc.store.format.metadata import create_store, write_metadata
from elahpc.study.resolved import ResolvedStudy, resolve


def synthetic_store(path: Path, study: ResolvedStudy) -> Store:
    """Effects of function, instance and size, and noise that falls with n."""
    create_store(path, study)
    write_metadata(path, attributes := grown_attributes(read_attributes(path), study), {})
    store, generator = describe_store(path, attributes), np.random.default_rng(1)
    for name in study.recipe.selection.names:
        array = store.array(name, "r+")
        functions, instances, dims, sizes, replicates = array.shape
        centres = (
            generator.normal(size=(functions, 1, dims, 1))
            + generator.normal(0, 0.2, (functions, instances, dims, 1))
            + generator.normal(0, 0.01, (functions, instances, dims, sizes))
        )
        noise = generator.normal(size=(*centres.shape, replicates)) / np.sqrt(store.n)[:, None]
        array[...], store.array(f"estimates/{name}", "r+")[...] = centres[..., None] + noise, centres
    ledger.add_requests(store, study.cells)
    for cell in study.cells:
        for chunk, block in store.chunking.split(cell):
            marker = ledger.Marker([block], {}, {})
            for piece in feature_chunks(store, chunk, [block]):
                marker.checksums.update(piece.checksums(*piece.read(marker), [block]))
            ledger.write_marker(store, chunk, marker)
    return store


def scipy_seconds(values: np.ndarray) -> tuple[float, int]:
    """For all pairs along each of the first three axes of `values`: the time, and the number of tests."""
    seconds, tests = 0.0, 0
    for axis in range(3):
        lines = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1, values.shape[-1])
        started = time.process_time()
        tests += sum(len(stats.wilcoxon(a, b, axis=-1).pvalue) for a, b in combinations(lines, 2))
        seconds += time.process_time() - started
    return seconds, tests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replicates", type=int, default=500, help="2000 is the full size")
    parser.add_argument("--folder", help="where the temporary store goes")
    arguments = parser.parse_args()
    study = Study.load("munoz2021").select(replicates=arguments.replicates)
    with TemporaryDirectory(dir=arguments.folder) as name:
        store, out = synthetic_store(Path(name) / "synthetic.zarr", resolve(study)), Path(name) / "report"
        command = [sys.executable, "-m", "elahpc", "report", str(store.path), "--out", str(out)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        tests = pd.read_csv(out / "tables" / "differences.csv")["tests"].sum()
        seconds, timed = scipy_seconds(np.asarray(store.array("fdc")[:, :, 0]))
    ours, theirs = used.ru_utime + used.ru_stime, seconds * tests / timed
    gigabytes = used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print("| Vectors | Tests | SciPy's tests alone, CPU s | Whole report, CPU s | Ratio | Peak memory, GB |")
    print("|--:|--:|--:|--:|--:|--:|")
    vectors = 7200 * arguments.replicates
    print(f"| {vectors:,} | {tests:,} | {theirs:.0f} | {ours:.0f} | {theirs / ours:.1f} | {gigabytes:.2f} |")


if __name__ == "__main__":
    main()
