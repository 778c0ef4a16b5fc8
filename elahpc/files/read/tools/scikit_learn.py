"""The `cv_results_` of scikit-learn's searches."""

from dataclasses import replace

import numpy as np

from elahpc.files.read.user_table import Column, Roles, UserTable


def recognised(table: UserTable, source: str) -> UserTable | None:
    by_name = {column.name.lower(): column for column in table.columns}
    scores = [column for name, column in by_name.items() if name.startswith("mean_test_")]
    parameters = {
        column: _with_none(column, by_name.get("params"))
        for name, column in by_name.items()
        if name.startswith("param_")
    }
    if not scores or not parameters:
        return None
    hints = []
    if "n_resources" in by_name and "iter" in by_name:
        hints.append("A halving search scores each round with other resources; --by iter keeps them apart.")
    roles = Roles(
        "a scikit-learn search",
        list(parameters.values()),
        scores,
        parameters=True,
        maximized=True,
        hints=hints,
    )
    return replace(table, columns=[parameters.get(column, column) for column in table.columns], roles=roles)


def _with_none(column: Column, settings: Column | None) -> Column:
    """None and an inactive parameter both leave an empty cell. The column `params` tells them apart."""
    entry = f"'{column.name.lower().removeprefix('param_')}': none"
    empty = np.flatnonzero(np.isnan(column.numbers)).tolist()
    if not (rows := {row for row in empty if settings and entry in settings.text(row).lower()}):
        return column
    return replace(
        column, fields=["None" if row in rows else field for row, field in enumerate(column.fields)]
    )
