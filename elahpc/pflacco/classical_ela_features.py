"""pflacco's classical sets. docs/features.md defines them and their options.

X is a table with a row for each point, and y has their values. `f` takes one point, as an array. A bound is a
number, or a list with one for each variable. Each function returns a dict, which ends with its seconds.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from elahpc.errors import InputError
from elahpc.features.evaluating.searches import Solver
from elahpc.features.families.cm_angle import CmAngle
from elahpc.features.families.cm_conv import CmConv
from elahpc.features.families.cm_grad import CmGrad
from elahpc.features.families.disp import Disp
from elahpc.features.families.ela_conv import ElaConv
from elahpc.features.families.ela_curv import ElaCurv
from elahpc.features.families.ela_distr import ElaDistr
from elahpc.features.families.ela_level import ElaLevel
from elahpc.features.families.ela_local import ElaLocal
from elahpc.features.families.ela_meta import ElaMeta
from elahpc.features.families.ic import Ic
from elahpc.features.families.limo import Limo
from elahpc.features.families.nbc import Nbc
from elahpc.features.families.pca import Pca
from elahpc.features.grid.grid_family import default_blocks
from elahpc.features.reasons import Reason
from elahpc.features.sample import Sample
from elahpc.features.user_input.arrays import check_shapes, real_numbers
from elahpc.pflacco._adapter import (
    Objective,
    Result,
    box_of,
    computed,
    global_random,
    run_of,
    sample_of,
    timed,
    with_calls,
)

_EPSILON = np.append(0, 10 ** np.linspace(-5, 15, 1000))
_UNUSED_ZERO_TOL = 6.378748342528005e-156


@timed("ela_meta")
def calculate_ela_meta(X: Any, y: Any) -> Result:
    """How well linear and quadratic models fit, and their coefficients."""
    return computed(ElaMeta(), sample_of(X, y))


@timed("pca")
def calculate_pca(
    X: Any,
    y: Any,
    prop_cov_x: float = 0.9,
    prop_cor_x: float = 0.9,
    prop_cov_init: float = 0.9,
    prop_cor_init: float = 0.9,
) -> Result:
    """Principal components of X, and of X with y."""
    family = Pca(
        prop_cov_x=prop_cov_x, prop_cor_x=prop_cor_x, prop_cov_init=prop_cov_init, prop_cor_init=prop_cor_init
    )
    return computed(family, sample_of(X, y))


@timed("nbc")
def calculate_nbc(
    X: Any, y: Any, fast_k: float = 0.05, dist_tie_breaker: str = "sample", minimize: bool = True
) -> Result:
    """Distances to the nearest and to the nearest better row. Ties fall the same way in every call."""
    sample = sample_of(X, y, minimize)
    if fast_k > len(sample.x):
        raise InputError(f"fast_k is {fast_k}, and there are only {len(sample.x)} rows")
    if sample.x.shape[1] == 1:  # the family refuses one variable, as flacco does
        sample = sample_of(np.pad(sample.x, ((0, 0), (0, 1))), sample.y[0])
    return computed(Nbc(fast_k=fast_k, dist_tie_breaker=dist_tie_breaker), sample)


@timed("disp")
def calculate_dispersion(
    X: Any,
    y: Any,
    disp_quantiles: Sequence[float] = [0.02, 0.05, 0.1, 0.25],
    dist_method: str = "euclidean",
    dist_p: int = 2,
    minimize: bool = True,
) -> Result:
    """Distances among the best rows, against those among all."""
    family = Disp(quantiles=disp_quantiles, dist_method=dist_method, dist_p=dist_p, zero_distances=False)
    return computed(family, sample_of(X, y, minimize))


@timed("ic")
def calculate_information_content(
    X: Any,
    y: Any,
    ic_sorting: str = "nn",
    ic_nn_neighborhood: int = 20,
    ic_nn_start: int | None = None,
    ic_epsilon: Any = _EPSILON,
    ic_settling_sensitivity: float = 0.05,
    ic_info_sensitivity: float = 0.5,
    seed: int | None = None,
) -> Result:
    """Changes of slope along a tour through the rows. `ic_nn_neighborhood` has no effect."""
    sample, random = sample_of(X, y), global_random(seed)
    if ic_sorting == "random":
        sample, ic_sorting, ic_nn_start = sample.of_rows(random.permutation(len(sample.x))), "given", 0
    elif ic_nn_start is None:
        ic_nn_start = random.choice(len(np.unique(sample.x, axis=0)))
    family = Ic(
        sorting=ic_sorting,
        nn_start=ic_nn_start,
        epsilon=None if ic_epsilon is _EPSILON else ic_epsilon,
        settling_sensitivity=ic_settling_sensitivity,
        info_sensitivity=ic_info_sensitivity,
    )
    is_constant = sample.y.min() == sample.y.max()
    return computed(family, sample, Reason.CONSTANT_Y if is_constant else Reason.OFF_THE_GRID)


@timed("ela_distr")
def calculate_ela_distribution(
    X: Any, y: Any, ela_distr_skewness_type: int = 3, ela_distr_kurtosis_type: int = 3
) -> Result:
    """Skewness, kurtosis and pflacco's own number of peaks, of those y that are not missing."""
    x, values = check_shapes(real_numbers(X, "X"), real_numbers(y, "y"), "y")
    if (known := ~np.isnan(values[:, 0])).sum() < 4:
        raise InputError(f"at least 4 values of y are needed, and there are {known.sum()}")
    family = ElaDistr(
        skewness_type=ela_distr_skewness_type, kurtosis_type=ela_distr_kurtosis_type, peaks="pflacco"
    )
    return computed(family, sample_of(np.zeros(len(x))[known], values[known]))


