"""The options of every command that reads samples: how to read the file, and what to do to the rows first."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from elahpc.cli.bounds_option import any_bounds
from elahpc.cli.variable_option import FORMS, declared_variables
from elahpc.errors import InputError

if TYPE_CHECKING:
    from elahpc.files.read.samples import Reading
    from elahpc.profiling.preparation import Treatment

Files = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="Tables, arrays or optimisers' logs; a folder; or -.")
]
Format = Annotated[str, typer.Option(metavar="table|csv|json", help="Of standard output.")]
Report = Annotated[Path | None, typer.Option(metavar="DIR", help="Also write a page with pictures.")]
Columns = list[str] | None

ONE_REPORT = "--report draws one sample; name one file and one --y, without --by"


def _reading(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading the file")


def _kind(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="The kind of problem")


def done_first(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="What is done to the sample first")


@dataclass(frozen=True)
class SampleOptions:
    y: Annotated[Columns, _reading("--y", "COLUMNS", "The result. Several give a sample each.")] = None
    x: Annotated[Columns, _reading("--x", "COLUMNS", "The variables: names, numbers or x*.")] = None
    by: Annotated[Columns, _reading("--by", "COLUMNS", "One sample for each value of these.")] = None
    sheet: Annotated[str | None, _reading("--sheet", "NAME", "The Excel sheet.")] = None
    decimal: Annotated[str | None, _reading("--decimal", "MARK", "'.' or ',', if the file leaves doubt.")] = (
        None
    )
    log: Annotated[Columns, _kind("--log", "COLUMNS", "Variables on a log scale.")] = None
    integer: Annotated[Columns, _kind("--integer", "COLUMNS", "Variables that are whole numbers.")] = None
    categorical: Annotated[Columns, _kind("--categorical", "COLUMNS", "Variables that are labels.")] = None
    var: Annotated[Columns, _kind("--var", "NAME=...", f"A variable in full: {FORMS}.")] = None
    constraint: Annotated[
        Columns,
        _kind(
            "--constraint",
            "RULE",
            "As 'stress<=300', 'h==0' or 'ok==yes'. Columns alone, as 'g*', must be at most 0.",
        ),
    ] = None
    tolerance: Annotated[float, _kind("--tolerance", "GAP", "Within which an equality holds.")] = 1e-4
    objectives: Annotated[Columns, _kind("--objectives", "COLUMNS", "Several objectives of one problem.")] = (
        None
    )
    maximize: Annotated[bool, done_first("--maximize", None, "Higher y is better, in every objective.")] = (
        False
    )
    maximize_only: Annotated[
        Columns, done_first("--maximize-only", "NAMES", "The objectives in which higher is better.")
    ] = None
    bounds: Annotated[Columns, done_first("--bounds", "[NAME=]LOW:HIGH", "By default the range of X.")] = None
    penalty: Annotated[float | None, done_first("--penalty", "Y", "Leave out rows at this y or beyond.")] = (
        None
    )
    merge_repeats: Annotated[bool, done_first("--merge-repeats", None, "Average y at repeated points.")] = (
        False
    )
    thin: Annotated[bool, done_first("--thin", None, "Keep a spread-out subset of an optimiser's trace.")] = (
        False
    )

    def reading(self) -> "Reading":
        from elahpc.files.read.samples import Reading

        marks = (("log", self.log), ("integer", self.integer))
        declared = [(columns, {key: True}) for key, marked in marks for columns in marked or ()]
        return Reading(
            *(self.y or (), self.x or (), self.by or (), self.sheet, self.decimal),
            *(self.objectives or (), self.constraint or (), self.categorical or ()),
            [*declared, *declared_variables(self.var or []).items()],
            self.tolerance,
        )

    def treatment(self, scale_x: str, scale_y: str = "none") -> "Treatment":
        from elahpc.profiling.preparation import Treatment

        if self.maximize and self.maximize_only:
            raise InputError("--maximize holds for every objective; give it or --maximize-only")
        box = any_bounds(self.bounds, "--bounds") if self.bounds else None
        higher = comma_list(",".join(self.maximize_only or ())) or self.maximize
        return Treatment(higher, box, scale_x, scale_y, self.penalty, self.merge_repeats, self.thin)


def with_sample_options(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of `SampleOptions` in place of the command's parameter `options`."""
    shared, own = inspect.signature(SampleOptions).parameters, inspect.signature(command).parameters
    parameters = [one for name in own for one in (shared.values() if name == "options" else [own[name]])]

    @wraps(command)
    def spread(**arguments: Any) -> None:
        options = SampleOptions(**{name: arguments.pop(name) for name in shared})
        command(options=options, **arguments)

    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread


def comma_list(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def as_flag(option: str, value: object) -> str:
    return f"--{option.replace('_', '-')}" + ("" if value is True else f" {value}")
