"""The command line: arguments in, one library call, text out.

The module `NAME_command` holds the function `command` behind `elahpc NAME`. It imports heavy libraries inside
that function, so that every command starts quickly.
"""

import io
import pkgutil
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from elahpc import __version__
from elahpc.errors import InputError, RunError


def _print_version(asked: bool) -> None:
    if asked:
        print(f"elahpc {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Exploratory landscape analysis: the number, how far to trust it, and how many points it needs."""


def _application() -> typer.Typer:
    application = typer.Typer(
        callback=_options, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for module in pkgutil.iter_modules(__path__):
        if module.name.endswith("_command"):
            command = import_module(f"{__name__}.{module.name}").command
            application.command(module.name.removesuffix("_command"))(command)
    return application


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _fail(error: object, status: int) -> NoReturn:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(status)


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write a file or a pipe in its code page
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    warnings.showwarning = _show_warning
    try:
        _application()(arguments, prog_name="elahpc")
    except InputError as error:
        _fail(error, 2)
    except (RunError, OSError) as error:
        _fail(error, 1)
