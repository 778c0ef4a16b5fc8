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
offset on y. Compare such features only between problems on the same scale, or use `scale_y = "minmax"`.
Only `ela_level` is random; it follows the seed. The tests hold the other flacco measures to 1e-7 of flacco
1.8, but for the differences listed.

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


def family_section(family):
    lines = [f"## `{family.name}`", "", "| Feature | Definition | Units | Sets |", "|---|---|---|---|"]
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
    by_pairs = any(feature.noise == "pairs" for feature in family.features())
    remarks = f"{'Its noise comes from pairs of rows.' * by_pairs} {family.limits}".strip()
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
