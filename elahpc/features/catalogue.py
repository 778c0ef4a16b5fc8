"""Every built-in family, and the features and sets that they declare."""

from collections.abc import Collection, Iterable, Mapping
from importlib import import_module
from typing import Any

from elahpc.errors import InputError, unknown
from elahpc.features.family import Family, Need

# Each is the class of that name in features/families/NAME.py. Results list their features in this order.
_CLASSES = {
    "best_rows": "BestRows",
    "regression": "Regression",
    "information": "Information",
    "moments": "Moments",
    "disp": "Disp",
    "ela_distr": "ElaDistr",
    "ela_level": "ElaLevel",
    "ela_meta": "ElaMeta",
    "ic": "Ic",
    "nbc": "Nbc",
    "pca": "Pca",
    "fitness_distance": "FitnessDistance",
    "basic": "Basic",
    "limo": "Limo",
    "cm_angle": "CmAngle",
    "cm_conv": "CmConv",
    "cm_grad": "CmGrad",
    "gcm": "Gcm",
    "bt": "Bt",
    "scaled": "Scaled",
    "mixed": "MixedVariables",
    "con": "Con",
    "mo": "Mo",
    "ela_conv": "ElaConv",
    "ela_curv": "ElaCurv",
    "ela_local": "ElaLocal",
    "hill_climbing": "HillClimbing",
    "gradient": "Gradient",
    "length_scale": "LengthScale",
    "sobol_indices": "SobolIndices",
    "lon": "Lon",
}
SET_SOURCES = {
    "munoz2021": "Muñoz, Kirley and Smith-Miles (2021)",
    "dispersion_levels": "That study's further levels of dispersion",
    "lang2021": "Those of the R package flacco in Lang and Engelbrecht (2021)",
    "lang2021_selected": "Those that they kept for their map",
    "unitless": "Those that no change of units in a variable or in y can move",
}

_MODULES = {"con": "constrained"}  # Windows allows no file called con.py

FAMILIES: dict[str, Family] = {
    name: getattr(import_module(f"elahpc.features.families.{_MODULES.get(name, name)}"), title)()
    for name, title in _CLASSES.items()
}
"""With their default options."""
FEATURES = {feature.name: feature for family in FAMILIES.values() for feature in family.features()}
FAMILY_OF = {feature.name: family for family in FAMILIES.values() for feature in family.features()}
SETS = {
    title: tuple(name for name, feature in FEATURES.items() if title in feature.sets) for title in SET_SOURCES
}
ALL = "all"
"""The set of whatever the inputs allow. It never has a family that calls the function."""
_MEANINGS = {
    ALL: tuple(name for name, family in FAMILY_OF.items() if "function" not in family.needs),
    **{feature.pflacco: (name,) for name, feature in FEATURES.items() if feature.pflacco},
    **{name: tuple(feature.name for feature in family.features()) for name, family in FAMILIES.items()},
    **SETS,
    **{name: (name,) for name in FEATURES},
}


def expand(name: str) -> tuple[str, ...]:
    """The features that a set, a family, a feature's name or pflacco's name for it stands for."""
    if name not in _MEANINGS:
        raise _unknown("feature", name, _MEANINGS)
    return _MEANINGS[name]


def _unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """A name from one of pflacco's functions, such as "dispersion", is pointed at that family."""

    def stem(text: str) -> str:
        return text.lower().removeprefix("calculate_").removeprefix("compute_").removesuffix("_features")

    for family in FAMILIES.values():
        names = [stem(family.pflacco), *(feature.name.split(".")[0] for feature in family.features())]
        if family.pflacco and stem(name) in names:
            return InputError(f"unknown {kind} {name!r}; did you mean {family.name!r}?")
    return unknown(kind, name, valid)


def allowed_features(available: Collection[Need], of_y: bool = False) -> list[str]:
    """The set `ALL`, for problems that have these inputs. With `of_y`, only what can have another target."""
    return [
        name
        for name in expand(ALL)
        if FAMILY_OF[name].needs.issubset(available)
        and ("objectives" in available or not FEATURES[name].needs_objectives)
        and (FAMILY_OF[name].describes_y or not of_y)
    ]


def default_features(*, mo: bool, con: bool, con_of_fronts: bool, mixed: bool) -> tuple[str, ...]:
    """What is asked for when nothing is, given which families the problems have something for.

    `con_of_fronts` says that one has both constraints and several objectives.
    """
    of_con = ["con"] if con_of_fronts else [n for n in expand("con") if not FEATURES[n].needs_objectives]
    return (*["mo"] * mo, *of_con * con, *["mixed"] * mixed, "munoz2021")


def unitless_features(mo: bool, con: bool) -> tuple[str, ...]:
    """The default of commands whose results depend on no unit."""
    return (*default_features(mo=mo, con=con, con_of_fronts=mo and con, mixed=False)[:-1], "unitless")


def with_options(request: Mapping[str, Any]) -> Family:
    """The family that a table such as `{"family": NAME, OPTION: VALUE}` asks for."""
    options = {str(key): value for key, value in request.items()}
    if not isinstance(name := options.pop("family", None), str):
        raise InputError(f"a table of options needs the name of a family under 'family', but is {request!r}")
    if name not in FAMILIES:
        raise _unknown("family", name, FAMILIES)
    try:
        return type(FAMILIES[name])(**options)
    except InputError as error:
        raise InputError(f"the family {name!r}: {error}") from None


def as_request(family: Family) -> str | dict[str, Any]:
    """What asks for this family, in the shortest form."""
    return {"family": family.name, **keys} if (keys := family.changed_keys()) else family.name
