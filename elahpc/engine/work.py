"""The work left: what a study asks for minus what its store covers, as tasks and what each waits for."""

import uuid
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from elahpc.engine.evaluation import evaluations
from elahpc.engine.evaluation.tally import Tally
from elahpc.engine.parts import compute_part, pack_chunk
from elahpc.sampling.designs import DESIGNS
from elahpc.store.completion import calls, ledger
from elahpc.store.designs import design_marker, save_design
from elahpc.store.reading import StoredStudy
from elahpc.store.samples import evaluate_and_save, kept_y
from elahpc.store.y_chunks import YChunk
from elahpc.study.blocks import Block, Key
from elahpc.study.chunking import Chunk
from elahpc.study.costs import PACK_SECONDS, Y_CHUNK_SECONDS, evaluation_seconds, forecast
from elahpc.study.cutting import cut_in_turn
from elahpc.study.inputs import Draw, expensive_draws, inputs_of, kept_designs
from elahpc.study.resolved import ResolvedStudy

_SHARED_SECONDS = 0.6
# The priorities of tasks that others wait for: short ones come before expensive calls
_FIRST, _SECOND = 1_000_000, 999_999
_LENGTH_CLASSES = 8


def task_name(kind: str, cell: Block | Draw) -> str:
    """Short, because Dask's dashboard cuts names at 15 characters."""
    return f"{kind}_d{cell.dim}_n{cell.n}"


def _block_priority(chunk_number: int, seconds: float) -> int:
    """Chunks in their order, and in each the longer blocks first.

    Dask takes tasks of one priority in an order of its own. Each priority costs a call to the scheduler,
    so lengths within a power of two share one.
    """
    return min(int(seconds).bit_length(), _LENGTH_CLASSES - 1) - chunk_number * _LENGTH_CLASSES


@dataclass(eq=False)
class Task:
    name: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    seconds: float
    priority: int
    after: list["Task"]
    memory: float = 0.0
    on_result: Callable[[Any], None] | None = None

    @property
    def is_urgent(self) -> bool:
        return self.priority >= _SECOND


