"""Exploratory landscape analysis: the number, how far to trust it, and how many points it needs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from elahpc.errors import InputError, RunError

__version__ = "0.1.0"

# Imported on first use, so that a command or a worker loads only the libraries that it needs.
_HOMES = {
    "Study": "elahpc.study.description",
    "cluster": "elahpc.engine.jobqueue",
    "compute_features": "elahpc.features.one_sample",
    "dataset": "elahpc.engine.lazy",
    "design": "elahpc.files.design_table",
    "problem": "elahpc.problems.suites",
    "profile": "elahpc.profiling.summary",
    "run": "elahpc.engine.driver",
    "table": "elahpc.files.vector_table",
}

__all__ = [
    "InputError",
    "RunError",
    "Study",
    "analysis",
    "cluster",
    "compute_features",
    "dataset",
    "design",
    "problem",
    "profile",
    "run",
    "table",
]

if TYPE_CHECKING:
    from elahpc import analysis
    from elahpc.engine.driver import run
    from elahpc.engine.jobqueue import cluster
    from elahpc.engine.lazy import dataset
    from elahpc.features.one_sample import compute_features
    from elahpc.files.design_table import design
    from elahpc.files.vector_table import table
    from elahpc.problems.suites import problem
    from elahpc.profiling.summary import profile
    from elahpc.study.description import Study


def __getattr__(name: str) -> Any:
    if name == "analysis":
        return import_module("elahpc.analysis")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'elahpc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
