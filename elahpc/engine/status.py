"""How far a store is, and what went wrong on the way."""

from dataclasses import replace

import locket
import pandas as pd

from elahpc.engine import evaluations, ledger
from elahpc.engine.disk import locked
from elahpc.engine.reading import StoredStudy
from elahpc.engine.samples import Draw, design_marker
from elahpc.engine.work import dear_draws, kept_designs
from elahpc.study.blocks import Block


def is_busy(stored: StoredStudy) -> bool:
    try:
        with locked(stored.store.progress / "lock", timeout=0):
            return False
    except locket.LockError:
        return True
    except OSError:  # read-only
        return False


def cell_progress(stored: StoredStudy) -> pd.DataFrame:
    """By dim and n: the replicates, vectors and values asked for, those computed, and those readers see."""
    parts = list(ledger.parts(stored.store).values())  # first, since a part goes only after its marker comes
    packed = [block for marker in ledger.all_markers(stored.store) for block in marker.blocks]
    requests, lines = ledger.requests(stored.store), []
    for k, request in enumerate(requests):
        whole = [replace(block, features=("",)) for block in requests[: k + 1]]
        asked = request.without(requests[:k])
        lines.append(
            {
                "dim": request.dim,
                "n": request.n,
                "replicates": request.stop,
                "vectors": sum(block.values for block in whole[k].without(whole[:k])),
                "values": _left(asked, []),
                "computed": _left(asked, []) - _left(asked, packed + parts),
                "stored": _left(asked, []) - _left(asked, packed),
            }
        )
    totals = {"replicates": "max"} | dict.fromkeys(["vectors", "values", "computed", "stored"], "sum")
    return pd.DataFrame(lines, columns=["dim", "n", *totals]).groupby(["dim", "n"]).agg(totals)


def _left(asked: list[Block], done: list[Block]) -> int:
    return sum(
        piece.values
        for block in asked
        for piece in block.without(other for other in done if (other.dim, other.n) == (block.dim, block.n))
    )


def design_progress(stored: StoredStudy) -> tuple[int, int]:
    """Of the designs that the store keeps, how many are drawn and how many asked for. They come first."""
    draws = kept_designs(stored.recipe, ledger.requests(stored.store))
    return sum(design_marker(stored.store, draw).exists() for draw in draws), len(draws)


def _draws(stored: StoredStudy) -> dict[str, list[Draw]]:
    found = dear_draws(stored.recipe, ledger.requests(stored.store))
    return {label: sorted(set(draws)) for label, draws in found.items()}


def evaluation_progress(stored: StoredStudy) -> dict[str, tuple[int, int]]:
    """For each dear function, the calls made and the calls asked for."""
    return {
        label: (
            sum(
                len(evaluations.journalled(stored.store, label, draw))
                if evaluations.lost_rows(stored.store, label, draw) is None
                else draw.dim * draw.n
                for draw in draws
            ),
            sum(draw.dim * draw.n for draw in draws),
        )
        for label, draws in _draws(stored).items()
    }


def failures(stored: StoredStudy) -> pd.DataFrame:
    """Each failed call in a finished sample of a dear function, with its point and message."""
    lines = [
        {"function": label, "dim": draw.dim, "n": draw.n, "draw": draw.number, **lost}
        for label, draws in _draws(stored).items()
        for draw in draws
        for lost in evaluations.lost_rows(stored.store, label, draw) or ()
    ]
    return pd.DataFrame(lines, columns=["function", "dim", "n", "draw", "row", "x", "message"])


def losses(stored: StoredStudy) -> list[str]:
    """One sentence for each of a user's functions and features that failed somewhere."""
    calls = evaluation_progress(stored)
    sentences = [
        f"{label!r} lost {len(lost):,} of {calls[str(label)][0]:,} evaluations, such as: "
        f"{lost['message'].iloc[0]}. "
        "Its features use the other rows; `elahpc status --failures` lists the points"
        for label, lost in failures(stored).groupby("function")
    ]
    messages = {name: text for marker in stored.markers for name, text in marker.messages.items()}
    return sentences + [
        f"the feature {name!r} is NaN where it raised {text}" for name, text in messages.items()
    ]
