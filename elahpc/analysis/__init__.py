"""Analyses: from a store, a results dataset or a table of features to pandas and xarray objects."""

from importlib import import_module
from typing import Any

# Imported on first use, so that a command loads only the analyses that it needs.
_MODULES = {
    "results": ["open_results"],
    "rules": ["verdict"],
    "thresholds": ["Thresholds"],
    "spread": ["summaries"],
    "comparisons": ["differences"],
    "effects": ["correlations"],
    "named_tables": ["evidence", "experiment"],
    "robustness": ["points_of_robustness"],
    "precision": ["sizes_for_precision"],
    "suite_choice": ["select_suite"],
    "levene": ["levene_trend"],
    "maximal_information": ["mic"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
