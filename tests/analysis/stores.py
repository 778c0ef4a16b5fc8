"""Small real stores, each run once however many test modules ask for it."""

import shutil
import warnings

import numpy as np

import elahpc

HERE = "tests.analysis.stores"
AWKWARD = '=1+1 <img src=x onerror="document.title=1"> $\\frac{$'
"""A name that is a formula to a spreadsheet, markup to a browser and bad mathematics to Matplotlib."""
OWN_FEATURES = ["shape.median_height", "shape.jitter"]
WING = {"name": AWKWARD, "callable": f"{HERE}:wing", "bounds": [0, 3], "batch": True, "maximize": True}


def wing(x):
    return np.where(x[:, 0] > 2.8, np.nan, -((x - 1) ** 2).sum(axis=1))


def shape(x, y):
    """One number that describes the landscape, and one that is noise."""
    return {"median_height": (np.median(y) - y.min()) / np.ptp(y), "jitter": np.sin(1e6 * x.sum())}


_STUDIES = {
    "bootstrap": {
        "features": ["munoz2021", f"{HERE}:shape"],
        "dims": [2, 3],
        "n": [100, 200],
        "replicates": 20,
        "problems": [{"suite": "bbob", "functions": [1, 2, 5, 16, 20, 23], "instances": [1, 2, 3]}, WING],
    },
    "benchmarks": {
        "features": ["r2_l", "r2_li", "r2_q", "r2_qi", "beta_max", "skewness", "nbc.nn_nb.cor"],
        "dims": [3],
        "n": [30, 60],
        "scale_y": "minmax",
        "replicates": {"scheme": "independent", "count": 5},
        "problems": [
            {"suite": "bbob", "functions": [1, 2, 8, 16, 21], "instances": [1, 2]},
            {"suite": "mabbob", "instances": [3, 40]},
            {"suite": "classic", "functions": list(range(1, 21))},
        ],
    },
}
_STUDIES["own"] = _STUDIES["benchmarks"] | {"problems": [WING]}


def stored(name, tmp_path_factory, client):
    path = tmp_path_factory.getbasetemp() / f"analysed_{name}.zarr"
    if not path.exists():
        with warnings.catch_warnings(action="ignore"):  # that the wing fails in a corner
            elahpc.run(elahpc.Study(**_STUDIES[name]), path, client=client, progress=False)
    return path


def without_cell(store, dim, n, folder):
    """A copy whose run was stopped before it recorded this dim and n as done."""
    copy = shutil.copytree(store, folder / "unfinished.zarr")
    for marker in (copy / "progress" / "chunks").glob(f"dim{dim}_n{n}_*"):
        marker.unlink()
    return copy
