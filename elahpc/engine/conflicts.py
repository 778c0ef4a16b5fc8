"""Whether a study may go into a store that holds another."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elahpc.engine.coordinates import method_attributes
from elahpc.errors import InputError
from elahpc.study.description import Study


def custom_features(study: Study) -> dict[str, dict[str, str]]:
    """What a store notes of each of a user's own features."""
    return {
        name: {"reference": own.code.reference, "source_hash": own.fingerprint.source_hash}
        for own in study._selection.custom
        for name in own.outputs
    }


def _differences(study: Study, attributes: dict[str, Any]) -> Iterator[str]:
    for key, value in method_attributes(study).items():
        if value != attributes[key]:
            yield f"its {key} is {attributes[key]!r}, and the study's {value!r}"
    stored = Study(**attributes["study"])
    known = set(stored._members)
    if new := [key for key in study._members if key not in known]:
        more = f" and {len(new) - 1:,} more" if len(new) > 1 else ""
        yield f"its list of problems lacks {new[0][0]} (instance {new[0][1]}){more}"
    for label, entry in study._entries.items():
        old = stored._entries.get(label)
        if old is not None and entry.suite is None:
            if (old.factory is None) != (entry.factory is None):
                yield f"{label!r} has changed between a callable and a factory"
            for key in ("bounds", "maximize", "version"):
                if (had := getattr(old, key)) != (asked := getattr(entry, key)):
                    yield f"its {label!r} has {key} {had}, and the study's {asked}"


def refuse_conflicts(path: Path, study: Study, attributes: dict[str, Any]) -> None:
    if differences := list(_differences(study, attributes)):
        raise InputError(
            f"the study conflicts with the store {path}: {'; '.join(differences)}. "
            "Run it into a new store; reports can join several"
        )
    for name, note in custom_features(study).items():
        old = attributes["custom_features"].get(name, note)
        if old["source_hash"] != note["source_hash"]:
            raise InputError(
                f"the feature {name!r} in {path} was computed by other source code. To add the new version "
                f"beside it, rename the function or write '{name.split('.')[0]}_v2={note['reference']}'"
            )
