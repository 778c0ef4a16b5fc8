"""Which features a study's problems can have at all: one without constraints has no `con.fsr`."""

from contextlib import suppress

import numpy as np

from elahpc.analysis.results.opening import Results
from elahpc.errors import InputError
from elahpc.features.catalogue import FAMILIES, FAMILY_OF, FEATURES
from elahpc.features.family import Family
from elahpc.features.requests import without_target
from elahpc.problems.outputs import Outputs
from elahpc.store.format.origins import Attributes, options_of
from elahpc.study.feature_choice import applies
from elahpc.study.resolved import resolve_stored

_OF_Y = FAMILIES["moments"]  # stands for users' own features, which describe y as it does


def applicable(results: Results) -> np.ndarray:
    """For each of `inventory`: False where the problem lacks the objectives or constraints that it needs."""
    found = np.ones(len(results.inventory), dtype=bool)
    for number, rows in results.inventory.groupby("source"):
        attributes = results.sources[number].replicates.attrs
        with suppress(KeyError, InputError):  # a table, or problems that this version does not know
            recipe = resolve_stored(attributes["study"]).recipe
            kinds = {key: recipe.outputs(*key) for key in rows.groupby(["function", "dim"]).groups}
            for outputs in set(kinds.values()):
                own = rows[[kinds[key] == outputs for key in zip(rows["function"], rows["dim"], strict=True)]]
                has = {name: _has(attributes, name, outputs) for name in own["feature"].unique()}
                found[own.index] = own["feature"].map(has)
    return found


def _has(attributes: Attributes, name: str, outputs: Outputs) -> bool:
    plain, _, target = name.partition("@")
    if plain in FEATURES and FEATURES[plain].needs_objectives and not outputs.has_several_objectives:
        return False
    return applies(_family(attributes, name).model_copy(update={"of": target}), outputs)


def are_fresh_runs(results: Results) -> np.ndarray:
    """For each of `inventory`: whether its replicates are runs of an evaluating family, and no resamples."""
    keys = list(zip(results.inventory["source"], results.inventory["feature"], strict=True))
    needs = {key: _family(results.sources[key[0]].replicates.attrs, key[1]).needs for key in set(keys)}
    return np.array(["function" in needs[key] for key in keys], dtype=bool)


def _family(attributes: Attributes, name: str) -> Family:
    named = FAMILIES.get(options_of(attributes, name).get("family", ""))
    return named or FAMILY_OF.get(without_target(name), _OF_Y)
