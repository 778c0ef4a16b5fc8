"""pflacco's further sets. docs/features.md defines them and their options.

`f` takes one point, as an array of `dim` numbers. A bound is a number, or a list with one for each variable.
Each function returns a dict, which ends with its seconds.
"""

from typing import Any

import numpy as np

from elahpc.errors import InputError
from elahpc.features.evaluating.searches import LBFGSB, Solver
from elahpc.features.families.fitness_distance import FitnessDistance
from elahpc.features.families.gradient import Gradient
from elahpc.features.families.hill_climbing import HillClimbing
from elahpc.features.families.length_scale import LengthScale
from elahpc.features.families.sobol_indices import SobolIndices
from elahpc.features.reasons import Reason
from elahpc.features.sample import Replicate, Sample
from elahpc.pflacco._adapter import Objective, Result, box_of, points_of, result_of, run_of, timed, with_calls


@timed("hill_climbing")
def calculate_hill_climbing_features(
    f: Objective,
    dim: int,
    lower_bound: Any,
    upper_bound: Any,
    n_runs: int = 100,
    budget_factor_per_run: int = 1000,
    method: str = LBFGSB,
    minimize: bool = True,
    seed: int | None = None,
    minkowski_p: int = 2,
) -> Result:
    """How far apart local searches from random points end."""
    family = HillClimbing(n_runs=n_runs, budget_factor_per_run=budget_factor_per_run, minkowski_p=minkowski_p)
    run = run_of(family, f, box_of(dim, lower_bound, upper_bound), seed, minimize)
    solver = Solver({"method": method, "options": family.usual_options(dim)})
    return with_calls(family, run, family.measure_with(run, solver))


@timed("gradient")
def calculate_gradient_features(
    f: Objective,
    dim: int,
    lower_bound: Any,
    upper_bound: Any,
    step_size: float | None = None,
    budget_factor_per_dim: int = 100,
    seed: int | None = None,
) -> Result:
    """Slopes along a walk from a corner."""
    family = Gradient(step_size=step_size, budget_factor_per_dim=budget_factor_per_dim)
    run = run_of(family, f, box_of(dim, lower_bound, upper_bound), seed)
    return with_calls(family, run, family.measure(run))


@timed("fitness_distance")
def calculate_fitness_distance_correlation(
    X: Any,
    y: Any,
    f_opt: float | None = None,
    proportion_of_best: float = 0.1,
    minimize: bool = True,
    minkowski_p: int = 2,
) -> Result:
    """y against the distance to the best row, among the best rows."""
    family = FitnessDistance(f_opt=f_opt, proportion_of_best=proportion_of_best, minkowski_p=minkowski_p)
    x, values = points_of(X, y, minimize)
    # The family needs no bounds, and finding them would take as long as all the rest.
    sample = Sample(x, values, np.empty((0, 2)), maximized=([not minimize],))
    measured = family.measure(Replicate(sample, np.ones(len(x), np.int64)), 0, [])
    if measured is Reason.TOO_FEW_ROWS:
        raise InputError(f"the best {proportion_of_best} of {len(x)} rows are fewer than 2")
    return result_of(family, measured)


@timed("length_scale")
def calculate_length_scales_features(
    f: Objective,
    dim: int,
    lower_bound: Any,
    upper_bound: Any,
    budget_factor_per_dim: int = 100,
    seed: int | None = None,
    minimize: bool = True,
    sample_size_from_kde: int = 500,
) -> Result:
    """The slopes between all points of a Lévy walk. `minimize` has no effect."""
    family = LengthScale(
        budget_factor_per_dim=budget_factor_per_dim, sample_size_from_kde=sample_size_from_kde
    )
    run = run_of(family, f, box_of(dim, lower_bound, upper_bound), seed)
    return with_calls(family, run, family.measure(run))


@timed("fla_metrics")
def calculate_sobol_indices_features(
    f: Objective,
    dim: int,
    lower_bound: Any,
    upper_bound: Any,
    sampling_coefficient: int = 10000,
    n_bins: int = 20,
    min_obs_per_bin_factor: float = 1.5,
    seed: int | None = None,
) -> Result:
    """Sobol indices, and the distributions of y and of the points of equal y."""
    family = SobolIndices(
        sampling_coefficient=sampling_coefficient,
        n_bins=n_bins,
        min_obs_per_bin_factor=min_obs_per_bin_factor,
    )
    run = run_of(family, f, box_of(dim, lower_bound, upper_bound), seed)
    return with_calls(family, run, family.measure(run))
