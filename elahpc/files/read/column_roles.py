"""Which columns of a table are results, which are variables, and which are bookkeeping."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from elahpc.errors import InputError
from elahpc.files.read.user_table import Column
from elahpc.sampling.evenness import STRATIFIED, imbalance, looks_logarithmic

_UNIFORM = 2.8  # the imbalance that uniform points pass in 1 variable of 250
_UNEVEN = 4.0

_RESULT = re.compile(
    r"((raw|best|min|max|total|mean|final|val|validation|test|train) )?(y|f|f ?x|f ?val|obj|objectives?"
    r"|fitness|cost|loss|values?|target|response|output|outcome|result|score|error|rmse|mse|accuracy|yield)"
    r"( (function|fn|fun|func))?( val(ue)?)?( ?\d+)?|function value|(y|f|obj|objective|values) \w+"
)
_VARIABLE = re.compile(r"(x|var|variable|dim|input|params?|parameter) ?\d+|x|params? .+")
_OPTUNA_VARIABLE = re.compile(r"params? .+")
_COUNTER = re.compile(
    r"(.* )?(id|idx|index|uuid|seed)|unnamed( \d+)?|i|"
    r"|((run|trial|row|case|sample|job|eval|evaluation|exp|experiment|point|design|test|sim|simulation)s? ?)"
    r"(id|no|nr|num|number)?|no|nr|num|number|iter|iteration|gen|generation|rep|replicate|repeat|instance"
    r"|(std|run) ?order|rank|worker|pid"
)
_CLOCK = re.compile(
    r"(.* )?(time ?stamp|date|datetime|elapsed|started|finished|created)( .*)?|ts|epoch time"
    r"|(run|wall|cpu|clock|eval|start|end|unix|exec|solve|fit) ?(time|clock)( .*)?"
)
_PERHAPS_CLOCK = re.compile(r"(time|duration|seconds)( (s|sec|ms|min|h))?")
_OPTUNA_RECORD = re.compile(r"(user|system) attrs? .*")
_STATUS = re.compile(r"((run|trial|job|exit|return) ?)?(state|status|success|converged|ok|code)")


class Variables(NamedTuple):
    columns: list[Column]
    remarks: list[str]
    doubts: list[str]


def plain(name: str) -> str:
    """A name in lower case, with spaces between its words and without its unit in brackets."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"(?<=\S)\s*[\[(]\D*[\])]$", "", name))
    return " ".join(re.findall(r"[^\W_]+", words.casefold()))


def is_status(column: Column) -> bool:
    return bool(_STATUS.fullmatch(plain(column.name)))


def listing(columns: Iterable[Column]) -> str:
    names = [f"{column.name}{' (text)' * column.is_text}" for column in columns]
    return ", ".join(names if len(names) <= 40 else [*names[:30], "...", *names[-9:]])


def named_columns(columns: Sequence[Column], wanted: Iterable[str], option: str) -> list[Column]:
    """The columns for names in any letter case, numbers from 1, patterns with *, and lists with commas."""
    found: list[Column] = []
    for text in wanted:
        for name in [text] if _matches(columns, text) else text.split(","):
            matches = _matches(columns, name.strip())
            if not matches or (len(matches) > 1 and "*" not in name):
                trouble = "fits several columns" if matches else "is not a column"
                raise InputError(f"{option} {name!r} {trouble}; the columns are {listing(columns)}")
            found += matches
    return list(dict.fromkeys(found))


def _matches(columns: Sequence[Column], name: str) -> list[Column]:
    pattern = re.compile(".*".join(map(re.escape, name.split("*"))), re.IGNORECASE)
    spellings = {plain(name), f"params {plain(name)}", f"column {name}"}
    return (
        [column for column in columns if column.name == name]
        or [column for column in columns if pattern.fullmatch(column.name)]
        or [column for column in columns if plain(column.name) in spellings - {""}]
        or [column for index, column in enumerate(columns, start=1) if str(index) == name]
    )


