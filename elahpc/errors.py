"""The two errors that users meet, and the wording that their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """What was asked is wrong, and nothing was changed. The command line exits with status 2."""


class RunError(RuntimeError):
    """A run could not go on; what it had finished is kept. The command line exits with status 1."""


class Waiting(Exception):
    """A task cannot go on yet. The run says why, and tries it again for as long as it takes."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(str(name).lower(), names, n=1, cutoff=0.5 if len(names) <= 12 else 0)
    hint = f"did you mean {names[nearest[0]]!r}?" if nearest else f"choose from {', '.join(names.values())}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional package, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the package {module.split('.')[0]}, from elahpc's extra '{extra}': "
            f"run pip install '.[{extra}]' in the elahpc checkout"
        ) from error
