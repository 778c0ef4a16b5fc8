"""What a study will take, known before anything runs."""

from dataclasses import dataclass, field
from operator import itemgetter

import pandas as pd

from elahpc.machine import check_worker_count, usable_cores, workers_that_fit
from elahpc.progress import duration
from elahpc.sampling.designs import DESIGNS
from elahpc.study.blocks import Block
from elahpc.study.chunking import Chunking
from elahpc.study.costs import PACK_SECONDS, Y_CHUNK_SECONDS, evaluation_seconds, forecast, further_outputs
from elahpc.study.further_calls import further_calls
from elahpc.study.inputs import inputs_of
from elahpc.study.recipe import Recipe
from elahpc.study.resolved import ResolvedStudy
from elahpc.study.speed import slowness
from elahpc.study.turns import take_turns

_MEMORY_MARGIN = 1.1  # fewer workers get somewhat larger blocks
_WORTH_TIMING = 10.0  # seconds of a study, under which timing the processor would take about as long


@dataclass(frozen=True, eq=False)
class Plan:
    """Memory and disk are in bytes. `cells` has the same figures for each dim and n."""

    vectors: int
    blocks: int
    core_hours: float
    memory_per_worker: int
    disk: int
    evaluations: int
    """Calls of users' own functions, whose time `core_hours` leaves out."""
    workers: int
    cells: pd.DataFrame = field(repr=False)
    further_evaluations: int = 0
    """Calls by the evaluating families, of any problem. Those of searches are a forecast."""

    def __str__(self) -> str:
        table = self.cells.drop(
            columns=["memory_per_worker", "disk", "evaluations", "further_evaluations"]
        ).reset_index()
        seconds = 3600 * self.core_hours
        lines = [
            table.to_string(
                index=False, formatters={"vectors": "{:,}".format}, float_format="{:,.3f}".format
            ),
            "",
            f"{self.vectors:,} feature vectors in {self.blocks:,} blocks",
            f"time:   {self.core_hours:,.3f} core-hours, or "
            f"{duration(seconds / min(self.workers, self.blocks))} "
            f"on {self.workers} worker{'s' * (self.workers > 1)}",
            f"memory: {self.memory_per_worker / 1e9:.2f} GB per worker",
            f"disk:   {self.disk / 1e9:,.3f} GB",
        ]
        if self.further_evaluations:
            lines.append(
                f"calls:  {self.further_evaluations:,} further evaluations; those of local searches depend "
                "on the function, and are a forecast"
            )
        if self.evaluations:
            lines.append(
                f"plus {self.evaluations:,} evaluations of your own functions, whose time is not included"
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return str(self)


def default_workers(study: ResolvedStudy) -> int:
    """As many as this machine has cores and memory for."""
    return workers_that_fit(_MEMORY_MARGIN * largest_block(study, usable_cores())[1])


def largest_block(study: ResolvedStudy, workers: int) -> tuple[Block, float]:
    """Of those that it is cut into, with the memory that it needs."""
    blocks = _blocks(study, workers)[1]
    return max(((block, forecast(study.recipe, block).memory) for block in blocks), key=itemgetter(1))


def _blocks(study: ResolvedStudy, workers: int) -> tuple[Chunking, list[Block]]:
    """A new store's chunking, and the blocks of a run into it."""
    chunking = Chunking.holding((key for cell in study.cells for key in cell.problems), study.replicates)
    pieces = [piece for cell in study.cells for _, piece in chunking.split(cell)]
    return chunking, [block for turn in take_turns(study.recipe, pieces, workers) for block in turn.blocks]


def _cell_figures(cell: Block, blocks: list[Block], chunking: Chunking, recipe: Recipe) -> dict[str, float]:
    (designs, kept), forecasts = inputs_of(recipe, cell), [forecast(recipe, block) for block in blocks]
    draws = len(designs)
    design = DESIGNS[recipe.design].seconds(cell.rows, cell.dim) * draws
    samples = draws * cell.rows * evaluation_seconds(recipe, kept, cell.dim)
    features = sum(cost.seconds(block) for cost, block in zip(forecasts, blocks, strict=True))
    y_chunks, chunks = draws * len(chunking.by_y_chunk(kept, cell.rows)), len(list(chunking.split(cell)))
    storing = Y_CHUNK_SECONDS * y_chunks + PACK_SECONDS * chunks * len(cell.features)
    stored = draws * cell.rows * (len(kept) + further_outputs(recipe, kept, cell.dim) + cell.dim)
    return {
        "dim": cell.dim,
        "n": cell.n,
        "rows": cell.rows,
        "vectors": len(cell.problems) * cell.stop,
        "blocks": len(blocks),
        "core_hours": (design + samples + features + storing) / 3600,
        "of_which_designs": design / 3600,
        "memory_per_worker": max(cost.memory for cost in forecasts),
        "disk": 7.6 * (cell.values + stored) + 4096 * 4 * len(cell.features),
        "evaluations": draws * cell.rows * sum(recipe.is_expensive(label) for label, _ in cell.problems)
        + further_calls(recipe, cell, only_expensive=True),
        "further_evaluations": further_calls(recipe, cell),
    }


def plan_study(study: ResolvedStudy, workers: int | None, on_this_processor: bool = True) -> Plan:
    check_worker_count(workers)
    cells, recipe, count = study.cells, study.recipe, workers or default_workers(study)
    chunking, blocks = _blocks(study, count)
    figures = [
        _cell_figures(cell, [b for b in blocks if (b.dim, b.n) == (cell.dim, cell.n)], chunking, recipe)
        for cell in cells
    ]
    table = pd.DataFrame(figures).set_index(["dim", "n"])
    if on_this_processor and 3600 * table["core_hours"].sum() > _WORTH_TIMING:
        table[["core_hours", "of_which_designs"]] *= slowness(recipe, cells)
    if not DESIGNS[recipe.design].expensive:
        table = table.drop(columns="of_which_designs")
    return Plan(
        vectors=int(table["vectors"].sum()),
        blocks=int(table["blocks"].sum()),
        core_hours=float(table["core_hours"].sum()),
        memory_per_worker=int(table["memory_per_worker"].max()),
        disk=int(table["disk"].sum()),
        evaluations=int(table["evaluations"].sum()),
        workers=count,
        cells=table,
        further_evaluations=int(table["further_evaluations"].sum()),
    )
