import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from elahpc.cli.variable_option import FORMS, declared_variables
from elahpc.errors import InputError


def command(
    var: Annotated[
        list[str], typer.Option(metavar="NAME=LOW:HIGH", help=f"Once for each variable: {FORMS}.")
    ],
    rows: Annotated[int, typer.Option(metavar="N", help="The number of points, in all.")],
    design: Annotated[
        str | None, typer.Option(metavar="NAME", help="lhs (the default), improved_lhs, sobol or uniform.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="A study with this seed uses the same points.")] = 1,
    extend: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A Sobol design to continue. Its results are kept.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new CSV file; by default standard output.")
    ] = None,
) -> None:
    """Write points to evaluate elsewhere, as CSV with an empty column for y."""
    variables = declared_variables(var)
    if out is not None and out.exists():
        raise InputError(f"{out} exists and may hold results; name a new file")
    if out is not None and out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".npy", ".npz", ".tsv"):
        raise InputError(f"the design is written as CSV; name it {out.with_suffix('.csv')}")

    from elahpc.files import designs
    from elahpc.files.write.csv_text import write_csv

    table = designs.design(variables, rows, design=design, seed=seed, extend=extend)
    write_csv(table, out or sys.stdout)
    if out is not None:
        plain = all(declared.keys() == {"low", "high"} for declared in variables.values())
        again = "".join(f" --var {shlex.quote(text)}" for text in ([] if plain else var))
        print(f"Wrote {rows:,} rows. Fill in y, then run: elahpc features {out}{again}", file=sys.stderr)
