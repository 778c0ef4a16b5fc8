"""The samples in tests/data/flacco, with the values that R computed from them."""

import json
from pathlib import Path

import numpy as np

_FOLDER = Path(__file__).parents[1] / "data/flacco"
EXPECTED = json.loads((_FOLDER / "expected.json").read_text())
INTERMEDIATES = json.loads((_FOLDER / "intermediates.json").read_text())
REMAINING = json.loads((_FOLDER / "remaining.json").read_text())["samples"]
EVALUATING = json.loads((_FOLDER / "evaluating.json").read_text())


def read_sample(name):
    table = np.loadtxt(_FOLDER / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1].copy(), table[:, -1].copy()
