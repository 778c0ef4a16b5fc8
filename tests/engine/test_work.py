from itertools import permutations

import elahpc
from elahpc.engine import driver
from elahpc.engine.work import Work


def test_long_blocks_outrank_short_ones_so_that_workers_finish_together(tmp_path):
    study = elahpc.Study.load("munoz2021").select(dims=20, n=[562, 1000], replicates=20)
    with driver._held(tmp_path / "out.zarr", study) as (store, whole):
        tasks = Work(store, study._recipe, whole._members, study._cells()).cut(2, float("inf"))
    earlier, last = ([task for task in tasks if task.name == f"feat_d20_n{n}"] for n in (562, 1000))
    assert min(task.priority for task in earlier) > max(task.priority for task in last)
    unequal = [(long, short) for long, short in permutations(last, 2) if long.seconds > 2 * short.seconds > 1]
    assert unequal
    assert all(long.priority > short.priority for long, short in unequal)