def _finite(column: Column, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    return column.numbers[rows][np.isfinite(column.numbers[rows])]


def _looks_drawn(values: np.ndarray, limit: float = _UNIFORM) -> bool:
    """Whether values lie evenly over their range, or on a few levels, as a design's do and results do not."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 2:
        return False
    if limit == _UNIFORM and 3 * len(levels) <= len(values) and counts.max() < 3 * np.median(counts):
        return True
    return imbalance(values) < limit


def _bookkeeping(column: Column, values: np.ndarray) -> str:
    """What the column is, if it cannot be a variable or a result."""
    name, steps = plain(column.name), np.diff(np.sort(values))
    whole = bool(np.all(values == np.round(values)))
    if column.is_text:
        sample = next(iter(column.words().values()))
        if re.search(r"\d[-/.]\d+[-/.]\d|\d:\d\d", sample):
            return "a time stamp"
        if is_status(column) or _COUNTER.fullmatch(name):
            return "text"
        return f"text, such as {sample[:30]!r}; features need numbers, but --by can split the rows by it"
    if not len(values):
        return "empty"
    if not steps.any():
        return "constant"
    if _VARIABLE.fullmatch(name):
        return ""
    if _OPTUNA_RECORD.fullmatch(name) or (whole and is_status(column)):
        return "a record of the run"
    epochs = values / 1000.0 ** np.arange(4)[:, None]  # seconds, down to nanoseconds, since 1970
    recent = (epochs.min(axis=1) > 1e9) & (epochs.max(axis=1) < 2.2e9) & (np.ptp(epochs, axis=1) < 1e8)
    in_no_order = len(values) > 10 and 0.3 < np.mean(np.diff(values) > 0) < 0.7
    designed = in_no_order and _looks_drawn(values, STRATIFIED)
    if (_CLOCK.fullmatch(name) and not designed) or (recent.any() and not _RESULT.fullmatch(name)):
        return "a time stamp or running time"
    counts_up = np.all(steps == 1) and not _RESULT.fullmatch(name)
    if whole and (counts_up or (column.named and _COUNTER.fullmatch(name))):
        return "a row number or id"
    return ""


def obvious_result(columns: Sequence[Column]) -> Column:
    """The one column that is named as a result, or else the one that does not look like part of a design."""
    usable = [column for column in columns if not _bookkeeping(column, _finite(column))]
    named = [column for column in columns if _RESULT.fullmatch(plain(column.name))]
    if len(named) > 1:
        named = [column for column in named if column in usable] or named
    if len(named) > 1:
        coordinates = any(plain(column.name) in ("x", "z") for column in usable)
        exactly_y = [column for column in named if plain(column.name) == "y"]
        undrawn = [column for column in named if not _looks_drawn(_finite(column))]
        if exactly_y and not coordinates and exactly_y[0] in undrawn:
            return exactly_y[0]
        named = [column for column in named if column not in exactly_y] if coordinates else undrawn or named
    elif named and plain(named[0].name) == "y" and _is_coordinate(named[0], usable):
        named = []
    if len(named) == 1:
        return named[0]
    others = [column for column in usable if not _VARIABLE.fullmatch(plain(column.name))]
    undrawn = [column for column in others if not _looks_drawn(_finite(column))]
    if not named and len(usable) > 1:
        if len(others) == 1:
            return others[0]
        if len(undrawn) == 1 and undrawn[0] in (usable[0], usable[-1]):
            return undrawn[0]
        if not any(column.named for column in usable) and (usable[-1] in undrawn or not undrawn):
            return usable[-1]
    raise InputError(f"which column is the result? Name it with --y. The columns are {listing(columns)}")


def _is_coordinate(y: Column, usable: list[Column]) -> bool:
    """Whether y is as in x, y, z, height: drawn by a design, and followed by a column that is not."""
    later = usable[usable.index(y) + 1 :] if y in usable else []
    if later and any(plain(column.name) == "x" for column in usable):
        return True
    drawn = bool(later) and _looks_drawn(_finite(y), STRATIFIED)
    return drawn and not all(_looks_drawn(_finite(column)) for column in later)


def obvious_variables(columns: Sequence[Column], rows: np.ndarray) -> Variables:
    """Every column that may be a variable, and a word on each one that is left out or looks odd."""
    found, reasons = Variables([], [], []), dict[str, list[str]]()
    optuna = any(_OPTUNA_VARIABLE.fullmatch(plain(column.name)) for column in columns) and any(
        plain(column.name) == "state" for column in columns
    )
    for column in columns:
        values, name = _finite(column, rows), plain(column.name)
        reason, doubt = _bookkeeping(column, values), ""
        if not reason and not _VARIABLE.fullmatch(name) and not column.doubt:
            reason, doubt = ("not a parameter", "") if optuna else _suspicion(name, values, len(columns) == 1)
        if reason:
            reasons.setdefault(reason, []).append(column.name)
        else:
            found.columns.append(column)
        if column.is_text and 5 * len(values) > len(rows):
            found.doubts.append(
                f"{column.name} is left out as text, though it holds {len(values):,} numbers."
            )
        if doubt:
            found.doubts.append(
                f"{column.name} is taken as a variable, though {doubt}; --x names the variables"
            )
    found.doubts.extend(_unlike_the_design(found.columns, rows))
    if reasons:
        parts = [f"{', '.join(names)} ({reason})" for reason, names in reasons.items()]
        found.remarks.append(f"Left out: {'; '.join(parts)}. --x names the variables.")
    return found


def _unlike_the_design(columns: list[Column], rows: np.ndarray) -> list[str]:
    """Among columns that a design drew, one with uneven values may be a result under an unusual name."""
    values = {column.name: _finite(column, rows) for column in columns}
    drawn = [name for name, own in values.items() if _looks_drawn(own)]
    return [
        f"{name} is taken as a variable, though it lies unevenly, like a result; --x names the variables"
        for name, own in values.items()
        if 2 * len(drawn) >= len(columns) and name not in drawn and not _VARIABLE.fullmatch(plain(name))
        if len(own)
        and imbalance(own) > _UNEVEN
        and not (looks_logarithmic(own) and _looks_drawn(np.log(own)))
    ]


def _suspicion(name: str, values: np.ndarray, alone: bool) -> tuple[str, str]:
    """A reason to leave the column out, or else a doubt about keeping it."""
    steps = np.diff(values)
    whole_and_distinct = np.all(values == np.round(values)) and len(np.unique(values)) == len(values)
    rising = len(values) >= 10 and (np.all(steps > 0) or np.all(steps < 0)) and not alone
    if rising and (whole_and_distinct or _PERHAPS_CLOCK.fullmatch(name)):
        return "a counter or a clock", ""
    if _RESULT.fullmatch(name) or _PERHAPS_CLOCK.fullmatch(name):
        kind = "another result" if _RESULT.fullmatch(name) else "a running time"
        if not _looks_drawn(values):
            return kind, ""
        return "", "" if _looks_drawn(values, STRATIFIED) or name == "y" else f"its name suggests {kind}"
    if _CLOCK.fullmatch(name):
        return "", "its name suggests a time stamp"
    if rising:
        return "", "it moves one way from row to row, like a clock"
    if whole_and_distinct:
        return "", "each row has another whole number, like an id"
    return "", ""
