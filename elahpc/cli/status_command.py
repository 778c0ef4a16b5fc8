import json
import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    store: Annotated[Path, typer.Argument(metavar="STORE", show_default=False)],
    failures: Annotated[
        bool, typer.Option("--failures", help="List the failed calls of your own functions, as JSON lines.")
    ] = False,
) -> None:
    """Show how far a store is. It works during a run."""
    from elahpc.engine import status
    from elahpc.engine.reading import open_store

    stored = open_store(store)
    if failures:
        for line in status.failures(stored).to_dict("records"):
            print(json.dumps(line))
        return
    cells, study = status.cell_progress(stored), stored.study
    total = cells.sum()
    if status.is_busy(stored):
        state = "a run is under way"
    elif len(cells) and total["stored"] == total["values"]:
        state = "complete"
    else:
        state = "unfinished; the same `elahpc run` resumes it"
    print(f"{store}: {_percent(total['computed'] / max(1, total['values']))} of values computed, {state}")
    print(
        f"{len(study._members):,} problems, {len(stored.features)} features, "
        f"{study.replicates.scheme} replicates, design {study.design}, seed {study.seed}\n"
    )
    counts = dict.fromkeys(["replicates", "vectors"], "{:,}".format)
    table = cells[list(counts)].join(cells[["computed", "stored"]].div(cells["values"], axis=0))
    print(table.reset_index().to_string(index=False, formatters=counts, float_format=_percent))
    drawn, designs = status.design_progress(stored)
    if drawn < designs:
        print(f"{drawn:,} of {designs:,} designs drawn; features wait for them")
    for label, (done, asked) in status.evaluation_progress(stored).items():
        print(f"{label!r}: {done:,} of {asked:,} evaluations saved")
    for message in status.losses(stored):
        print(f"warning: {message}", file=sys.stderr)


def _percent(share: float) -> str:
    return f"{int(100 * share)}%"
