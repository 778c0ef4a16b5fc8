"""Numbers as spreadsheets, scripts and people write them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

Field = str | float
"""A spreadsheet's own numbers stay floats. Text is stripped, and an empty field is ""."""

MARKS = (".", ",")

FAILURE = r"(fail|err(or|:)|crash|abort|time[d ]*_?out|invalid|infeasible|diverge|cancel|pruned|killed)"
NO_VALUE = re.compile(
    r"#(?![\da-f]+$).*|[-+]?(nan\b.*|1\.#\w+|inf|infinity|∞)|<?n\.?/?\s?[ad]\.?>?|nat|null|none|nil|missing"
    rf"|[-–—?.*]+|.*{FAILURE}.*|err",
    re.IGNORECASE | re.DOTALL,
)
"""What stands where a number is missing or a run has failed."""

_WRAPPED = re.compile(r"""(?:(?:np|numpy)\.\w+\(|tensor\(|array\(|="|['\[ ])*(.*?)(?:['\] "]|\))*""")
_ACCOUNTING_MINUS = re.compile(r"\(([$€£¥]?[\d.,]*\d)\)|([\d.,]*\d)-")
_DIGIT_GROUPS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]\d)")
_WITH_UNIT = re.compile(
    r"([-+]?)([$€£¥]?)\s*([-+.,\d]*\d\.?(?:[eE][-+]?\d+)?)\s*([%$€£¥]|°\w?|(?<=\s)[^\W\d]\S{0,7}|)"
)
_GRAMMAR = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{group}]\d\d)*(?:[{group}]\d{{3}})+|\d+|(?=[{mark}]\d))"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in (MARKS, MARKS[::-1])
}
_GROUPED_BY_POINTS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


class Number(NamedTuple):
    """A field's value if the decimal mark is a point, and if it is a comma; None where it cannot be that."""

    point: float | None
    comma: float | None
    unit: str = ""


def read_number(field: Field) -> Number | None:
    if isinstance(field, float):
        return Number(field, field)
    if _PLAIN.fullmatch(field) and not _GROUPED_BY_POINTS.fullmatch(field):
        return Number(float(field), None if "." in field else float(field))
    return _read_decorated(field) if 0 < len(field) < 80 else None


@lru_cache(maxsize=4096)
def _read_decorated(field: str) -> Number | None:
    if negative := _ACCOUNTING_MINUS.fullmatch(field):
        field = f"-{negative[1] or negative[2]}"
    wrapped = _WRAPPED.fullmatch(field.replace("−", "-").replace("–", "-"))
    text = _FORTRAN_EXPONENT.sub("e", _DIGIT_GROUPS.sub("", wrapped[1] if wrapped else ""))
    if not (parts := _WITH_UNIT.fullmatch(text)):
        return None
    sign, currency, digits, unit = parts.groups()
    point, comma = (_value(sign + digits, mark, 100 if unit == "%" else 1) for mark in MARKS)
    return None if point is None and comma is None else Number(point, comma, currency + unit)


def _value(digits: str, mark: str, divisor: int) -> float | None:
    if not _GRAMMAR[mark].fullmatch(digits):
        return None
    return float(digits.replace("," if mark == "." else ".", "").replace(",", ".")) / divisor


def marks_shown(numbers: Sequence[Number | None]) -> Iterator[tuple[str, int]]:
    """Each decimal mark that some number can only be read with, and the position of the first such number."""
    for side, mark in enumerate(MARKS):
        indices = (index for index, number in enumerate(numbers) if number and number[1 - side] is None)
        if (index := next(indices, None)) is not None:
            yield mark, index
