"""Families that call the function, in a study: fresh runs, the plan, the budget and the journal."""

import json

import numpy as np
import pytest
import xarray as xr

import elahpc
from elahpc import InputError, RunError, Study
from elahpc.analysis.reliability.effects import replicate_shifts
from elahpc.features.reasons import Reason
from elahpc.sampling.designs import draw_design
from tests.engine.studies import assert_same, small, wait_until
from tests.features import formulas

pytestmark = pytest.mark.filterwarnings("ignore:NaN for", "ignore:all runs of", "ignore:the bootstrap")

MODEL = """
import math, os, time

def drag(x):
    with open(__file__ + ".calls", "a") as calls:
        print(x.tolist(), file=calls)
    count = sum(1 for _ in open(__file__ + ".calls"))
    if os.path.exists(__file__ + ".down") and count in (25, 26):
        raise OSError("no licence")
    while os.path.exists(__file__ + ".hang") and count == 70:
        time.sleep(0.1)
    return -math.sin(5 * x[0]) - (x[1] - 15) ** 2 / 50
"""
STUDY = """
n = 10
features = [{family = "ela_conv", nsample = 12}, {family = "hill_climbing", n_runs = 3}]
replicates = {scheme = "subsample", count = 1}

[[problems]]
callable = "costly:drag"
bounds = [[0, 1], [10, 20]]
maximize = true
"""


def computed(study, **keys):
    return elahpc.dataset(study, **keys).compute(scheduler="sync")


@pytest.mark.parametrize("scale_x", ["none", "minmax"])
def test_the_estimate_is_that_of_compute_features_and_each_replicate_a_fresh_run(scale_x):
    features = [formulas.small(name) for name in formulas.SMALL_RUNS]
    study, problem = small(features=features, dims=2, scale_x=scale_x), elahpc.problem("bbob.f21", 2, 2)
    x, at = 10 * draw_design("lhs", 60, 2, 1) - 5, {"function": "bbob.f21", "instance": 2}
    alone = elahpc.compute_features(x, problem(x), features, (-5, 5), function=problem, scale_x=scale_x)
    estimates = computed(study, group="estimates").sel(at).to_dataarray().squeeze()
    np.testing.assert_allclose(estimates, alone, rtol=1e-6, atol=1e-9)
    found = computed(study)
    assert len(np.unique(found["gradient.g_avg"].sel(at))) == 4
    assert_same(computed(study, chunks={"function": 3, "instance": 1, "replicate": 1}), found)


def test_runs_from_one_sample_get_a_warning_and_are_not_taken_for_biased_resamples(tmp_path, client):
    study = small(features=["ela_conv.lin_dev.abs", "r2_l"], dims=2)
    with pytest.warns(UserWarning, match="all runs of ela_conv start from one sample"):
        elahpc.run(study, tmp_path / "out.zarr", client, progress=False)
    assert replicate_shifts(tmp_path / "out.zarr")["feature"].tolist() == ["r2_l"]


def test_a_benchmark_s_own_optimum_serves_the_network():
    lon = {"family": "lon", "basin_hopping_iteration": 2, "stopping_threshold": 2}
    found = computed(small(features=lon, problems={"suite": "bbob", "functions": [1, 5]}))
    assert (found["lon.global_funnel_strength_norm"] == 1).all()


def test_the_plan_gives_the_calls_and_a_budget_refuses_more(tmp_path):
    study = small(features=["ela_conv", "gradient", "ela_curv", "fdc"])
    counts = [computed(study, group=group).to_dataarray() for group in (None, "estimates")]
    made = int(sum(one[one["variable"].str.endswith("evals")].sum().item() for one in counts))
    assert study.plan(1).further_evaluations == made and f"{made:,} further" in str(study.plan(1))
    assert study.plan(1).evaluations == 0
    assert computed(study.model_copy(update={"budget": made}))["gradient.g_avg"].notnull().all()
    with pytest.raises(InputError, match=f"make {made:,} calls, which is over its budget of {made - 1:,}"):
        elahpc.run(study.model_copy(update={"budget": made - 1}), tmp_path / "out.zarr")
    assert not (tmp_path / "out.zarr").exists()


def test_searches_that_take_longer_than_forecast_are_stopped_at_the_budget():
    study = small(features="hill_climbing", dims=2, problems={"suite": "bbob", "functions": 23})
    with pytest.raises(
        RunError, match="'hill_climbing' was stopped, as its next calls would go over the share"
    ):
        computed(study.model_copy(update={"budget": study.plan(1).further_evaluations}))


def test_problems_that_cannot_be_called_at_real_points_say_so_and_all_has_no_such_family():
    problems = [{"suite": suite, "functions": 1} for suite in ("bbob", "bbob-mixint", "bbob-biobj")]
    study = small(features="gradient", dims=5, replicates=1, problems=problems)
    reasons = computed(study, group="reasons")["gradient.g_avg"].values.ravel().tolist()
    assert reasons == [0, Reason.NO_FUNCTION, Reason.NO_FUNCTION]
    assert study.plan(1).further_evaluations == 2 * 500
    names = {name.partition(".")[0] for name in elahpc.dataset(study.select(features="all"))}
    assert {"gcm", "mo", "mixed"} <= names and not names & {"con", "gradient"}
    with pytest.raises(InputError, match="needs a problem with one objective"):
        study.select(functions="bbob-biobj").plan()


@pytest.fixture
def costly(tmp_path):
    """Writes the study. Gives the points that have been called so far."""
    (tmp_path / "costly.py").write_text(MODEL)
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "costly.py.calls").touch()
    return lambda: (tmp_path / "costly.py.calls").read_text().splitlines()


def test_no_call_is_repeated_after_a_failure_a_kill_or_damage(tmp_path, costly, start, client, cli):
    def run(store="out.zarr", **keys):
        return elahpc.run(tmp_path / "study.toml", tmp_path / store, client, progress=False, **keys).compute()

    for switch in ("down", "hang"):
        (tmp_path / f"costly.py.{switch}").touch()
    driver = start(tmp_path, "run", "study.toml", "--out", "out.zarr", "--workers", "1")
    wait_until(lambda: len(costly()) == 70)
    driver.terminate()
    driver.wait()
    (tmp_path / "costly.py.hang").unlink()
    with pytest.warns(UserWarning, match="further calls of 'drag' failed, such as: OSError: no licence"):
        run()
    reasons = [xr.open_zarr(tmp_path / "out.zarr", group=name) for name in ("reasons", "estimates/reasons")]
    assert {one["ela_conv.conv_prob"].values.item() for one in reasons} == {0, Reason.FAILED_CALL}
    failures = map(json.loads, cli("status", tmp_path / "out.zarr", "--failures").stdout.splitlines())
    assert [(one["family"], str(one["x"])) for one in failures] == [("ela_conv", x) for x in costly()[24:26]]

    before, found = len(costly()), run(retry_failed=True)
    assert costly()[before:] == costly()[24:26]
    made = len(costly())
    next(tmp_path.glob("out.zarr/ela_conv.conv_prob/c.*")).unlink()
    with pytest.warns(UserWarning, match="damaged"):
        assert_same(run(), found)
    assert len(costly()) == made

    assert_same(run("fresh.zarr"), found)
    assert len(costly()) - made == made - 3  # the call in flight at the kill, and the two that failed
    assert Study.load(tmp_path / "study.toml").plan(1).evaluations > 20 + 2 * 12
