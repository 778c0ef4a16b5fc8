from itertools import permutations

import elahpc
from elahpc.engine.work import Work
from elahpc.store.format.attributes import first_attributes, grown_attributes
from elahpc.store.reading import StoredStudy
from elahpc.study.resolved import resolve


def tasks_of(study, workers, folder):
    study = resolve(study)
    stored = StoredStudy.of(folder, grown_attributes(first_attributes(study, "identity"), study))
    return Work(stored, study).cut(workers, float("inf"))


def test_on_many_workers_the_longest_blocks_go_first_and_the_others_wait_for_their_y(tmp_path):
    study = elahpc.Study.load("munoz2021_large").select(dims=[2, 40], n=10_000, replicates=250)
    tasks = tasks_of(study, 100, tmp_path)
    blocks = sorted((task for task in tasks if task.name.startswith("feat")), key=lambda task: -task.priority)
    (wait,) = (task for task in tasks if task.name == "wait")
    assert blocks[0].seconds > 200 and blocks[-1].seconds < 100
    assert sum(wait not in block.after for block in blocks) == 100 and wait not in blocks[0].after
    assert max(task.seconds for task in wait.after) < 15
    assert sum(len(task.after) for task in tasks if task.name.startswith("pack")) == len(blocks)


def test_long_blocks_outrank_short_ones_so_that_workers_finish_together(tmp_path):
    tasks = tasks_of(
        elahpc.Study.load("munoz2021").select(dims=20, n=[562, 1000], replicates=20), 2, tmp_path
    )
    earlier, last = ([task for task in tasks if task.name == f"feat_d20_n{n}"] for n in (562, 1000))
    assert min(task.priority for task in earlier) > max(task.priority for task in last)
    unequal = [(long, short) for long, short in permutations(last, 2) if long.seconds > 2 * short.seconds > 1]
    assert unequal
    assert all(long.priority > short.priority for long, short in unequal)
