"""Writes docs/features.md from the catalogue: python -m tests.features.feature_page"""

from pathlib import Path

from elahpc.features.catalogue import FAMILIES, SET_SOURCES, SETS
from elahpc.features.reasons import EXPLANATIONS

PAGE = Path(__file__).parents[2] / "docs/features.md"

SET_ROWS = "\n".join(f"| `{name}` | {len(SETS[name])} | {source} |" for name, source in SET_SOURCES.items())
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

In the tables, **Units** says what changes a value: one factor on all of X, or a positive factor or an
offset on y. Compare such features only between problems on the same scale, or use the set `unitless`.
The unit of a single variable changes every feature of distances or slopes: `scale_x = "minmax"` removes that.
Only `ela_level` is random; it follows the seed. The tests hold the other flacco measures to 1e-7 of flacco
1.8, but for the differences listed.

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
"""

LIMITS = """\
## Limits

Past a family's limit, the features concerned are NaN and the rest are computed. X and y may be in any unit,
but a variable's range must be from 1e-300 to 1e300 wide.

A bootstrap replicate repeats rows, which puts a row's nearest neighbour at distance 0 and copies of a test
row into the training folds. That shifts `nbc`, `ic`, `disp` and `ela_level`. For their spread, prefer the
schemes `subsample` and `independent`. `nbc` also depends on the design: it can differ twofold between `lhs`
and `improved_lhs`.

## Why a value is NaN

`compute_features` gives the words in `attrs["reasons"]`, and a store keeps the code in its group `reasons`.

| Code | Reason |
|--:|---|"""


NEIGHBOURS = (
    "A row's neighbours are the D rows nearest to it in the unit box, the earlier one on a tie. A row "
    "dominates another if it is no worse in every objective and better in one."
)
LEADS = {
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
    lines += ["| Feature | Definition | Units | Sets |", "|---|---|---|---|"]
    notes = {}
    for feature in family.features():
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
    remarks = f"{f'{whose} comes from pairs of rows.' * ('pairs' in noises)} {family.limits}".strip()
    lines += ["", remarks] if remarks else []
    lines += ["", "Differences from flacco and pflacco:", ""] if notes else []
    for note, names in notes.items():
        lines.append(f"- {note}" if len(names) == len(family.features()) else f"- {', '.join(names)}: {note}")
    return "\n".join(lines) + "\n"


def page():
    reasons = "".join(f"| {int(code)} | {words} |\n" for code, words in EXPLANATIONS.items() if code)
    return "\n".join([INTRODUCTION, *map(family_section, FAMILIES.values()), LIMITS, reasons])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
