import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from elahpc.store.integrity.repairs import Repair
    from elahpc.store.reading import StoredStudy

_NAMED_FILES = 10


def command(
    store: Annotated[Path, typer.Argument(metavar="STORE", show_default=False)],
    failures: Annotated[
        bool, typer.Option("--failures", help="List the failed calls of your own functions, as JSON lines.")
    ] = False,
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Read everything and name each damaged file; exit with 1 if any is."),
    ] = False,
) -> None:
    """Show how far a store is. It works during a run."""
    from elahpc.store.completion import status
    from elahpc.store.folder import read_attributes, store_path
    from elahpc.store.locking import is_busy
    from elahpc.store.reading import open_store

    path = store_path(store)
    if not read_attributes(path)["layout"]["dim"] and is_busy(path):
        return print(f"{store}: 0% of values computed, a run is under way and waits for its first worker")
    stored = open_store(store)
    if failures:
        for failure in [*status.failures(stored).to_dict("records"), *status.further_failures(stored)]:
            print(json.dumps(failure))
        return
    cells, study = status.cell_progress(stored), stored.study
    total, damage = cells.sum(), status.damage(stored, quick=not verify)
    if is_busy(path):
        state = "a run is under way"
    elif damage:
        state = "damaged; the same `elahpc run` repairs it"
    elif cells.empty:
        state = "nothing is asked of it"
    elif cells["complete"].all():
        state = "complete"
    else:
        state = "unfinished; the same `elahpc run` resumes it, and `elahpc withdraw` gives up the rest"
    print(f"{store}: {_percent(total['computed'] / max(1, total['values']))} of values computed, {state}")
    print(
        f"{len(study.problems.keys):,} problems, {len(stored.features)} features, "
        f"{study.recipe.scheme} replicates, design {study.recipe.design}, seed {study.recipe.seed}\n"
    )
    counts = dict.fromkeys(["replicates", "vectors"], "{:,}".format)
    table = cells[list(counts)].join(cells[["computed", "stored"]].div(cells["values"], axis=0))
    if len(table):
        print(table.reset_index().to_string(index=False, formatters=counts, float_format=_percent))
    drawn, designs = status.design_progress(stored)
    if drawn < designs:
        print(f"{drawn:,} of {designs:,} designs drawn; features wait for them")
    for label, (done, asked) in status.evaluation_progress(stored).items():
        print(f"{label!r}: {done:,} of {asked:,} evaluations saved")
    for message in status.losses(stored):
        print(f"warning: {message}", file=sys.stderr)
    _print_damage(stored, damage, verify)
    if damage and verify:
        raise typer.Exit(1)


def _print_damage(stored: "StoredStudy", damage: list["Repair"], verify: bool) -> None:
    from elahpc.store.completion.status import values_without_checksums
    from elahpc.store.integrity.damage import lost_calls

    for damaged in filter(None, (repair.damaged for repair in damage[: None if verify else _NAMED_FILES])):
        print(f"damaged: {damaged.file.relative_to(stored.path)} {damaged.fault}")
    if damage and not verify:
        print("`elahpc status --verify` reads everything, and lists all damage")
    for sentence in lost_calls(damage):
        print(sentence)
    if verify and not damage:
        print("verified: no file is missing or damaged")
    if verify and (unchecked := values_without_checksums(stored)):
        print(f"{unchecked:,} values are from format 1, which has no checksums: a flipped bit may not show")


def _percent(share: float) -> str:
    return f"{int(100 * share)}%"
