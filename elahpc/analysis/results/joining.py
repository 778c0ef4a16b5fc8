"""Joining several sources, and refusing those that must not be joined."""

import warnings
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from elahpc.analysis.results.sources import SAMPLE, Source
from elahpc.errors import InputError
from elahpc.store.format.attributes import method_of
from elahpc.store.format.origins import corrected_since, differing_features, differing_problems


def joined(sources: Sequence[Source]) -> pd.DataFrame:
    """The table `Results.requested`."""
    samplings = [source.sampling for source in sources]
    inventory = pd.concat(
        [
            source.inventory().assign(
                source=number,
                shared_noise=source.shared_noise,
                pairing=samplings.index(source.sampling) if source.sampling else -1,
            )
            for number, source in enumerate(sources)
        ],
        ignore_index=True,
    )
    _refuse_overlaps(sources, inventory)
    order = {axis: pd.factorize(inventory[axis])[0] for axis in ("feature", "function")}
    keys = inventory[["feature", *SAMPLE]].assign(**order)
    inventory["sample"] = keys.groupby(SAMPLE).ngroup()
    inventory["asked"] = inventory.groupby(["feature", "sample"])["asked"].transform("max")
    inventory = inventory.iloc[np.lexsort((-inventory["finished"], inventory["sample"], order["feature"]))]
    return inventory.drop_duplicates(["feature", "sample"]).reset_index(drop=True)


def _refuse_overlaps(sources: Sequence[Source], inventory: pd.DataFrame) -> None:
    """Two sources may hold the same feature of one sample only if their values must be equal."""
    keys = ["feature", *SAMPLE]
    shared = inventory[inventory.duplicated(keys, keep=False)]
    clashes = shared.merge(shared, on=keys).query("source_x < source_y")
    for clash in clashes.drop_duplicates(["source_x", "source_y"]).itertuples():
        first, second = sources[clash.source_x], sources[clash.source_y]
        scalings = {
            tuple(method_of(source.replicates.attrs, key) for key in ("scale_x", "scale_y"))
            for source in (first, second)
        }
        if first.sampling is None or first.sampling != second.sampling or len(scalings) > 1:
            raise InputError(
                f"{first.name} and {second.name} both hold {clash.feature} of {clash.function} at "
                f"dim {clash.dim}, n {clash.n}, but not from the same seed, design, scheme and scaling; "
                "analyse them one at a time"
            )


def check_origins(sources: Sequence[Source], features: Collection[str], functions: Collection[str]) -> None:
    """Refuse one name for two things among these features and functions, and warn of unlike methods."""
    for first, second in combinations(sources, 2):
        both, attributes = (
            f"{first.name} and {second.name}",
            (first.replicates.attrs, second.replicates.attrs),
        )
        for name in differing_features(*attributes):
            if name in features and name in first.replicates and name in second.replicates:
                raise InputError(
                    f"{both} both hold the feature {name!r}, but from other code, options or revisions; "
                    "analyse them one at a time, or leave it out"
                )
        for name, key, one, other in differing_problems(*attributes):
            if name in functions and all(
                name in side.replicates.indexes["function"] for side in (first, second)
            ):
                raise InputError(
                    f"{both} both hold the problem {name!r}, but with {key} {one} and {other}; analyse them "
                    "one at a time, or give each a name of its own"
                )
    for caution in origin_cautions(sources, features):
        warnings.warn(caution, stacklevel=3)


def origin_cautions(sources: Sequence[Source], features: Collection[str]) -> list[str]:
    found = []
    for setting in ("scheme", "design", "scale_x", "scale_y"):
        values = sorted(
            map(str, {method_of(source.replicates.attrs, setting) for source in sources} - {None})
        )
        if len(values) > 1:
            found.append(
                f"The stores differ in {setting} ({', '.join(values)}), which changes features by itself. "
                "Differences between their functions may be due to that."
            )
    for source in sources:
        if names := corrected_since(source.replicates.attrs, features):
            found.append(
                f"elahpc has corrected {', '.join(names)} since {source.name} was computed. Run the study "
                "into a new store for today's values."
            )
    return found
