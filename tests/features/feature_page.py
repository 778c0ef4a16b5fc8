"""Writes docs/features.md from the catalogue: python -m tests.features.feature_page"""

from pathlib import Path

from elahpc.features.catalogue import FAMILIES, SET_SOURCES, SETS, allowed_features
from elahpc.features.grid.chain import APPROACHES, ChainFamily
from elahpc.features.reasons import EXPLANATIONS

PAGE = Path(__file__).parents[2] / "docs/features.md"

SET_ROWS = "\n".join(f"| `{name}` | {len(SETS[name])} | {source} |" for name, source in SET_SOURCES.items())
PLAIN = len(allowed_features(()))
CALLS = {
    "ela_conv": "1,000",
    "ela_curv": "(2D + 1)² at each of up to 100 D rows",
    "ela_local": "50 D searches",
    "hill_climbing": "100 searches",
    "gradient": "100 D",
    "length_scale": "100 D²",
    "sobol_indices": "10,000 (D + 2)",
    "lon": "100,100 searches",
}


def calls_in_words(family):
    least, expected = family.calls(500, 5)
    return f"{least:,}" if least == expected else f"about {float(f'{expected:.2g}'):,.0f}"


CALL_ROWS = "\n".join(
    f"| `{name}` | {text} | {calls_in_words(FAMILIES[name])} |" for name, text in CALLS.items()
)
INTRODUCTION = f"""\
<!-- tested -->
# Features

<!-- Generated from the catalogue by: python -m tests.features.feature_page -->

Ask for features by set, by family or by name, in `elahpc.compute_features(X, y, features)`, in a study's
`features`, or with `--features`. pflacco's spellings are accepted too. Lower y is better, distances are
Euclidean, and quantiles are R's type 7 (NumPy's default).

| Set | Features | Source |
|---|--:|---|
{SET_ROWS}
| `all` | {PLAIN} or more | Whatever the inputs allow, but no family that calls the function |

In the tables, **Units** says what changes a value: one factor on all of X, or a positive factor or an
offset on y. Compare such features only between problems on the same scale, or use the set `unitless`.
The unit of a single variable changes every feature of distances or slopes: `scale_x = "minmax"` removes that.
`ela_level` and the families that call the function are random, and follow the seed. The tests hold the other
flacco measures to 1e-7 of flacco 1.8, but for the differences listed. Before you choose many, see
[which proved reliable](reliability.md).

## Other targets than y

After an @, a request says what stands in y's place, and the features carry that in their names:
`ela_meta@violation` for the violation of the constraints, `r2_l@rank` for the dominance rank, and
`munoz2021@cost` for the objective of that name. With several objectives, a plain request gives each objective
and the rank. See [a constrained design](constrained-design.md).

## Options

A family's section lists its options, if it has any. Give a dict in place of its name, or in a study file
the same table: `{{ family = "fitness_distance", proportion_of_best = 0.25 }}`.

```python
import numpy as np

import elahpc

X = np.random.default_rng(1).uniform(-5, 5, (200, 2))
best_quarter = {{"family": "fitness_distance", "proportion_of_best": 0.25, "suffix": "_25"}}
print(elahpc.compute_features(X, (X**2).sum(axis=1), ["fitness_distance", best_quarter]))
```

A feature keeps its name whatever its options, so `suffix` lets two settings stand side by side. A store
records the options, and refuses others under the same name. Error bars were checked with the defaults only.

## Families on a grid

`basic`, `limo`, `cm_angle`, `cm_conv`, `cm_grad`, `gcm` and `bt` cut the box into cells, with `blocks` parts
on each axis. Give the bounds, or the grid moves with the rows. A row on an inner edge belongs to the upper
cell, and on any tie the first row or cell is taken.

By default every axis has as many blocks as leave a cell 4(D + 1) rows on average, up to 2,500 cells. If two
on every axis are too many, only the first variables are halved. `cm_conv`, `gcm` and `bt` take at least 3.
Halves and a study's replicates keep the grid of their whole sample. The values depend on the grid, so set
`blocks` to compare samples of different sizes.

## Families that call the function

These evaluate further points, within the bounds, and only if you name them. They need real variables and one
objective, take y unscaled whatever `scale_y` says, and pay no heed to constraints.

```python
import numpy as np

import elahpc


def f(x):
    return np.sum(x**2 - 10 * np.cos(2 * np.pi * x), axis=-1)  # of one point, or of many


X = np.random.default_rng(1).uniform(-5, 5, (200, 2))
wanted = ["ela_conv", "hill_climbing"]
print(elahpc.compute_features(X, f(X), wanted, (-5, 5), function=f, batch=True, budget=20_000))
```

| Family | Calls by default | At D = 5 with 500 rows |
|---|---|--:|
{CALL_ROWS}

A search's length depends on the function: those figures are means over BBOB, and a single function can take
from a hundredth to five times as many. With `batch`, all searches advance together and their points go out in
one call. Each family counts its calls in `costs_fun_evals`. `budget` refuses what is sure to pass it, and
stops a search that would. If a call gives no finite value, that family is NaN. For their spread, or for an
expensive function whose calls must not be lost, use [a study](studies.md#further-evaluations).
"""

