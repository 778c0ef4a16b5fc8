"""Bounds on the command line."""

import re

from elahpc.errors import InputError


def _pair(text: str, whole: str, option: str, form: str) -> tuple[float, float]:
    from elahpc.problems.bounds import check_bounds

    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"{option} {whole!r} is not of the form {form}") from None
    check_bounds((low, high), 1, [f"{option} {whole!r}"])
    return low, high


def _named_bounds(texts: list[str], option: str) -> dict[str, tuple[float, float]]:
    bounds = {}
    for text in texts:
        name, _, pair = (part.strip() for part in text.rpartition("="))
        if name in bounds:
            raise InputError(f"{option} names {name!r} twice")
        bounds[name] = _pair(pair if name else "", text, option, "NAME=LOW:HIGH, such as span=8:14")
    return bounds


def any_bounds(texts: list[str], option: str) -> dict[str, tuple[float, float]] | list[tuple[float, float]]:
    """Pairs by name, or one for all variables, or one for each in turn. Commas may part them."""
    texts = [part for text in texts for part in re.split(r"(?<=[\d.]),(?=[^,]*:)", text)]
    if any("=" in text for text in texts):
        return _named_bounds(texts, option)
    return [_pair(text, text, option, "LOW:HIGH or NAME=LOW:HIGH, such as -5:5") for text in texts]
