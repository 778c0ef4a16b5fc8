"""Which columns of a table of no known layout are the result, the variables, and bookkeeping."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from elahpc.errors import InputError
from elahpc.files.read.columns.dependence import (
    Dependence,
    Spread,
    dependent_columns,
    is_predicted,
    looks_drawn,
    needing,
    spread,
)
from elahpc.files.read.columns.failures import is_status
from elahpc.files.read.columns.names import listing, plain
from elahpc.files.read.user_table import Column
from elahpc.sampling.evenness import STRATIFIED, imbalance

_RESULT = re.compile(
    r"((raw|best|min|max|total|mean|final|val|validation|test|train) )?(y|f|f ?x|f ?val|obj|objectives?"
    r"|fitness|cost|loss|values?|target|response|output|outcome|result|score|error|rmse|mse|accuracy|yield)"
    r"( (function|fn|fun|func))?( val(ue)?)?( ?\d+)?|function value|(y|f|obj|objective|values) \w+"
)
_VARIABLE = re.compile(r"(x|var|variable|dim|input|params?|parameter) ?\d+|x|params? .+")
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
_ROW_NUMBER, _TIME = "a row number or id", "a time stamp or running time"


class Variables(NamedTuple):
    columns: list[Column]
    left_out: dict[Column, str]
    doubts: list[str]


def _finite(column: Column, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    return column.numbers[rows][np.isfinite(column.numbers[rows])]


def _is_called(kind: re.Pattern[str], column: Column) -> bool:
    return bool(kind.fullmatch(plain(column.name)))


def is_called_variable(column: Column) -> bool:
    return _is_called(_VARIABLE, column)


def is_row_label(column: Column) -> bool:
    return column.is_text or _bookkeeping(column, _finite(column)) == _ROW_NUMBER


def _in_no_order(values: np.ndarray) -> bool:
    return len(values) > 10 and bool(0.3 < np.mean(np.diff(values) > 0) < 0.7)


def _is_stratified(values: np.ndarray) -> bool:
    return len(np.unique(values)) > 1 and imbalance(values) < STRATIFIED


def _bookkeeping(column: Column, values: np.ndarray, designed: bool = False) -> str:
    """What the column is, if it cannot be a variable or a result."""
    if column.is_text:
        sample = next(iter(column.words().values()))
        if re.search(r"\d[-/.]\d+[-/.]\d|\d:\d\d", sample):
            return "a time stamp"
        if sample.lower() in ("yes", "no", "true", "false"):
            return "yes or no; --constraint or --categorical takes it in"
        return f"text, such as {sample[:30]!r}; --categorical makes it a variable, --by splits the rows by it"
    if not len(values):
        return "empty"
    if values.min() == values.max():
        return "constant"
    whole = bool(np.all(values == np.round(values)))
    counts_up = whole and bool(np.all(np.sort(values) == values.min() + np.arange(len(values))))
    is_counter = whole and column.named and _is_called(_COUNTER, column)
    if is_called_variable(column) or (designed and not (counts_up and is_counter)):
        return ""
    if whole and is_status(column):
        return "a record of the run"
    epochs = values / 1000.0 ** np.arange(4)[:, None]  # seconds, down to nanoseconds, since 1970
    recent = (epochs.min(axis=1) > 1e9) & (epochs.max(axis=1) < 2.2e9) & (np.ptp(epochs, axis=1) < 1e8)
    if _is_called(_CLOCK, column) and not (_in_no_order(values) and _is_stratified(values)):
        return _TIME
    if _is_called(_RESULT, column):
        return ""
    return _TIME if recent.any() else _ROW_NUMBER if counts_up or is_counter else ""


def obvious_result(
    columns: Sequence[Column], declared: Sequence[Column], designed: Collection[Column]
) -> Column:
    """The one column that is named as a result, or else the one that does not look like part of a design.

    The `declared` variables are not among `columns`, and the `designed` ones are no bookkeeping.
    """
    usable = [column for column in columns if not _bookkeeping(column, _finite(column), column in designed)]
    named = [column for column in columns if _is_called(_RESULT, column)]
    named = [column for column in named if column in usable] or named
    candidates = _by_name(named, usable) or _by_place(usable, bool(declared))
    doubt = ""
    if len(candidates) == 1:
        doubt = _doubt_about(candidates[0], usable, declared, named)
        if not doubt:
            return candidates[0]
    raise InputError(
        f"which column is the result? {doubt}Name it with --y, or give --y the file that holds it. "
        f"The columns are {listing(columns)}"
    )


def _by_name(named: list[Column], usable: list[Column]) -> list[Column]:
    exactly_y = [column for column in named if plain(column.name) == "y"]
    if len(named) < 2:
        return [] if exactly_y and _is_coordinate(named[0], usable) else named
    undrawn = [column for column in named if not looks_drawn(_finite(column))]
    if any(plain(column.name) in ("x", "z") for column in usable):
        return [column for column in named if column not in exactly_y]
    return exactly_y[:1] if exactly_y and exactly_y[0] in undrawn else undrawn or named


def _is_coordinate(y: Column, usable: list[Column]) -> bool:
    """Whether y is as in x, y, z, height: drawn by a design, and followed by a column that is not."""
    later = usable[usable.index(y) + 1 :] if y in usable else []
    if later and any(plain(column.name) == "x" for column in usable):
        return True
    drawn = bool(later) and _is_stratified(_finite(y))
    return drawn and not all(looks_drawn(_finite(column)) for column in later)


def _by_place(usable: list[Column], variables_known: bool) -> list[Column]:
    others = [column for column in usable if not is_called_variable(column)]
    if len(usable) < 2 - variables_known:
        return []
    if len(others) == 1:
        return others
    undrawn = [column for column in others if not looks_drawn(_finite(column))]
    if undrawn == usable[-1:] or (undrawn == usable[:1] and spread(usable[0].numbers) == Spread.UNEVEN):
        return undrawn
    headless = not any(column.named for column in usable)
    return usable[-1:] if headless and (usable[-1] in undrawn or not undrawn) else []


def _doubt_about(y: Column, usable: list[Column], declared: Sequence[Column], named: list[Column]) -> str:
    """Why y may be a variable after all, or another column the result."""
    others = [column for column in usable if column is not y]
    rivals = [column for column in others if not is_called_variable(column)]
    if not rivals and (y in named or not declared):
        return ""
    every, is_y = [*declared, *others], plain(y.name) == "y"
    spreads = {column: spread(column.numbers) for column in [y, *every]}
    # A column that is less even than y may be the true result, so it cannot vouch for y.
    least = Spread.LOG_UNIFORM if spreads[y] == Spread.UNIFORM else spreads[y]
    design = [column for column in every if spreads[column] >= least or column not in rivals]
    if not is_predicted(y.numbers, _numbers(design)):
        if y not in named and spreads[y] >= min(spreads[column] for column in every):
            return f"{y.name} is spread like the other columns, and they do not predict it. "
        uneven = [column for column in rivals if column not in design]
        # Balanced classes that end a table of measurements are a result, though spread like a factor.
        is_class = usable[-1] is y and len(uneven) > len(design)
        if uneven and not is_class and spreads[y] >= (Spread.STRATIFIED if is_y else Spread.UNIFORM):
            for at in needing(y.numbers, _numbers(design), _numbers(uneven)):
                return f"{y.name} is spread like a variable, and helps to predict {uneven[at].name}. "
    if y in named:
        rivals = [] if is_y else [column for column in rivals if column in named]
    found = dependent_columns(_numbers(every), y.numbers, [column not in rivals for column in every])
    results = [every[at].name for at, kind in found.items() if kind == Dependence.ON_DESIGN]
    return f"Each of {', '.join([*results, y.name])} behaves like one. " if results else ""


def _numbers(columns: Sequence[Column], rows: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
    return [column.numbers[rows] for column in columns]


def obvious_variables(
    columns: Sequence[Column],
    rows: np.ndarray,
    y: Column,
    declared: Collection[Column],
    designed: Collection[Column],
) -> Variables:
    """Every column that may be a variable, and a word on each one that is left out or looks odd."""
    found = Variables([], {}, [])
    for column in columns:
        values, reason, doubt = _finite(column, rows), "", ""
        if column not in declared:
            reason = _bookkeeping(column, values, column in designed)
            if not (reason or column.doubt or column in designed or is_called_variable(column)):
                reason, doubt = _suspicion(column, values, len(columns) == 1)
        if reason:
            found.left_out[column] = reason
            found.doubts.extend(_left_out_though(column, values, reason, len(rows)))
        else:
            found.columns.append(column)
            found.doubts.extend([_kept_though([column], doubt)] if doubt else [])
    found.doubts.extend(_like_results(found.columns, rows, y, declared))
    return found


def _like_results(
    columns: list[Column], rows: np.ndarray, y: Column, declared: Collection[Column]
) -> Iterator[str]:
    kept = [column for column in columns if not column.is_text]
    known = [column in declared or is_called_variable(column) for column in kept]
    dependent = dependent_columns(_numbers(kept, rows), y.numbers[rows], known)
    for follows_y, doubt in ((False, "other columns predict"), (True, f"{y.name} moves with")):
        if group := [kept[at] for at, kind in dependent.items() if (kind == Dependence.ON_Y) == follows_y]:
            ending = "them, as with results" if len(group) > 1 else "it, as with a result"
            yield _kept_though(group, f"{doubt} {ending}")


def _left_out_though(column: Column, values: np.ndarray, reason: str, rows: int) -> Iterator[str]:
    if column.is_text and 5 * len(values) > rows:
        yield f"{column.name} is left out as text, though it holds {len(values):,} numbers."
    by_name = not column.named or _is_called(_COUNTER, column) or _is_called(_CLOCK, column)
    if reason in (_TIME, _ROW_NUMBER) and not by_name and _in_no_order(values) and looks_drawn(values):
        yield f"{column.name} is left out as {reason}, though it is spread like a variable; --x takes it in"


def doubtful_constraints(limited: Sequence[Column], x: Sequence[Column], rows: np.ndarray) -> Iterator[str]:
    """A constraint may limit a variable, which would then go missing from `x`."""
    for column in limited:
        values = column.numbers[rows]
        is_even = len(np.unique(_finite(column, rows))) > 2 and spread(values) >= Spread.UNIFORM
        if is_even and not is_predicted(values, _numbers(x, rows)):
            yield (
                f"{column.name} is left out as a constraint, though it behaves like a variable; "
                "--x names the variables"
            )


def _kept_though(columns: list[Column], doubt: str) -> str:
    taken = "are taken as variables" if len(columns) > 1 else "is taken as a variable"
    return f"{', '.join(column.name for column in columns)} {taken}, though {doubt}; --x names the variables"


def _suspicion(column: Column, values: np.ndarray, alone: bool) -> tuple[str, str]:
    """A reason to leave the column out, or else a doubt about keeping it."""
    steps, is_time = np.diff(values), _is_called(_PERHAPS_CLOCK, column)
    if len(values) >= 10 and (np.all(steps > 0) or np.all(steps < 0)) and not alone:
        if is_time or np.all(values == np.round(values)):
            return "a counter or a clock", ""
        if not _is_called(_RESULT, column):
            return "", "it moves one way from row to row, like a clock"
    if not (is_time or _is_called(_RESULT, column)):
        return "", ""
    kind = "a running time" if is_time else "another result"
    if not looks_drawn(values):
        return kind, ""
    is_variable = spread(values) == Spread.STRATIFIED or plain(column.name) == "y"
    return "", "" if is_variable else f"its name suggests {kind}"
