"""Finding columns by what a user calls them."""

import re
from collections.abc import Iterable, Sequence

from elahpc.errors import InputError
from elahpc.files.read.user_table import Column

_PREFIXES = ("params", "param", "config")  # which tuners put before a parameter's own name


def plain(name: str) -> str:
    """A name in lower case, with spaces between its words and without its unit in brackets."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"(?<=\S)\s*[\[(]\D*[\])]$", "", name))
    return " ".join(re.findall(r"[^\W_]+", words.casefold()))


def listing(columns: Iterable[Column]) -> str:
    names = [f"{column.name}{' (text)' * column.is_text}" for column in columns]
    return ", ".join(names if len(names) <= 40 else [*names[:30], "...", *names[-9:]])


def named_columns(columns: Sequence[Column], wanted: Iterable[str], option: str) -> list[Column]:
    """The columns for names in any letter case, numbers from 1, patterns with *, and lists with commas."""
    found: list[Column] = []
    for text in wanted:
        for name in [text] if matching(columns, text) else text.split(","):
            matches = matching(columns, name.strip())
            if not matches or (len(matches) > 1 and "*" not in name):
                trouble = "fits several columns" if matches else "is not a column"
                raise InputError(f"{option} {name!r} {trouble}; the columns are {listing(columns)}")
            found += matches
    return list(dict.fromkeys(found))


def matching(columns: Sequence[Column], name: str) -> list[Column]:
    pattern = re.compile(".*".join(map(re.escape, name.split("*"))), re.IGNORECASE)
    spellings = {plain(name), f"column {name}", *(f"{prefix} {plain(name)}" for prefix in _PREFIXES)}
    return (
        [column for column in columns if column.name == name]
        or [column for column in columns if pattern.fullmatch(column.name)]
        or [column for column in columns if plain(column.name) in spellings - {""}]
        or [column for index, column in enumerate(columns, start=1) if str(index) == name]
    )
