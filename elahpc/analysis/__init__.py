"""Analyses: from a store, a results dataset or a table of features to pandas and xarray objects."""

from importlib import import_module
from typing import Any

# Imported on first use, so that a command loads only the analyses that it needs.
_MODULES = {
    "results": ["open_results"],
    "rules": ["verdict"],
    "thresholds": ["Thresholds"],
    "spread": ["summaries", "variances", "variance_trends"],
    "comparisons": ["differences", "similar_pairs"],
    "effects": ["variance_shares", "separation", "replicate_shifts", "correlations"],
    "exploration": ["fitness_distances", "y_densities", "instance_ranges", "dispersion_levels"],
    "experiments": [
        "shift_experiment",
        "rotation_experiment",
        "significance_experiment",
        "autocorrelation_experiment",
        "bootstrap_experiment",
    ],
    "levene": ["levene_trend"],
    "robustness": ["points_of_robustness", "robustness_percentiles"],
    "precision": ["noise_ratios", "sizes_for_precision"],
    "maximal_information": ["mic"],
    "som": ["self_organising_map"],
    "clusters": ["davies_bouldin"],
    "suite_choice": ["select_suite"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
