from pathlib import Path
from typing import Annotated

import typer

from elahpc.cli import study_options as options


def command(
    store: Annotated[Path, typer.Argument(metavar="STORE", show_default=False)],
    dims: options.Dims = None,
    n: options.Sizes = None,
) -> None:
    """Give up a store's unfinished work, or that at some dims and sizes. Nothing computed is deleted."""
    from elahpc.store.completion.withdrawal import withdraw

    given_up = withdraw(store, options.items(dims), options.items(n))
    for dim, size in sorted({(block.dim, block.n) for block in given_up}):
        values = sum(block.values for block in given_up if (block.dim, block.n) == (dim, size))
        print(f"withdrawn: {values:,} values at dim {dim}, n {size}")
    if not given_up:
        print("nothing to withdraw: all of that is finished")
