"""The work left: what a study asks for minus what its store covers, as tasks and what each waits for."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from elahpc.engine.evaluation import evaluations
from elahpc.engine.evaluation.tally import Tally
from elahpc.engine.parts import compute_part, pack_chunk
from elahpc.sampling.designs import DESIGNS
from elahpc.store.completion import calls, ledger
from elahpc.store.designs import design_marker, save_design
from elahpc.store.folder import Store
from elahpc.store.reading import StoredStudy
from elahpc.store.samples import evaluate_and_save, kept_y
from elahpc.store.y_chunks import YChunk
from elahpc.study.blocks import Block, Key
from elahpc.study.chunking import Chunk
from elahpc.study.costs import PACK_SECONDS, Y_CHUNK_SECONDS, evaluation_seconds, forecast
from elahpc.study.further_calls import further_calls
from elahpc.study.inputs import Draw, expensive_draws, inputs_of, kept_designs
from elahpc.study.resolved import ResolvedStudy
from elahpc.study.turns import seconds_of, take_turns

_SHARED_SECONDS = 0.6
# The priorities of tasks that others wait for: short ones come before expensive calls
_FIRST, _SECOND = 1_000_000, 999_999
_LENGTH_CLASSES = 8


def task_name(kind: str, cell: Block | Draw) -> str:
    """Short, because Dask's dashboard cuts names at 15 characters."""
    return f"{kind}_d{cell.dim}_n{cell.n}"


def _block_priority(turn: int, seconds: float) -> int:
    """Turns in their order, and in each the longer blocks first.

    Dask takes tasks of one priority in an order of its own. Each priority costs a call to the scheduler,
    so lengths within a power of two share one.
    """
    return min(int(seconds).bit_length(), _LENGTH_CLASSES - 1) - turn * _LENGTH_CLASSES


def _nothing(store: Store) -> None:
    pass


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
        self.further_calls = 0
        """Of expensive functions, as expected of the blocks. Some may be in the journals already."""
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
            self.seconds_done += max(0.0, seconds_of(recipe, [asked]) - seconds_of(recipe, missing))
            if parts or missing:
                self._left.append((chunk, asked, missing))

    @property
    def is_done(self) -> bool:
        return not (self._left or self._designs_left or self._y_left)

    def cut(self, workers: int, longest: float) -> list[Task]:
        """Tasks for this many workers, with blocks of at most about `longest` seconds. Call it once."""
        pieces = [(chunk, piece) for chunk, _, missing in self._left for piece in missing]
        turns = take_turns(self.recipe, [piece for _, piece in pieces], workers, longest)
        in_turn, by_chunk = [], defaultdict[Chunk, list[Task]](list)
        for number, (index, blocks) in enumerate(turns):
            chunk = pieces[index][0]
            in_turn += (tasks := [self._features(chunk, block, number) for block in blocks])
            by_chunk[chunk] += tasks
        self.blocks = len(in_turn)
        if any(later.piece < earlier.piece for earlier, later in pairwise(turns)):
            self._reserve_workers(in_turn[:workers], in_turn[workers:])
        for chunk, asked, _ in self._left:
            arguments, seconds = (self.store, chunk, asked), PACK_SECONDS * len(asked.features)
            self._task("pack", asked, pack_chunk, arguments, seconds, _FIRST, by_chunk[chunk])
        # A damaged sample is made again even if no block needs it.
        for draw in self._designs_left:
            self._design(draw)
        for y_chunk in sorted(self._y_left):
            self._y(y_chunk)
        return self.tasks

    def _reserve_workers(self, first: list[Task], later: list[Task]) -> None:
        """Long blocks wait longest for their y. Short ones would meanwhile take their workers."""
        evaluations = {
            task: None for block in first for task in block.after if task.function is evaluate_and_save
        }
        if evaluations and later and not DESIGNS[self.recipe.design].expensive:
            self.tasks.append(Task("wait", _nothing, (self.store,), 0.0, _FIRST, list(evaluations)))
            for block in later:
                block.after.append(self.tasks[-1])

    def _design_seconds(self, draw: Draw) -> float:
        return DESIGNS[self.recipe.design].seconds(draw.dim * draw.n, draw.dim)

    def _task(self, kind: str, cell: Block | Draw, *fields: Any, **more: Any) -> Task:
        self.tasks.append(Task(task_name(kind, cell), *fields, **more))
        return self.tasks[-1]

    def _features(self, chunk: Chunk, block: Block, turn: int) -> Task:
        after = [task for draw in inputs_of(self.recipe, block).designs for task in self._design(draw)]
        after += [task for y_chunk in kept_y(self.store, self.recipe, [block]) for task in self._y(y_chunk)]
        recipe = self.recipe if self.recipe.selection.calls_function else self._light_recipe
        cost, arguments = forecast(self.recipe, block), (self.store, recipe, chunk, block, self.run)
        self.further_calls += further_calls(self.recipe, block, only_expensive=True)
        seconds = cost.seconds(block)
        return self._task(
            "feat",
            block,
            compute_part,
            arguments,
            seconds,
            _block_priority(turn, seconds),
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