@timed("ela_level")
def calculate_ela_level(
    X: Any,
    y: Any,
    ela_level_quantiles: Sequence[float] = [0.1, 0.25, 0.5],
    interface_mda_from_R: bool = False,
    ela_level_resample_iterations: int = 10,
) -> Result:
    """Error rates of telling low rows from high ones, on pflacco's own folds."""
    if interface_mda_from_R:
        raise NotImplementedError('pflacco has no MDA; elahpc.compute_features(X, y, "ela_level") does')
    sample, folds = sample_of(X, y), ela_level_resample_iterations
    family = ElaLevel(quantiles=ela_level_quantiles, resample_iterations=folds, folds="stratified")
    if (low := np.sum(sample.y < np.quantile(sample.y, min(family.quantiles)))) < folds:
        raise InputError(
            f"{low} rows lie under the quantile {min(family.quantiles)}, too few for {folds} folds"
        )
    return computed(family, sample)


def _on_grid(
    X: Any, y: Any, minimize: bool, bounds: tuple[Any, Any], blocks: Any, least: int = 2
) -> tuple[Sample, Any]:
    """With pflacco's default grid: the most blocks b for which 3 × variables^b is under the rows."""
    rows, dim = (sample := sample_of(X, y, minimize, bounds)).x.shape
    if blocks is None and dim == 1:
        blocks = default_blocks(rows, dim, least)
    elif blocks is None:
        blocks = max([least, *(count for count in range(rows.bit_length()) if 3 * dim**count < rows)])
    return sample, blocks


@timed("limo")
def calculate_limo(
    X: Any, y: Any, lower_bound: Any, upper_bound: Any, blocks: Any = None, force: bool = False
) -> Result:
    """Linear models in the cells of a grid. No grid is refused, so `force` has no effect."""
    sample, blocks = _on_grid(X, y, True, (lower_bound, upper_bound), blocks)
    return computed(Limo(blocks=blocks), sample, Reason.SPARSE_CELLS)


