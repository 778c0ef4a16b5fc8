from itertools import permutations

import elahpc
from elahpc.engine.work import Work
from elahpc.store.format.attributes import first_attributes, grown_attributes
from elahpc.store.reading import StoredStudy
from elahpc.study.resolved import resolve


def test_long_blocks_outrank_short_ones_so_that_workers_finish_together(tmp_path):
    study = resolve(elahpc.Study.load("munoz2021").select(dims=20, n=[562, 1000], replicates=20))
    stored = StoredStudy.of(tmp_path, grown_attributes(first_attributes(study, "identity"), study))
    tasks = Work(stored, study).cut(2, float("inf"))
    earlier, last = ([task for task in tasks if task.name == f"feat_d20_n{n}"] for n in (562, 1000))
    assert min(task.priority for task in earlier) > max(task.priority for task in last)
    unequal = [(long, short) for long, short in permutations(last, 2) if long.seconds > 2 * short.seconds > 1]
    assert unequal
    assert all(long.priority > short.priority for long, short in unequal)
