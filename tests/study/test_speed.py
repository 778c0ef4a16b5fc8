"""The plan follows the processor. Work that is done several times over stands in for a slow one."""

import pytest

import elahpc
from elahpc.features.families.moments import Moments
from elahpc.study import speed


def test_the_plan_grows_with_the_work_that_its_probes_find(monkeypatch):
    """The clock counts the values computed, so that no real time is measured."""
    values, compute = [0], Moments.compute

    def counted(self, batch, names):
        values[0] += batch.counts.size * len(batch.sample.y)
        return compute(self, batch, names)

    monkeypatch.setattr(Moments, "compute", counted)
    study = elahpc.Study.load("munoz2021").select(dims=2, n=1000, replicates=100_000, features="moments")
    hours = []
    for seconds_per_value in (1e-9, 3e-9):
        monkeypatch.setattr(speed.time, "process_time", lambda each=seconds_per_value: each * values[0])
        hours.append(study.plan().core_hours)
    assert hours[1] == pytest.approx(3 * hours[0])
    assert 3600 * hours[0] > 1e-9 * 360 * 2000 * 100_000


def test_timing_the_processor_calls_none_of_the_users_problems():
    def factory(dim, instance):
        raise AssertionError("made")

    def function(x):
        raise AssertionError("called")

    problems = [
        {"name": "own", "callable": function, "bounds": (0, 1)},
        {"name": "made", "factory": factory, "bounds": (0, 1), "instances": "1-50"},
    ]
    replicates = {"scheme": "independent", "count": 1000}
    plan = elahpc.Study(dims=5, n=100, features="moments", replicates=replicates, problems=problems).plan()
    assert plan.core_hours > 0 and plan.evaluations == 500_000
