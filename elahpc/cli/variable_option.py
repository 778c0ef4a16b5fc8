"""Variables on the command line, as in --var 'momentum=0:1 if solver=sgd'."""

import math
import re
from contextlib import suppress
from typing import Any

from elahpc.errors import InputError

FORMS = "span=8:14, rate=1e-5:1:log, layers=1:8:int, solver=adam,sgd, size=s<m<l, 'beta=0:1 if solver=sgd'"

_MARKS = {"log": "log", "int": "integer", "integer": "integer"}


def _label(text: str) -> Any:
    """A number if it is written as Python writes it, so that 007 and 1e3 stay as they are."""
    for kind in (int, float):
        with suppress(ValueError):
            if str(number := kind(text)) == text and math.isfinite(number):
                return number
    return text


def _labels(text: str, mark: str) -> list[Any]:
    return [_label(part.strip()) for part in text.split(mark)]


def _domain(text: str) -> dict[str, Any]:
    """Raises ValueError for a text of no known form."""
    if ":" in text or not {",", "<"}.intersection(text):
        low, high, *marks = (part.strip() for part in text.split(":"))
        if not set(marks) <= set(_MARKS):
            raise ValueError(text)
        return {"low": float(low), "high": float(high)} | {_MARKS[mark]: True for mark in marks}
    if "," in text:
        return {"choices": _labels(text, ",")}
    return {"choices": _labels(text, "<"), "ordered": True}


def declared_variables(texts: list[str]) -> dict[str, dict[str, Any]]:
    from elahpc.problems.variables import Variable

    declared: dict[str, dict[str, Any]] = {}
    for text in texts:
        own, conditions = (*re.split(r"(?<=\S) if (?=[^=]+=)", text, maxsplit=1), "")[:2]
        own, conditions = (own, conditions) if "=" in own else (text, "")
        name, _, domain = (part.strip() for part in own.rpartition("="))
        if name in declared:
            raise InputError(f"--var names {name!r} twice")
        try:
            declared[name] = _domain(domain if name else "")
            if conditions:
                pairs = (condition.split("=") for condition in conditions.split(" and "))
                declared[name]["when"] = {parent.strip(): _labels(values, ",") for parent, values in pairs}
        except ValueError:
            raise InputError(
                f"--var {text!r} is not of the form NAME=LOW:HIGH, or another of these: {FORMS}"
            ) from None
        Variable.of(f"--var {text!r}", declared[name])
    return declared
