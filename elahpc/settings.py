"""Validated settings, from TOML or Python, with errors that give the key, the cause and the nearest name."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from elahpc.errors import InputError, unknown
from elahpc.limits import MAX_PROBLEMS


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _whole(value: Any) -> int:
    value = _plain(value)
    if isinstance(value, bool) or not isinstance(value, (int, float)) or value % 1:
        raise InputError(f"needs a whole number, not {value!r}")
    return int(value)


def listed(value: Any) -> Any:
    """Lets one item stand for a list of one, and any iterable for a list."""
    if isinstance(value, (str, Mapping, BaseModel)) or not isinstance(value, Iterable):
        return [_plain(value)]
    items = [_plain(item) for item in (value.tolist() if isinstance(value, np.ndarray) else value)]
    if not items:
        raise InputError("must not be empty")
    return items


def ranged(value: Any) -> list[Any]:
    """`listed`, in which the text "3-5" stands for 3, 4, 5, and "3" for 3."""
    found: list[Any] = []
    for item in listed(value):
        if not (match := isinstance(item, str) and re.fullmatch(r"(\d+)(?:-(\d+))?", item)):
            found.append(item)
        elif 0 <= int(match[2] or match[1]) - int(match[1]) < MAX_PROBLEMS - len(found):
            found += range(int(match[1]), int(match[2] or match[1]) + 1)
        else:
            raise InputError(f"the range {item} must rise, and a list may have {MAX_PROBLEMS:,} items")
    return found


def absolute_path(path: Any) -> str:
    return os.path.abspath(os.path.expanduser(str(path)))


def one_of(kind: str, valid: Iterable[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in valid:
            raise unknown(kind, name, valid)
        return name

    return AfterValidator(check)


def within(low: int, high: int) -> AfterValidator:
    def check(number: int) -> int:
        if number < low:
            raise InputError(f"must be at least {low}, not {number}")
        if number > high:
            raise InputError(f"{number:,} is over the limit of {high:,}")
        return number

    return AfterValidator(check)


Whole = Annotated[int, BeforeValidator(_whole)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**{key: _plain(value) for key, value in keys.items()})
        except ValidationError as errors:
            error = errors.errors()[0]
            key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
            cause = str(
                error.get("ctx", {}).get("error") or f"{error['msg'].lower()}, not {error['input']!r:.60}"
            )
            cause = "is missing" if error["type"] == "missing" else cause
            raise InputError(f"{key[1:]}: {cause}" if key else cause) from None

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy with other keys, validated, which Pydantic's own is not."""
        keys = {key: getattr(self, key) for key in type(self).model_fields} | dict(update or {})
        return type(self)(**{key: value for key, value in keys.items() if value is not None})

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, keys: Any) -> Any:
        for key in keys if isinstance(keys, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return keys


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