LIMITS = """\
## Limits

Past a family's limit, the features concerned are NaN and the rest are computed. X and y may be in any unit,
but a variable's range must be from 1e-300 to 1e300 wide.

A bootstrap replicate repeats rows, which puts a row's nearest neighbour at distance 0 and copies of a test
row into the training folds. That shifts `nbc`, `ic`, `disp`, `ela_level` and the families on a grid. For
their spread, prefer the schemes `subsample` and `independent`. `nbc` also depends on the design: it can
differ twofold between `lhs` and `improved_lhs`.

## Why a value is NaN

`compute_features` gives the words in `attrs["reasons"]`, and a store keeps the code in its group `reasons`.

| Code | Reason |
|--:|---|"""


NEIGHBOURS = (
    "A row's neighbours are the D rows nearest to it in the unit box, the earlier one on a tie. A row "
    "dominates another if it is no worse in every objective and better in one."
)
DESCENT = (
    "A descent goes from a cell to one that touches it, with a chance in proportion to the drop, and wanders "
    "on a plateau. Every cell of a plateau without a way down is an attractor. Shares are of all cells, the "
    "empty ones too."
)
LEADS = {
    "gcm": DESCENT,
    "bt": "For the descent of `gcm`. The leaves are its attracting plateaus, and each other node is the "
    "lowest cell from which several groups of them can be reached.",
    "scaled": "y is divided by its standard deviation in each sample, half or replicate.",
    "mixed": "For [declared variables](tuning-study.md).",
    "con": "After Malan, Oberholzer and Engelbrecht (2015) and Alsouly, Kirley and Muñoz (2023), from a "
    "plain sample. It needs [constraints](constrained-design.md), and the last four need several objectives "
    f"too. No published code has exactly these definitions. {NEIGHBOURS}",
    "mo": "The features of Liefooghe, Verel, Lacroix, Zăvoianu and McCall (2021), for "
    "[several objectives](constrained-design.md#several-objectives). The tests hold them to MOLA 0.2.0 "
    "on scaled X and objectives, with a walk from every row and an exact test of support. The paper leaves "
    f"some choices open, so its own numbers may differ. {NEIGHBOURS} `dist_x_avg`, `dist_x_max`, "
    "`dist_x_avg_neig` and `dist_x_cor_neig` describe only the design.",
}


def family_section(family):
    lines = [f"## `{family.name}`", "", *([LEADS[family.name], ""] if family.name in LEADS else [])]
    lines += [f"In pflacco: `{family.pflacco}`.", ""] if family.pflacco else []
    lines += [f"**Before you choose it:** {family.verdict}", ""] if family.verdict else []
    features, notes = family.features(), {}
    if isinstance(family, ChainFamily):
        features = [feature for feature in features if ".min." in feature.name]
        others = " and ".join(
            f"as `{family.name}.{key}` by the {APPROACHES[key]}" for key in ("mean", "near")
        )
        lines += [f"Each comes twice more: {others}.", ""]
    lines += ["| Feature | Definition | Units | Sets |", "|---|---|---|---|"]
    for feature in features:
        alias = f" (pflacco: `{feature.pflacco}`)" if feature.pflacco not in ("", feature.name) else ""
        units = ", ".join(feature.units).replace("x", "X") + (
            "; with tied values, X" if feature.units_with_ties else ""
        )
        sets = ", ".join(name for name, members in SETS.items() if feature.name in members)
        definition = feature.definition.replace("|", r"\|")
        lines.append(f"| `{feature.name}`{alias} | {definition} | {units} | {sets} |")
        notes.setdefault(feature.differences, []).append(f"`{feature.name}`")
    notes.pop("", None)
    lines += ["", "| Option | Default | Meaning |", "|---|---|---|"] if family.options() else []
    lines += [
        f"| `{key}` | `{field.default!r}` | {field.description} |" for key, field in family.options().items()
    ]
    noises = {feature.noise for feature in family.features()}
    whose = "Its noise" if len(noises) == 1 else "The noise of those that compare rows with one another"
    noise = f"{whose} comes from pairs of rows." * ("pairs" in noises)
    noise = "Its noise comes mostly from one row in each cell." if "cells" in noises else noise
    remarks = f"{noise} {family.limits}".strip()
    lines += ["", remarks] if remarks else []
    lines += ["", "Differences from flacco and pflacco:", ""] if notes else []
    for note, names in notes.items():
        lines.append(f"- {note}" if len(names) == len(features) else f"- {', '.join(names)}: {note}")
    return "\n".join(lines) + "\n"


def page():
    reasons = "".join(f"| {int(code)} | {words} |\n" for code, words in EXPLANATIONS.items() if code)
    return "\n".join([INTRODUCTION, *map(family_section, FAMILIES.values()), LIMITS, reasons])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
