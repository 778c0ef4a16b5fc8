"""What an export says about itself: a README, and a table of every column."""

import re
from pathlib import Path

import pandas as pd

from elahpc import __version__
from elahpc.analysis.results.opening import Results
from elahpc.files.write.csv_text import write_csv
from elahpc.files.write.vectors import Gaps
from elahpc.store.format.attributes import method_of

_SAMPLE = {
    "function": "The function's label",
    "instance": "Its instance; 1 if it has none",
    "dim": "The number of variables",
    "n": "Points per dimension; the sample has dim × n rows",
}
_REPLICATE = {"replicate": "The number of the resample or independent run, from 0"}
_BOX = {"box": "The number of a set of bounds; problems in one box have the same X"}
_ROW = {"row": "The number of the point in its design, from 0"}
_POINT = {**_BOX, "design": "The replicate under the independent scheme; otherwise 0", **_ROW}
_EVALUATION = {**{name: _SAMPLE[name] for name in ("function", "instance")}, **_POINT}
_STATISTICS = {
    "estimate": "The feature of the sample itself",
    "replicates": "The number of finished replicates",
    "finite": "How many of them are finite; the statistics use these",
    "mean": "Their mean",
    "variance": "Their variance, with the divisor N; 0 if it is rounding noise",
    "minimum": "Their least",
    "q025": "Their 2.5 % quantile",
    "q25": "Their lower quartile",
    "median": "Their median",
    "q75": "Their upper quartile",
    "q975": "Their 97.5 % quantile",
    "maximum": "Their greatest",
}
_VECTORS = {
    "estimates": "The features of each sample itself",
    "replicates": "The features of each replicate",
    "median": "The median of each feature over each sample's replicates",
}
_FILES = {
    "summaries": (
        "Statistics of each feature over each sample's replicates",
        {"feature": "Its name", **_SAMPLE, **_STATISTICS},
    ),
    "bounds": (
        "The bounds of each box",
        {**_BOX, "variable": "Its column in x", "low": "Its lower bound", "high": "Its upper bound"},
    ),
    "variables": (
        "The variables of each box that declares them",
        {
            **_BOX,
            "variable": "Its column in x",
            "name": "Its name",
            "declaration": "Its keys in the study, as JSON",
        },
    ),
    "x": (
        "The points",
        {
            **_POINT,
            "x1, x2, ...": "The point's coordinates; for a label, its position among the choices, from 0",
        },
    ),
    "points": (
        "The points of a box with variables, as its functions received them",
        {**_POINT, "each variable": "Its number or label; empty where it is inactive"},
    ),
    "outputs": (
        "Every objective and constraint of the problems that give more than y",
        {
            **_EVALUATION,
            "output": "Its name",
            "kind": "objective; inequality, which holds if at most 0; or equality, within the tolerance",
            "value": "Its value; an objective is negated if it is maximised; empty where there is none",
        },
    ),
    "y": (
        "The value of each problem at each point",
        {
            **_EVALUATION,
            "y": "The unscaled value, or the first objective, negated if it is maximised; empty where "
            "there is none",
        },
    ),
    "resamples": (
        "The rows of each resample, the same for every problem",
        {**_REPLICATE, **_ROW, "count": "How often the resample holds that row; rows with 0 are not listed"},
    ),
}
_README = """\
# Landscape features, exported by elahpc {version}

{settings}

| File | Holds |
|---|---|
{files}

`columns.csv` describes every column. An empty cell is NaN. In CSV, a name that a spreadsheet would take for a
formula has an apostrophe before it. Numbers keep every digit.
"""
_RECOMPUTING = """
To recompute a replicate, repeat each row of x and y `count` times, in the order of `row`; drop the rows
where the function failed; and pass them to `elahpc.compute_features` with the box's bounds or variables, the
problem's objectives and constraints, `scale_x`, `scale_y` and `seed`.
Features that draw random numbers agree exactly for the estimates of a resampling scheme, and within their
noise otherwise.
"""


def write_description(
    folder: Path, results: Results, names: list[str], values: str = "", gaps: Gaps | None = None
) -> None:
    """Describe `folder`. `names` are the features' columns, and `values` is what the file `table` holds."""
    features = {
        name: results.definition(feature) for name, feature in zip(names, results.features, strict=True)
    }
    known = dict(_FILES)
    for stem, kind in (
        ("features", "estimates"),
        ("replicates", "replicates"),
        ("table", values or "median"),
    ):
        known[stem] = (
            _VECTORS[kind],
            {**_SAMPLE, **(_REPLICATE if kind == "replicates" else {}), **features},
        )
    present = {
        ("" if path.parent == folder else "dimD_nN/") + path.name: known[re.split("[._]", path.name)[0]]
        for path in sorted(folder.rglob("*.*"))
    }
    rows = [(file, *column) for file, (_, columns) in present.items() for column in columns.items()]
    table = pd.DataFrame(rows, columns=["file", "column", "description"])
    if gaps is not None:
        table = table.assign(nan=table["column"].map(gaps.nan), infinite=table["column"].map(gaps.infinite))
    write_csv(table, folder / "columns.csv")
    attributes = results.sources[0].replicates.attrs
    keys = [
        "seed",
        "design",
        "scheme",
        *(["fraction"] if attributes["scheme"] == "subsample" else []),
        "scale_x",
        "scale_y",
    ]
    settings = f"The study has {', '.join(f'{key} = {method_of(attributes, key)}' for key in keys)}."
    if results.finished_share < 1:
        settings += " It was unfinished; only finished results are here."
    files = "\n".join(f"| `{file}` | {holds} |" for file, (holds, _) in present.items())
    text = _README.format(version=__version__, settings=settings, files=files)
    (folder / "README.md").write_text(text + (_RECOMPUTING if gaps is None else ""), encoding="utf-8")
