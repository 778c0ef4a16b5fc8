"""Ray Tune's `results.get_dataframe()`."""

import re
from dataclasses import replace

import numpy as np

from elahpc.files.read.user_table import Roles, UserTable

_PARAMETER = re.compile(r"config[/.].+", re.IGNORECASE)
_OWN = re.compile(
    r"trial_id|training_iteration|time_this_iter_s|time_total_s|(time|iterations|timesteps)_since_restore"
    r"|logdir|node_ip|experiment_(id|tag)|checkpoint_dir_name",
    re.IGNORECASE,
)
_RECORD = re.compile(
    r"timestamp|date|done|pid|hostname|warmup_time|should_checkpoint|(timesteps|episodes)_total|unnamed: \d+",
    re.IGNORECASE,
)


def recognised(table: UserTable, source: str) -> UserTable | None:
    parameters = [column for column in table.columns if _PARAMETER.fullmatch(column.name)]
    if not parameters or not any(_OWN.fullmatch(column.name) for column in table.columns):
        return None
    varying = [
        column for column in table.columns if len(np.unique(column.numbers[np.isfinite(column.numbers)])) > 1
    ]
    metrics = [
        column
        for column in varying
        if column.named and not any(kind.fullmatch(column.name) for kind in (_PARAMETER, _OWN, _RECORD))
    ]
    hints = [
        f"The trials stopped after different numbers of iterations; --by {column.name} keeps them apart."
        for column in varying
        if column.name.lower() == "training_iteration"
    ]
    return replace(
        table, roles=Roles("Ray Tune's results", parameters, metrics, parameters=True, hints=hints)
    )
