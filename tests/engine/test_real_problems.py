"""Studies of problems with variables, constraints and several objectives."""

import json
import os
import shutil
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
import xarray as xr

import elahpc
from elahpc import InputError, Study
from elahpc.features.reasons import Reason
from elahpc.sampling.designs import draw_design
from elahpc.sampling.schemes import replicate_counts
from elahpc.store.completion import ledger
from elahpc.store.reading import open_store
from tests.engine import real_problems
from tests.engine.studies import assert_same

pytestmark = pytest.mark.filterwarnings(
    "ignore:NaN for", "ignore:.* (lost|has many|have many|are infeasible)"
)

SLOW = pytest.mark.slow
MODULE = "tests.engine.real_problems"
TUNING = {
    "callable": f"{MODULE}:tuning",
    "variables": real_problems.TUNING,
    "objectives": ["score", "seconds"],
    "maximize": "score",
    "constraints": "memory",
}
BEAM = {
    "callable": f"{MODULE}:beam",
    "bounds": [[0, 1], [0, 10]],
    "constraints": 2,
    "equalities": 1,
    "tolerance": 0.4,
}
FRONTS = {"factory": f"{MODULE}:make_fronts", "bounds": [0, 1], "objectives": 3, "batch": True}
FEATURES = ["r2_q", "fdc", "con", "mo", "mixed", "r2_l@violation"]
SUBSAMPLES = {"scheme": "subsample", "count": 2}


def study_of(*problems, **keys):
    defaults = {"n": 15, "features": FEATURES, "replicates": SUBSAMPLES}
    return Study(problems=problems, module_folders=Path(__file__).parents[2], **defaults | keys)


def rows_of(dim, n, scheme, number):
    unit = draw_design("lhs", dim * n, dim, 1, number * (scheme == "independent"))
    return np.repeat(unit, replicate_counts(scheme, dim * n, dim, 1, number), axis=0)


def assert_has(dataset, expected, **where):
    found = dataset.sel(where).squeeze()[list(expected.index)].to_dataarray()
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-10)
    others = dataset.sel(where).drop_vars([*expected.index])
    assert all(values.isnull().all() for values in others.values())


def tuning_features(unit):
    """Decodes the design and calls the function here, with no help from the study."""
    X = pd.DataFrame(
        {
            "rate": 10 ** (5 * unit[:, 0] - 5),
            "layers": 1 + (8 * unit[:, 1]).astype(int),
            "solver": np.array(["adam", "sgd", "lion"])[(3 * unit[:, 2]).astype(int)],
            "momentum": unit[:, 3],
        }
    ).query("rate <= 0.3")
    points = [
        {name: value for name, value in point.items() if name != "momentum" or point["solver"] == "sgd"}
        for point in X.to_dict("records")
    ]
    results = pd.DataFrame(map(real_problems.tuning, points), X.index)
    beside = {"objectives": results[["score", "seconds"]], "constraints": results[["memory"]]}
    return elahpc.compute_features(
        X, None, FEATURES, variables=real_problems.TUNING, maximize=["score"], **beside
    )


def beam_features(unit, **keys):
    x = unit * [1, 10]
    y, limits, gaps = (np.array(part, dtype=float) for part in zip(*map(real_problems.beam, x), strict=True))
    assert np.isnan(y).any()
    features = [name for name in FEATURES if name != "mo"]
    return elahpc.compute_features(
        x, y, features, BEAM["bounds"], constraints=limits, equalities=gaps, tolerance=0.4, **keys
    )


@pytest.fixture(scope="module")
def counted(client, tmp_path_factory):
    """Gives the number of calls since it was last asked."""
    path = tmp_path_factory.mktemp("calls") / "calls"
    client.run(lambda: os.environ.update(REAL_CALLS=str(path)))

    def count():
        calls = len(path.read_text()) if path.exists() else 0
        path.unlink(missing_ok=True)
        return calls

    yield count
    client.run(lambda: os.environ.pop("REAL_CALLS"))


