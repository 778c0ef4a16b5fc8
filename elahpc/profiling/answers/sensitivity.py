"""Which variables matter: their shares of the variance of y, with an interval for the total."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import sem

from elahpc.profiling.answers.answer import listed, more_rows, percent
from elahpc.profiling.models.landscape import Landscape
from elahpc.profiling.models.model import Model, Predict
from elahpc.profiling.models.variance import draws, shares
from elahpc.sampling.evenness import STRATIFIED, imbalance

MATTERS = 0.01
"""The total share from which a variable is said to matter."""
COLUMNS = ["main", "total", "low", "high"]

_MOST_UNEXPLAINED = 0.3
_REPLICATES, _DRAWS, _FOLD_DRAWS, _SETTINGS = 6, 1_024, 512, 64
# Over the number of points: how much a share of one half moves with where the rows happen to end
_BOX, _STRATIFIED_BOX = 7.0, 3.0


def model_of_y(landscape: Landscape) -> tuple[Model, float]:
    """The model that predicts y itself best, and the share of its variance that it leaves."""
    errors = {model: float(model.squared_errors(landscape.raw).mean()) for model in landscape.models}
    return min(errors.items(), key=lambda item: max(item[1], 1e-9))


def variance_shares(landscape: Landscape) -> pd.DataFrame | str:
    """By the column of each variable that varies; or why there are no numbers."""
    (model, unexplained), points, raw = model_of_y(landscape), landscape.points, landscape.raw
    noise = landscape.noise(raw)[1]
    if unexplained - noise > _MOST_UNEXPLAINED * (1 - noise) or unexplained > 2 * _MOST_UNEXPLAINED:
        remedy = more_rows(landscape)
        if landscape.best.unexplained < _MOST_UNEXPLAINED and not landscape.best.scale.is_raw:
            remedy = "a few rows dominate it, so its logarithm or its ranks"
        return (
            f"no model predicts y well: the best explains {percent(1 - unexplained)} of its variance in "
            f"unseen rows; {remedy} may help"
        )
    drawn = [draws(points, _DRAWS, replicate) for replicate in range(_REPLICATES)]

    def totals(fit: Predict) -> np.ndarray:
        return shares(lambda x: model.on(raw, fit(x)), drawn[0][:, :_FOLD_DRAWS])[1]

    replicates = np.array([shares(lambda x: model.on(raw, model(x)), one) for one in drawn])
    main, total = replicates.mean(axis=0)
    integration = stdtrit(_REPLICATES - 1, 0.975) * sem(replicates[:, 1])
    errors = stdtrit(len(model.fits) - 2, 0.975) * model.jackknife(totals)
    # With a long tail much of the variance lies beyond the values seen.
    seen = np.sort(model.target)[[1, -2]]
    tail = totals(lambda x: np.clip(model(x), *seen)) - totals(model)
    is_stratified = all(imbalance(points.modelled[:, column]) < STRATIFIED for column in points.real)
    box = 2 * np.sqrt(total * (1 - total)) * (_STRATIFIED_BOX if is_stratified else _BOX) / len(points.x)
    margin = np.sqrt(errors**2 + integration**2 + tail**2 + box**2)
    # What the model misses may belong to any variable, or to none.
    missed = max(unexplained - noise, 1e-6) / (1 - noise)
    low, high = total * (1 - missed) - margin, total * (1 - missed) + missed + margin
    table = np.column_stack([np.minimum(main, total), total, low, high]).clip(0, 1)
    return pd.DataFrame(table, index=points.columns, columns=COLUMNS)


def curves(landscape: Landscape, column: int, values: np.ndarray) -> np.ndarray:
    """(settings, values): the model's y along one variable, for 64 settings of the others."""
    model = model_of_y(landscape)[0]
    lines = np.repeat(draws(landscape.points, _SETTINGS)[0][:, None], len(values), axis=1)
    lines[..., column] = values
    return model.scale.inverse(model(lines)) * landscape.unit


def joined_shares(by_result: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """By variable; with several objectives, first by objective."""
    return pd.concat(by_result, names=["objective"]) if len(by_result) > 1 else by_result["y"]


def mattering(table: pd.DataFrame) -> list[str]:
    """The variables of a table by name, the most important first."""
    return list(table["total"][table["total"] >= MATTERS].sort_values(ascending=False, kind="stable").index)


def shares_in_words(table: pd.DataFrame) -> str:
    if table["total"].isna().all():
        return f"Which variables matter is unknown, as {table['note'].iloc[0]}."
    names = mattering(table)
    rest = table.drop(names).fillna({"high": 0})
    count = f"{len(names)} of the {len(table)} variables" if len(rest) else "Every variable"
    text = f"{count} matter{'s' * (len(names) == 1 or not len(rest))}: "
    text += listed([f"{name} ({percent(table.at[name, 'total'])})" for name in names]) + "."
    if len(rest):
        text += f" No other has over {max(rest['high'].max(), 0.001):.1%} of the variance."
    return text