@timed("cm_angle")
def calculate_cm_angle(
    X: Any,
    y: Any,
    lower_bound: Any,
    upper_bound: Any,
    blocks: Any = None,
    force: bool = False,
    minimize: bool = True,
) -> Result:
    """Where the best and the worst row of each cell lie. `force` has no effect."""
    sample, blocks = _on_grid(X, y, minimize, (lower_bound, upper_bound), blocks)
    return computed(CmAngle(blocks=blocks), sample)


@timed("cm_conv")
def calculate_cm_conv(
    X: Any,
    y: Any,
    lower_bound: Any,
    upper_bound: Any,
    blocks: Any = None,
    force: bool = False,
    minimize: bool = True,
    cm_conv_diag: bool = False,
    cm_conv_fast_k: float = 0.05,
) -> Result:
    """Convexity along lines of three cells. `force` and `cm_conv_fast_k` have no effect."""
    sample, blocks = _on_grid(X, y, minimize, (lower_bound, upper_bound), blocks, least=3)
    return computed(CmConv(blocks=blocks, diag=bool(cm_conv_diag)), sample)


@timed("cm_grad")
def calculate_cm_grad(
    X: Any,
    y: Any,
    lower_bound: Any,
    upper_bound: Any,
    blocks: Any = None,
    force: bool = False,
    minimize: bool = True,
) -> Result:
    """How far the slopes within each cell agree. `force` has no effect."""
    sample, blocks = _on_grid(X, y, minimize, (lower_bound, upper_bound), blocks)
    return computed(CmGrad(blocks=blocks), sample)


@timed("ela_conv")
def calculate_ela_conv(
    X: Any,
    y: Any,
    f: Objective,
    ela_conv_nsample: int = 1000,
    ela_conv_threshold: float = 1e-10,
    seed: int | None = None,
) -> Result:
    """f between two rows, against the line between their y."""
    family, sample = ElaConv(nsample=ela_conv_nsample, threshold=ela_conv_threshold), sample_of(X, y)
    run = run_of(family, f, sample.bounds, seed, sample=sample)
    return with_calls(family, run, family.measure(run))


@timed("ela_curv")
def calculate_ela_curvate(
    X: Any,
    y: Any,
    f: Objective,
    dim: int,
    lower_bound: Any,
    upper_bound: Any,
    sample_size_factor: int = 100,
    delta: float = 0.0001,
    eps: float = 0.0001,
    zero_tol: float = _UNUSED_ZERO_TOL,
    seed: int | None = None,
) -> Result:
    """Gradients and Hessians at some rows. The default of `zero_tol` stands for flacco's."""
    near_zero = {} if zero_tol == _UNUSED_ZERO_TOL else {"zero_tol": zero_tol}
    family = ElaCurv(sample_size_factor=sample_size_factor, delta=delta, eps=eps, **near_zero)
    box = box_of(dim, lower_bound, upper_bound)
    run = run_of(family, f, box, seed, sample=replace(sample_of(X, y), bounds=box))
    return with_calls(family, run, family.measure(run))


@timed("ela_local")
def calculate_ela_local(
    X: Any,
    y: Any,
    f: Objective,
    dim: int,
    lower_bound: Any,
    upper_bound: Any,
    minimize: bool = True,
    ela_local_local_searches_factor: int = 50,
    ela_local_optim_method: str = "L-BFGS-B",
    ela_local_clust_method: str = "single",
    seed: int | None = None,
    **minimizer_kwargs: Any,
) -> Result:
    """Local searches from some rows, with SciPy's defaults. The count of optima says nothing of f."""
    family = ElaLocal(
        local_searches_factor=ela_local_local_searches_factor, clust_method=ela_local_clust_method
    )
    box = box_of(dim, lower_bound, upper_bound)
    run = run_of(family, f, box, seed, minimize, replace(sample_of(X, y, minimize), bounds=box))
    solver = Solver({"method": ela_local_optim_method, **minimizer_kwargs})
    return with_calls(family, run, family.measure_with(run, solver))
