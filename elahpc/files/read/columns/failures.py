"""Which rows are runs that failed, and which text in a column of numbers is a mistake."""

import re
from collections.abc import Sequence

import numpy as np

from elahpc.errors import InputError
from elahpc.files.read.columns.names import plain
from elahpc.files.read.number_text import FAILURE, NO_VALUE
from elahpc.files.read.user_table import Column

_STATUS = re.compile(r"((run|trial|job|exit|return) ?)?(state|status|success|converged|ok|code)")
_UNFINISHED = re.compile(r"(trialstate\.)?(running|waiting|pending|queued)", re.IGNORECASE)
_DENIED = re.compile(
    rf"(^|\b|_)(no|not|non|never|without|zero|0)[ _-]*(any )?{FAILURE}\w*( or {FAILURE}\w*)*"
    rf"|{FAILURE}\w*([ _-]free|\s*[:=]\s*(0|none|no|false)\b(?![.,]?\d))",
    re.IGNORECASE,
)


def is_status(column: Column) -> bool:
    return bool(_STATUS.fullmatch(plain(column.name)))


def check_numbers(column: Column, rows: np.ndarray, lines: np.ndarray, is_variable: bool) -> None:
    """In a result, any word stands for a failed run. Text with a digit is more likely a mistyped number."""
    if column.doubt:
        raise InputError(f"in the column {column.name}, {column.doubt}")
    words = column.words()
    for row in filter(words.__contains__, rows.tolist()):
        where = f"{words[row][:40]!r} on line {lines[row]}"
        if column.is_text and (is_variable or not np.isfinite(column.numbers).any()):
            remedy = "declare it with --categorical, or split the rows by it with --by"
            raise InputError(
                f"the column {column.name} holds text, such as {where}; "
                + (remedy if is_variable else "name a column of numbers")
            )
        if is_variable or re.search(r"\d", words[row]):
            raise InputError(
                f"in the column {column.name}, {where} is not a number; correct it or leave it empty"
                + ", or declare labels with --categorical" * is_variable
            )


def failed_runs(rows: np.ndarray, results: Sequence[Column], states: Sequence[Column]) -> dict[int, str]:
    """By position among `rows`: what shows that the run failed. Optuna keeps a value for a pruned trial."""
    failures = {
        index: column.text(rows[index])[:30] or "empty"
        for column in results
        for index in np.flatnonzero(~np.isfinite(column.numbers[rows])).tolist()
    }
    for column in states:
        is_flag = plain(column.name).endswith(("success", "converged", "ok"))
        for index, text in enumerate(map(column.text, rows.tolist())):
            if _says_failed(text) or (is_flag and text.lower() in ("false", "no", "0")):
                failures[index] = f"{column.name} {text[:30]}"
    return failures


def _says_failed(status: str) -> bool:
    if len(status) <= 3 or status.lower() in ("none", "null"):
        return False
    return bool(NO_VALUE.fullmatch(_DENIED.sub("fine", status)) or _UNFINISHED.fullmatch(status))
