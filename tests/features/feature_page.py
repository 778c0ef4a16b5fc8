"""Writes docs/features.md from the catalogue: python -m tests.features.feature_page"""

from pathlib import Path

from elahpc.features.catalogue import FAMILIES, SETS
from elahpc.features.families.ela_level import MAX_DIM
from elahpc.features.fits import MAX_TERMS
from elahpc.features.reasons import EXPLANATIONS
from elahpc.features.shared import MAX_PAIRWISE_ROWS

PAGE = Path(__file__).parents[2] / "docs/features.md"

INTRODUCTION = f"""\
# Features

<!-- Generated from the catalogue by: python -m tests.features.feature_page -->

Ask for features by set, by family or by name, in `elahpc.compute_features(X, y, features)`, in a study's
`features`, or with `--features`. pflacco's spellings are accepted too. Lower y is better, distances are
Euclidean, and quantiles are R's type 7 (NumPy's default).

| Set | Features | Source |
|---|--:|---|
| `munoz2021` | {len(SETS["munoz2021"])} | Muñoz, Kirley and Smith-Miles (2021) |
| `dispersion_levels` | {len(SETS["dispersion_levels"])} | That study's further levels of dispersion |
| `lang2021` | {len(SETS["lang2021"])} | Those of the R package flacco in Lang and Engelbrecht (2021) |
| `lang2021_selected` | {len(SETS["lang2021_selected"])} | Those that they kept for their map |

In the tables, **Units** says what changes a value: one factor on all of X, or a positive factor or an
offset on y. Compare such features only between problems on the same scale, or use `scale_y = "minmax"`.
Only `ela_level` is random; it follows the seed. The tests hold the other flacco measures to 1e-7 of flacco
1.8, but for the differences listed.
"""

LIMITS = f"""\
## Limits

`disp`, `ic`, `nbc` and the mixture classifier look at all pairs of rows, so their time grows with the
square of the rows, though their memory does not. They stop at {MAX_PAIRWISE_ROWS:,} rows.
A polynomial model stops at {MAX_TERMS:,} terms, and `ela_level` at {MAX_DIM} variables.
Past a limit, the features concerned are NaN
and the rest are computed. X and y may be in any unit, but a variable's range must be from 1e-300 to 1e300
wide.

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
        units = ", ".join(feature.units).replace("x", "X")
        sets = ", ".join(name for name, members in SETS.items() if feature.name in members)
        definition = feature.definition.replace("|", r"\|")
        lines.append(f"| `{feature.name}`{alias} | {definition} | {units} | {sets} |")
        notes.setdefault(feature.differences, []).append(f"`{feature.name}`")
    notes.pop("", None)
    lines += ["", "Differences from flacco and pflacco:", ""] if notes else []
    for note, names in notes.items():
        lines.append(f"- {note}" if len(names) == len(family.features()) else f"- {', '.join(names)}: {note}")
    return "\n".join(lines) + "\n"


def page():
    reasons = "".join(f"| {int(code)} | {words} |\n" for code, words in EXPLANATIONS.items() if code)
    return "\n".join([INTRODUCTION, *map(family_section, FAMILIES.values()), LIMITS, reasons])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