class Work:
    def __init__(self, stored: StoredStudy, study: ResolvedStudy, retry: bool = False) -> None:
        """Reads the store and changes nothing. With `retry`, journalled calls that failed are made again."""
        store, recipe, cells = stored.store, study.recipe, study.cells
        self.store, self.recipe = store, recipe
        self.tasks: list[Task] = []
        self.blocks = 0
        self.run = uuid.uuid4().hex
        self.tallies = {
            label: self._tally(label, draws) for label, draws in expensive_draws(recipe, cells).items()
        }
        self._retry, self._light_recipe = retry, recipe.without_problem_code()
        self._once: dict[Hashable, list[Task]] = {}
        self._filling: dict[Draw, tuple[Task, list[tuple[Key, ...]]]] = {}
        self._problems_by_y_chunk = {
            cell.rows: store.chunking.by_y_chunk(stored.study.problems.keys, cell.rows) for cell in cells
        }
        self._left: list[tuple[Chunk, Block, list[Block]]] = []
        designs = kept_designs(recipe, cells)
        self._designs_left = sorted(draw for draw in designs if not design_marker(store, draw).exists())
        self._y_left = {y for y, problems in kept_y(store, recipe, cells).items() if y.lacking(problems)}
        self.seconds_done: float = sum(map(self._design_seconds, designs.difference(self._designs_left)))
        for chunk, asked in (share for cell in cells for share in store.chunking.split(cell)):
            packed, parts = ledger.read_marker(store, chunk).blocks, ledger.parts(store, chunk)
            missing = asked.without([*packed, *parts.values()])
            self.seconds_done += max(0.0, self._seconds([asked]) - self._seconds(missing))
            if parts or missing:
                self._left.append((chunk, asked, missing))

    @property
    def is_done(self) -> bool:
        return not (self._left or self._designs_left or self._y_left)

    def cut(self, workers: int, longest: float) -> list[Task]:
        """Tasks for this many workers, with blocks of at most about `longest` seconds. Call it once."""
        pieces = [piece for _, _, missing in self._left for piece in missing]
        cuts = cut_in_turn(self.recipe, pieces, workers, longest)
        for chunk_number, (chunk, asked, missing) in enumerate(self._left):
            blocks = [block for _ in missing for block in next(cuts)]
            computed = [self._features(chunk, block, chunk_number) for block in blocks]
            arguments = (self.store, chunk, asked)
            self._task(
                "pack", asked, pack_chunk, arguments, PACK_SECONDS * len(asked.features), _FIRST, computed
            )
            self.blocks += len(blocks)
        # A damaged sample is made again even if no block needs it.
        for draw in self._designs_left:
            self._design(draw)
        for y_chunk in sorted(self._y_left):
            self._y(y_chunk)
        return self.tasks

    def _seconds(self, blocks: list[Block]) -> float:
        return sum(forecast(self.recipe, block).seconds(block) for block in blocks)

    def _design_seconds(self, draw: Draw) -> float:
        return DESIGNS[self.recipe.design].seconds(draw.dim * draw.n, draw.dim)

    def _task(self, kind: str, cell: Block | Draw, *fields: Any, **more: Any) -> Task:
        self.tasks.append(Task(task_name(kind, cell), *fields, **more))
        return self.tasks[-1]

    def _features(self, chunk: Chunk, block: Block, chunk_number: int) -> Task:
        after = [task for draw in inputs_of(self.recipe, block).designs for task in self._design(draw)]
        after += [task for y_chunk in kept_y(self.store, self.recipe, [block]) for task in self._y(y_chunk)]
        cost, arguments = forecast(self.recipe, block), (self.store, self._light_recipe, chunk, block)
        seconds = cost.seconds(block)
        return self._task(
            "feat",
            block,
            compute_part,
            arguments,
            seconds,
            _block_priority(chunk_number, seconds),
            list(dict.fromkeys(after)),
            cost.memory,
        )

    def _design(self, draw: Draw) -> list[Task]:
        if draw not in self._once:
            self._once[draw] = []
            if not design_marker(self.store, draw).exists():
                arguments, seconds = (self.store, self._light_recipe, draw), self._design_seconds(draw)
                self._once[draw] = [self._task("draw", draw, save_design, arguments, seconds, _FIRST, [])]
        return self._once[draw]

    def _y(self, y_chunk: YChunk) -> list[Task]:
        if y_chunk in self._y_left and y_chunk not in self._once:
            draw = y_chunk.draw
            problems = y_chunk.lacking(self._problems_by_y_chunk[draw.dim * draw.n][y_chunk.index])
            if self.recipe.is_expensive(label := problems[0][0]):
                self._once[y_chunk] = [self._expensive_y(draw, label)]
            else:
                self._once[y_chunk] = [self._cheap_y(draw, tuple(problems))]
        return self._once.get(y_chunk, [])

    def _cheap_y(self, draw: Draw, problems: tuple[Key, ...]) -> Task:
        """Chunks of y on one design share a task while that stays short."""
        seconds = Y_CHUNK_SECONDS + draw.dim * draw.n * evaluation_seconds(self.recipe, problems, draw.dim)
        task, y_chunks = self._filling.get(draw, (None, []))
        if task is None or task.seconds + seconds > _SHARED_SECONDS:
            y_chunks = []
            fields = ((self.store, self.recipe, draw, y_chunks), 0.0, _FIRST, self._design(draw))
            task = self._task("eval", draw, evaluate_and_save, *fields)
            self._filling[draw] = task, y_chunks
        y_chunks.append(problems)
        task.seconds += seconds
        return task

    def _expensive_y(self, draw: Draw, label: str) -> Task:
        tally, done = self.tallies[label], calls.journalled(self.store, label, draw)
        if self._retry or not tally.reused:  # a function that never worked may have been fixed
            done = {row: record for row, record in done.items() if "y" in record}
        after = [*self._design(draw)]
        for row_range in evaluations.row_ranges(self.store, self.recipe.custom_problems[label], draw):
            if rows := [row for row in row_range if row not in done]:
                arguments = (self.store, self.recipe, label, draw, row_range, rows, self.run)
                fields = (evaluations.evaluate_rows, arguments, 0.0, _SECOND, self._design(draw))
                after.append(self._task("eval", draw, *fields, on_result=tally.count))
                tally.planned += len(rows)
        arguments = (self.store, self._light_recipe, label, draw)  # type: ignore[assignment]
        return self._task("join", draw, evaluations.collect, arguments, 0.02, _FIRST, after)

    def _tally(self, label: str, draws: list[Draw]) -> Tally:
        reused = 0
        for draw in draws:
            if (lost := calls.lost_rows(self.store, label, draw)) is None:
                reused += sum("y" in record for record in calls.journalled(self.store, label, draw).values())
            else:
                reused += draw.dim * draw.n - len(lost)
        return Tally(label, min(draw.dim * draw.n for draw in draws), reused)
