"""The arguments that `plan` and `run` share."""

from typing import TYPE_CHECKING, Annotated

import typer

from elahpc.errors import InputError

if TYPE_CHECKING:
    from elahpc.study.description import Study

StudyName = Annotated[
    str, typer.Argument(metavar="STUDY", help="A preset or a TOML file.", show_default=False)
]
Dims = Annotated[str | None, typer.Option(metavar="LIST", help="Numbers of variables, such as 2,5.")]
Sizes = Annotated[
    str | None, typer.Option("--n", metavar="LIST", help="Points per dimension, such as 100,1000.")
]
Replicates = Annotated[int | None, typer.Option(metavar="N", help="Replicates of each sample.")]
Functions = Annotated[
    str | None, typer.Option(metavar="LIST", help="Some of its functions: 1-5,bbob.f08 or a suite.")
]
Instances = Annotated[str | None, typer.Option(metavar="LIST", help="Some of its instances, such as 1-5.")]
Features = Annotated[
    str | None, typer.Option(metavar="LIST", help="Sets, families, names or module:function.")
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Local worker processes; by default one a core.")
]


def items(text: str | None) -> list[int | str] | None:
    """A list with commas, in which 3-5 stands for 3,4,5."""
    from elahpc.settings import ranged

    if text is None:
        return None
    if not (found := [item.strip() for item in text.split(",") if item.strip()]):
        raise InputError(f"{text!r} is not a list such as 2,5")
    return ranged(found)


def load_study(name: str, replicates: int | None, **lists: str | None) -> "Study":
    from elahpc.study.description import Study

    return Study.load(name).select(replicates=replicates, **{key: items(text) for key, text in lists.items()})  # type: ignore[arg-type]
