"""Every built-in feature, by family and by set."""

from elahpc.errors import unknown
from elahpc.features import best_rows, information, moments, regression

FAMILIES = {
    family.name: family
    for family in (
        best_rows.FAMILY,
        regression.FAMILY,
        information.FAMILY,
        moments.FAMILY,
    )
}
FEATURES = {feature.name: feature for family in FAMILIES.values() for feature in family.features}
FAMILY_OF = {feature.name: family for family in FAMILIES.values() for feature in family.features}


def _names(*families: str) -> tuple[str, ...]:
    return tuple(feature.name for family in families for feature in FAMILIES[family].features)


SETS = {
    "munoz2021": ("fdc", "dispersion_01", *_names("regression", "information", "moments")),
    "dispersion_levels": _names("best_rows")[2:],
}

_MEANINGS = {
    **{feature.pflacco: (name,) for name, feature in FEATURES.items() if feature.pflacco},
    **{name: _names(name) for name in FAMILIES},
    **SETS,
    **{name: (name,) for name in FEATURES},
}


def expand(name: str) -> tuple[str, ...]:
    """The features that a set, a family, a feature's name or pflacco's name for it stands for."""
    if name not in _MEANINGS:
        raise unknown("feature", name, _MEANINGS)
    return _MEANINGS[name]
