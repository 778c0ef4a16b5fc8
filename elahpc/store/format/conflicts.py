"""Whether a study may go into a store that holds another."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elahpc.errors import InputError
from elahpc.features.requests import RESERVED_NAMES
from elahpc.store.format.attributes import method_attributes, method_of
from elahpc.store.format.origins import (
    differing_features,
    differing_problems,
    feature_origins,
    options_of,
    revisions,
)
from elahpc.study.resolved import ResolvedStudy


def _differences(study: ResolvedStudy, attributes: dict[str, Any]) -> Iterator[str]:
    for key, value in method_attributes(study).items():
        if value != (stored := method_of(attributes, key)):
            yield f"its {key} is {stored!r}, and the study's {value!r}"
    for label, key, had, asked in differing_problems(attributes, {"study": study.keys}):
        yield f"its {label!r} has {key} {had}, and the study's {asked}"


def _refuse_shared_folders(path: Path, features: list[str]) -> None:
    """Each feature has a folder, and on Windows and macOS two names that differ only in case are one."""
    first = {name: name for name in RESERVED_NAMES}
    for name in features:
        if (other := first.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"{name!r} and {other!r} would share a folder in {path}, whose file system ignores case. "
                "Rename your feature, or write 'name=module:function'"
            )


def refuse_conflicts(path: Path, study: ResolvedStudy, attributes: dict[str, Any]) -> None:
    if differences := list(_differences(study, attributes)):
        raise InputError(
            f"the study conflicts with the store {path}: {'; '.join(differences)}. "
            "Run it into a new store; reports can join several"
        )
    if (path / "ZARR.JSON").exists():
        _refuse_shared_folders(path, [*attributes["layout"]["features"], *study.recipe.selection.names])
    origins = feature_origins(study.recipe.selection)
    for name in differing_features(attributes, origins):
        if note := origins["custom_features"].get(name):
            raise InputError(
                f"the feature {name!r} in {path} was computed by other source code or with other settings. "
                "To add the new version beside it, rename the function or write "
                f"'{study.recipe.selection.family_of[name].name}_v2={note['reference']}'"
            )
        had, asked = options_of(attributes, name), options_of(origins, name)
        if had != asked:
            raise InputError(
                f"the feature {name!r} in {path} was computed with {had or 'the default options'}, and the "
                f"study asks for {asked or 'the default options'}. To add it beside the stored one, give its "
                "family a suffix, such as suffix = '_2'"
            )
        raise InputError(
            f"the feature {name!r} in {path} is of revision {revisions(attributes).get(name)}, and this "
            f"elahpc computes revision {origins['revisions'][name]}, with other values. Leave the feature "
            "out, or run the study into a new store"
        )


def warn_of_unchecked_settings(path: Path, study: ResolvedStudy, attributes: dict[str, Any]) -> None:
    """Format 1 did not hash lists and objects, so it cannot show that they are the same."""
    stored = attributes["custom_features"]
    if unchecked := [
        name
        for name, note in feature_origins(study.recipe.selection)["custom_features"].items()
        if "full_hash" not in stored.get(name, note) and note["full_hash"] != note["source_hash"]
    ]:
        warnings.warn(
            f"{path} has no record of the lists, dicts and objects that {', '.join(unchecked)} used; "
            "they are taken to be those of this run",
            stacklevel=1,
        )
