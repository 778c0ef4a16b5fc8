"""flacco's deterministic measures, written the slow and obvious way, with an n × n matrix."""

import math
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
from scipy.spatial.distance import pdist, squareform


def disp(x, y):
    found = {}
    for percent in (2, 5, 10, 25):
        best = pdist(x[y <= np.quantile(y, percent / 100)])
        for name, statistic in (("mean", np.mean), ("median", np.median)):
            part = statistic(best) if len(best) else np.nan
            found[f"disp.ratio_{name}_{percent:02}"] = part / statistic(pdist(x))
            found[f"disp.diff_{name}_{percent:02}"] = part - statistic(pdist(x))
    return found


def ela_distr(x, y):
    z = (y - y.mean()) / y.std(ddof=1)
    return {"ela_distr.skewness": np.mean(z**3), "ela_distr.kurtosis": np.mean(z**4) - 3}


def ela_meta(x, y):
    def with_products(columns):
        return [*columns, *(a * b for a, b in combinations(columns, 2))]

    linear, quadratic, found, fits = [*x.T], [*x.T, *x.T**2], {}, {}
    for model, columns in {
        "lin_simple": linear,
        "lin_w_interact": with_products(linear),
        "quad_simple": quadratic,
        "quad_w_interact": with_products(quadratic),
    }.items():
        design = np.column_stack([np.ones(len(y)), *columns])
        fits[model] = np.linalg.lstsq(design, y)[0]
        residual = np.sum((y - design @ fits[model]) ** 2) / (len(y) - design.shape[1])
        found[f"ela_meta.{model}.adj_r2"] = 1 - residual / y.var(ddof=1)
    slopes, squares = abs(fits["lin_simple"][1:]), abs(fits["quad_simple"][1 + x.shape[1] :])
    return found | {
        "ela_meta.lin_simple.intercept": fits["lin_simple"][0],
        "ela_meta.lin_simple.coef.min": slopes.min(),
        "ela_meta.lin_simple.coef.max": slopes.max(),
        "ela_meta.lin_simple.coef.max_by_min": slopes.max() / slopes.min(),
        "ela_meta.quad_simple.cond": squares.max() / squares.min(),
    }


def _slopes_along_tour(x, y):
    at = {}
    for point, value in zip(map(tuple, x), y, strict=True):
        at.setdefault(point, set()).add(value)
    heights, distances = np.array([np.mean([*values]) for values in at.values()]), squareform(pdist([*at]))
    path = [next((row for row, values in enumerate(at.values()) if len(values) == 1), 0)]
    while len(path) < len(at):
        path.append(
            min((row for row in range(len(at)) if row not in path), key=distances[path[-1]].__getitem__)
        )
    return np.diff(heights[path]) / distances[path[:-1], path[1:]]


def ic(x, y):
    slopes, grid = _slopes_along_tour(x, y), np.append(0, 10 ** np.linspace(-5, 15, 1000))
    entropy, turns = np.zeros((2, len(grid)))
    for index, threshold in enumerate(grid[grid <= abs(slopes).max()]):
        symbols = np.sign(slopes) * (abs(slopes) >= threshold)
        counts = Counter((a, b) for a, b in pairwise(symbols.tolist()) if a != b).values()
        entropy[index] = -math.fsum(
            q * math.log(q, 6) for q in (count / (len(slopes) - 1) for count in counts)
        )
        turns[index] = np.count_nonzero(np.diff(symbols[symbols != 0])) / (len(slopes) - 1)
    return {
        "ic.h.max": entropy.max(),
        "ic.eps.s": np.log10(grid[entropy < 0.05][0]),
        "ic.eps.max": np.median(grid[entropy == entropy.max()]),
        "ic.eps.ratio": np.log10(grid[turns > turns[0] / 2][-1]),
        "ic.m0": turns[0],
    }


def nbc(x, y):
    distances = squareform(pdist(x))
    a, b, degrees = np.zeros((3, len(y)))
    for row in range(len(y)):
        others = [other for other in np.argsort(distances[row], kind="stable") if other != row]
        better = [other for other in others if y[other] < y[row]]
        better += [other for other in others[math.ceil(0.05 * len(y)) - 1 :] if y[other] == y[row]]
        a[row], b[row] = distances[row, [others[0], (better or others)[0]]]
        degrees[better[:1]] += 1
    ratios = a[b > 0] / b[b > 0]
    return {
        "nbc.nn_nb.sd_ratio": a.std() / b.std(),
        "nbc.nn_nb.mean_ratio": a.mean() / b.mean(),
        "nbc.nn_nb.cor": np.corrcoef(a, b)[0, 1],
        "nbc.dist_ratio.coeff_var": ratios.std(ddof=1) / ratios.mean(),
        "nbc.nb_fitness.cor": np.corrcoef(degrees, y)[0, 1],
    }


def pca(x, y):
    found = {}
    for kind, matrix in (("cov", np.cov), ("cor", np.corrcoef)):
        for data, columns in (("x", x.T), ("init", [*x.T, y])):
            values = np.linalg.svd(matrix(columns), compute_uv=False)
            shares = np.cumsum(values) / values.sum()
            found[f"pca.expl_var.{kind}_{data}"] = (np.argmax(shares >= 0.9) + 1) / len(shares)
            found[f"pca.expl_var_PC1.{kind}_{data}"] = shares[0]
    return found


def deterministic(x, y):
    return {k: v for family in (disp, ela_distr, ela_meta, ic, nbc, pca) for k, v in family(x, y).items()}
