import textwrap
from enum import StrEnum
from typing import Annotated

import typer


class Kind(StrEnum):
    features = "features"
    problems = "problems"
    studies = "studies"


def command(kind: Annotated[Kind, typer.Argument(show_default=False)]) -> None:
    """List the built-in features, problems or studies."""
    {Kind.features: _features, Kind.problems: _problems, Kind.studies: _studies}[kind]()


def _features() -> None:
    from elahpc.features.catalogue import ALL, FAMILIES, SETS

    print("sets: " + ", ".join(f"{name} ({len(names)})" for name, names in SETS.items()) + f", {ALL}")
    for family in FAMILIES.values():
        print(f"\n{family.name}" + " (calls the function)" * ("function" in family.needs))
        if family.verdict:
            print(textwrap.fill(family.verdict, 108, initial_indent="  note: ", subsequent_indent="  "))
        width = max(len(feature.name) for feature in family.features())
        for feature in family.features():
            print(f"  {feature.name:{width}}  {feature.definition}")
        for key, option in family.options().items():
            print(f"  option {key} = {option.default!r}: {option.description}")


def _problems() -> None:
    from elahpc.problems.catalogue import SUITES, members
    from elahpc.problems.definition import Suite

    for name, suite in SUITES.items():
        labels = (
            [f"{name}.{short}" for short in suite.benchmarks]
            if isinstance(suite, Suite)
            else dict(members(name))
        )
        print(f"{name}: {suite.description}")
        lines = textwrap.wrap(" ".join(labels), 108, break_on_hyphens=False)
        print(*(f"  {line}" for line in lines), sep="\n", end="\n\n")


def _studies() -> None:
    from elahpc.study.description import PRESETS

    for name, path in PRESETS.items():
        print(f"{name:16} {path.read_text(encoding='utf-8').splitlines()[0].removeprefix('# ')}")
    print(f"\nTo start a study of your own, copy one from {path.parent}")