@pytest.fixture(scope="module")
def finished(client, counted, tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "own.zarr"
    elahpc.run(study_of(TUNING, BEAM), path, client, progress=False)
    assert counted() == 60 + 30 == study_of(TUNING, BEAM).plan(1).evaluations
    return path


@pytest.fixture
def store(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "own.zarr")


def test_expensive_problems_have_the_features_of_their_own_samples(finished):
    found = xr.open_zarr(finished).compute()
    for number in range(2):
        expected = tuning_features(rows_of(4, 15, "subsample", number))
        assert_has(found, expected, function="tuning", dim=4, replicate=number)
        expected = beam_features(rows_of(2, 15, "subsample", number))
        assert_has(found, expected, function="beam", dim=2, replicate=number)
    reasons = xr.open_zarr(finished, group="estimates/reasons").squeeze()
    assert reasons["con.fvc"].sel(function="beam", dim=2) == Reason.MISSING_Y
    assert reasons["r2_q@score"].sel(function="beam", dim=2) == Reason.NO_OBJECTIVES
    assert reasons["r2_q"].sel(function="tuning", dim=4) == Reason.SEVERAL_OBJECTIVES


def test_a_failed_call_is_listed_with_the_point_that_the_function_received(finished, cli):
    failures = list(map(json.loads, cli("status", finished, "--failures").stdout.splitlines()))
    messages = {"FloatingPointError: diverged", "returned nan for seconds at a feasible point"}
    assert {failure["message"] for failure in failures} == messages
    assert all(failure["x"]["rate"] > 0.3 and isinstance(failure["x"]["solver"], str) for failure in failures)


def test_growth_and_a_retry_repeat_no_call_that_worked(store, client, counted, cli):
    lost = len(cli("status", store, "--failures").stdout.splitlines())
    more = study_of(TUNING, BEAM, features=[*FEATURES, "skewness@rank"], replicates=SUBSAMPLES | {"count": 3})
    grown = elahpc.run(more, store, client, progress=False).compute()
    assert counted() == 0 and grown["skewness@rank"].sel(function="tuning", dim=4).notnull().all()
    assert_same(elahpc.run(more, store, client, progress=False, retry_failed=True), grown)
    assert counted() == lost
    assert cli("status", store, "--verify").returncode == 0


@pytest.mark.filterwarnings("ignore:the store is damaged", "ignore:saved evaluations")
@pytest.mark.parametrize(("array", "calls"), [pytest.param("y", 0, marks=SLOW), ("outputs_4", 30)])
def test_damaged_evaluations_are_found_and_mended(store, finished, client, counted, cli, array, calls):
    (path,) = (store / "samples" / "dim2_n15" / array).glob("c.*")
    path.write_bytes(path.read_bytes()[:-9])
    status = cli("status", store, "--verify")
    assert status.returncode == 1 and f"{array}{os.sep}c." in status.stdout
    assert ("costs 30 calls" in status.stdout) == bool(calls)
    mended = elahpc.run(study_of(TUNING, BEAM), store, client, progress=False)
    assert counted() == calls and cli("status", store, "--verify").returncode == 0
    assert_same(mended, xr.open_zarr(finished))


@pytest.mark.parametrize(
    ("problem", "keys", "message"),
    [
        (BEAM | {"tolerance": 0.1}, {}, "'beam' has tolerance 0.4"),
        (BEAM | {"constraints": 3, "equalities": 0, "tolerance": None}, {}, "'beam' has constraints"),
        (TUNING | {"maximize": True}, {}, r"has maximize \['score'\]"),
        (TUNING | {"objectives": ["seconds", "score"]}, {}, "has objectives"),
        (TUNING | {"variables": dict(reversed(real_problems.TUNING.items()))}, {}, "has variables"),
        (TUNING | {"variables": real_problems.TUNING | {"rate": (1e-5, 1)}}, {}, "the variable 'rate'"),
        (BEAM, {"scale_x": "minmax"}, "its scale_x is 'none'"),
    ],
)
def test_another_declaration_conflicts_with_the_store(store, client, problem, keys, message):
    with pytest.raises(InputError, match=message):
        elahpc.run(study_of(problem, features="con.fsr", **keys), store, client)


def test_another_spelling_of_one_declaration_does_not(store, client, counted):
    spelled = TUNING | {"maximize": [True, False]}, BEAM | {"constraints": ["g1", "g2"], "objectives": "y"}
    elahpc.run(study_of(*spelled), store, client, progress=False)
    assert counted() == 0


@pytest.mark.parametrize("format", ["csv", pytest.param("parquet", marks=SLOW)])
def test_an_export_has_the_labels_and_every_output(finished, cli, tmp_path, format):
    assert cli("export", finished, "--out", tmp_path, "--format", format).returncode == 0

    def read(name):
        path = next(tmp_path.glob(f"dim4_n15/{name}.*"))
        return (pd.read_csv if format == "csv" else pd.read_parquet)(path)

    outputs = read("outputs").pivot(index="row", columns="output", values="value")
    for row, point in read("points_box0").query("rate <= 0.3").set_index("row").iterrows():
        point = point[list(real_problems.TUNING)].dropna().to_dict()
        expected = real_problems.tuning(point | {"layers": int(point["layers"])})
        assert outputs.loc[row].to_dict() == pytest.approx(expected | {"score": -expected["score"]})
    declared = read("variables").set_index("name")["declaration"].map(json.loads)
    assert declared["momentum"]["when"] == {"solver": ["sgd"]}
    assert "y is the dominance rank" in (tmp_path / "columns.csv").read_text(encoding="utf-8")


def test_the_study_that_a_store_keeps_is_a_study_file_of_the_same_problems(finished, tmp_path):
    (tmp_path / "again.toml").write_text(tomli_w.dumps(xr.open_zarr(finished).attrs["study"]))
    again = Study.load(tmp_path / "again.toml")
    for found, expected in zip(again.problems, study_of(TUNING, BEAM).problems, strict=True):
        assert found.custom(()) == expected.custom(())


def test_withdrawing_keeps_the_requests_whose_targets_are_stored(store, cli):
    stored = open_store(store)
    ledger.add_requests(stored.store, [replace(stored.requests[0], stop=3)])
    assert cli("withdraw", store).returncode == 0
    assert xr.open_zarr(store).attrs["study"]["features"] == FEATURES


def test_a_selection_of_features_takes_every_target_unless_it_names_one(finished):
    def chosen(*names):
        return elahpc.analysis.open_results(finished, features=names).features

    assert chosen("best_rows") == ["fdc", "fdc@score", "fdc@seconds", "fdc@rank"] and chosen("fdc") == ["fdc"]
    assert set(chosen("munoz2021@rank", "con.fsr")) == {"r2_q@rank", "fdc@rank", "con.fsr"}


CHEAP = [
    {"suite": "bbob", "functions": 8},
    {"suite": "bbob-mixint", "functions": [1, 3]},
    {"suite": "bbob-constrained", "functions": [1, 4], "instances": [1, 2]},
    {"suite": "bbob-biobj", "functions": 2},
    FRONTS | {"instances": [1, 2]},
]


@pytest.mark.filterwarnings("ignore:the bootstrap repeats")
@pytest.mark.parametrize("scheme", ["bootstrap", pytest.param("independent", marks=SLOW)])
def test_unlike_problems_in_one_study_each_have_the_features_of_their_own_samples(tmp_path, client, scheme):
    study = study_of(*CHEAP, dims=5, n=10, replicates={"scheme": scheme, "count": 2}, scale_x="minmax")
    elahpc.run(study.select(instances=2), tmp_path / "out.zarr", client, progress=False)
    stored = elahpc.run(study, tmp_path / "out.zarr", client, progress=False).compute()
    assert_same(elahpc.dataset(study).sel(function=stored.function), stored)
    finite = elahpc.analysis.verdict(stored)["finite_share"]
    assert (finite[["fdc", "fdc@f3", "fdc@rank", "con.fsr", "mo.hv"]] == 1).all()
    unit, plain = rows_of(5, 10, scheme, 1), ["r2_q", "fdc", "mixed"]

    def check(label, instance, x, y, features, bounds=(-5, 5), **keys):
        expected = elahpc.compute_features(x, y, features, bounds, scale_x="minmax", **keys)
        assert_has(stored, expected, function=label, instance=instance, replicate=1)

    x = 10 * unit - 5
    check("bbob.f08", 1, x, elahpc.problem("bbob.f08", 5)(x), plain)
    check("bbob-biobj.f02", 1, x, None, [*plain, "mo"], objectives=elahpc.problem("bbob-biobj.f02", 5)(x))
    problem = elahpc.problem("bbob-constrained.f04", 5, 2)
    check(
        problem.label, 2, x, problem(x), [*plain, "con", "r2_l@violation"], constraints=problem.constraints(x)
    )
    objectives = np.transpose(real_problems.make_fronts(2, 5)(unit))
    check("make_fronts", 2, unit, None, [*plain, "mo"], (0, 1), objectives=objectives)
    x[:, :4] = np.floor(unit[:, :4] * [2, 4, 8, 16])
    problem = elahpc.problem("bbob-mixint.f03", 5)
    table = pd.DataFrame(x, columns=list(problem.variables))
    check(problem.label, 1, table, problem(x), plain, None, variables=problem.variables)


def test_a_problem_without_a_feature_has_nan_with_a_reason_even_when_alone_in_its_block():
    study = study_of(CHEAP[0], CHEAP[3], dims=2, features=["fdc@f2"])
    reasons = elahpc.dataset(study, group="reasons")["fdc@f2"].squeeze().compute(scheduler="sync")
    assert reasons.values.tolist() == [[Reason.NO_OBJECTIVES] * 2, [0, 0]]


def test_scale_x_makes_the_widths_of_the_bounds_irrelevant():
    def features(width, scale_x):
        problem = {
            "factory": lambda *_: lambda x: np.sin(5 * x[0]) + x[1] / width,
            "bounds": [[0, 1], [0, width]],
        }
        study = study_of(problem, features=["fdc", "beta_max", "dispersion_01"], scale_x=scale_x)
        return elahpc.dataset(study).to_dataarray().compute(scheduler="sync")

    np.testing.assert_allclose(features(20, "minmax"), features(1, "none"))
    assert not np.allclose(features(20, "none"), features(1, "none"))


def test_the_default_features_follow_the_problems():
    study = Study(dims=5, n=50, problems=CHEAP[:4], replicates=SUBSAMPLES)
    assert {"mo", "con.fsr", "mixed", "munoz2021"} <= set(study.features) and "con" not in study.features
    assert study.select(functions="bbob").features == ("munoz2021",)
    assert "r2_l@rank" in elahpc.dataset(study) and "r2_l" not in elahpc.dataset(
        study.select(functions="bbob-biobj")
    )


@pytest.mark.parametrize(
    ("problem", "features", "message"),
    [
        (CHEAP[0], "con", "'con.fsr' needs constraints, and no problem.*'bbob-constrained'"),
        (CHEAP[0], "fdc@violation", "needs constraints"),
        (BEAM, "mo", "needs several objectives.*'bbob-biobj'"),
        (BEAM, "fdc@f1", "'fdc@f1' needs several objectives"),
        (TUNING, "fdc@scor", "did you mean 'score'"),
        (TUNING | {"bounds": [0, 1]}, "fdc", "bounds or variables, not both"),
        (TUNING | {"maximize": "speed"}, "fdc", "unknown objective to maximize 'speed'"),
        (TUNING | {"maximize": [True]}, "fdc", "one flag for each of score, seconds"),
        (TUNING | {"maximize": 1}, "fdc", "needs true or false"),
        (TUNING | {"constraints": "score"}, "fdc", "two of its objectives and constraints are named 'score'"),
        (TUNING | {"constraints": "memory<=8"}, "fdc", "the function itself subtracts a limit"),
        (TUNING | {"constraints": True}, "fdc", "needs their number, or their names"),
        (TUNING | {"objectives": 0}, "fdc", "must be from 1 to"),
        (TUNING | {"objectives": ["score", "rank"]}, "fdc", "'@rank' has a meaning"),
        (TUNING | {"tolerance": 0.1}, "fdc", "only with equalities"),
        (TUNING | {"variables": {"a": {"low": 0}}}, "fdc", "variables: a: needs both low and high"),
        (TUNING | {"variables": {"a": {"choices": ["x"]}}}, "fdc", "a: has one choice"),
        (
            TUNING | {"variables": {"a": {"choices": [1, 2], "conditional": True}}},
            "fdc",
            "where it is active",
        ),
        (CHEAP[0] | {"constraints": 2}, "fdc", "'constraints' does not go with 'suite'"),
    ],
)
def test_a_wrong_request_is_refused_with_its_remedy(problem, features, message):
    with pytest.raises(InputError, match=message):
        study_of(problem, dims=2, features=features).plan(1)


def test_the_bootstrap_of_neighbours_and_a_leaking_encoding_are_warned_of():
    for family in ("con", "mo", "cm_grad"):
        with pytest.warns(UserWarning, match=rf"the bootstrap repeats rows.*{family}\."):
            study_of(BEAM, FRONTS, dims=2, features=family, replicates=2).plan(1)
    with pytest.warns(
        UserWarning, match="'tuning' has many labels for a replicate of 30 rows.*0.069.*41 rows"
    ):
        study_of(TUNING).plan(1)
    with warnings.catch_warnings(action="error"):
        study_of(TUNING, n=21, features=["con.fsr"]).plan(1)
