"""Files that the real tools write during the test, and the layouts of tools that are not installed."""

import io
import warnings
from pathlib import Path

import cocoex
import ioh
import numpy as np
import optuna
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from elahpc.errors import InputError
from elahpc.files.read.sources import sources_in

POINTS = np.random.default_rng(0).uniform(-5, 5, (30, 2))
VALUES = np.sum(POINTS**2, axis=1)


def saved(write, *arguments):
    write(buffer := io.BytesIO(), *arguments)
    return buffer.getvalue()


def tune(trial):
    rate = trial.suggest_float("rate", 1e-5, 1, log=True)
    if trial.number == 3:
        raise ArithmeticError
    loss = (
        np.log10(rate) ** 2
        + trial.suggest_int("layers", 1, 8)
        + trial.suggest_categorical("bias", [True, False])
    )
    if trial.suggest_categorical("solver", ["adam", "sgd", "none"]) == "sgd":
        loss += trial.suggest_float("momentum", 0, 1)
    trial.set_user_attr("memory", 2 * loss)
    if trial.number == 5:
        trial.report(loss, 0)
        raise optuna.TrialPruned
    return loss


def study_of(objective, sampler=None, **options):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=sampler or optuna.samplers.RandomSampler(0), **options)
    study.optimize(objective, 30, catch=ArithmeticError)
    return study


@pytest.fixture(scope="module")
def study():
    return study_of(tune)


EXPORTS = {
    "CSV": lambda trials: trials.to_csv(),
    "German CSV": lambda trials: trials.to_csv(sep=";", decimal=","),
    "Excel": lambda trials: saved(trials.to_excel),
    "Parquet": lambda trials: saved(trials.to_parquet),
}


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("multi_index", [False, True])
def test_optunas_trials_are_read_as_the_study_holds_them(read, study, export, multi_index):
    found = read(EXPORTS[export](study.trials_dataframe(multi_index=multi_index)))
    assert found.variables == {
        "params_bias": {"integer": True},
        "params_momentum": {"conditional": True},
        "params_solver": {"choices": ["adam", "none", "sgd"]},
    }
    assert (found.failures, found.doubts) == ({"state FAIL": 1, "state PRUNED": 1}, [])
    assert found.x["params_solver"].dtype == "category"
    for trial in study.get_trials(states=[optuna.trial.TrialState.COMPLETE]):
        row = found.x.iloc[trial.number].dropna().rename(lambda name: name.removeprefix("params_"))
        assert row.to_dict() == pytest.approx(trial.params | {"bias": int(trial.params["bias"])}) and found.y[
            trial.number
        ] == pytest.approx(trial.value)


def test_a_parameter_is_declared_by_its_own_name(read, study):
    declared = [("rate", {"log": True}), ("momentum", {"when": {"solver": "sgd"}})]
    found = read(study.trials_dataframe(), variables=declared, categorical=["layers"])
    assert found.variables["params_rate"] == {"log": True}
    assert found.variables["params_momentum"] == {"when": {"params_solver": "sgd"}}
    assert found.x["params_layers"].dtype == "category"


def test_a_column_that_a_user_added_is_no_second_objective(read, study):
    found = read(study.trials_dataframe().assign(value_best=lambda trials: trials["value"].cummin()))
    assert (found.y.name, found.objectives, found.x.shape[1]) == ("value", None, 5)


def test_a_mistyped_parameter_is_an_error_and_no_category(read, study):
    trials = study.trials_dataframe().astype({"params_layers": object})
    trials.loc[7, "params_layers"] = "1O"
    with pytest.raises(InputError, match="'1O' on line 9 is not a number"):
        read(trials)


@pytest.mark.parametrize("multi_index", [False, True])
@pytest.mark.parametrize("by_sampler", [False, True])
def test_optunas_objectives_and_constraints_are_read(read, multi_index, by_sampler):
    def both(trial):
        a = trial.suggest_float("a", 0, 1)
        if not by_sampler:
            trial.set_constraint("mass", a - 0.5)
        return a, 1 - a

    with warnings.catch_warnings(action="ignore"):
        limits = (lambda trial: [np.float64(trial.params["a"] - 0.5), -1.0]) if by_sampler else None
        sampler = optuna.samplers.NSGAIISampler(seed=0, constraints_func=limits)
        study = study_of(both, sampler, directions=["minimize"] * 2)
    found = read(study.trials_dataframe(multi_index=multi_index).to_csv())
    np.testing.assert_array_equal(found.objectives, [trial.values for trial in study.trials])
    np.testing.assert_array_equal(found.constraints.iloc[:, 0], found.x["params_a"] - 0.5)
    assert found.constraints.shape == (30, 1 + by_sampler)


def search(**options):
    grids = [
        {"criterion": ["gini"], "max_depth": [None, 1, 2]},
        {"criterion": ["entropy"], "ccp_alpha": [0.0, 0.1]},
    ]
    fitted = GridSearchCV(DecisionTreeClassifier(random_state=0), grids, cv=2, refit=False, **options)
    return pd.DataFrame(fitted.fit(POINTS, VALUES > 15).cv_results_)


def test_a_search_tells_none_from_an_inactive_parameter(read):
    found = read((results := search(return_train_score=True)).to_csv())
    assert found.variables == {
        "param_criterion": {"choices": ["entropy", "gini"]},
        "param_max_depth": {"choices": ["1", "2", "None"], "conditional": True},
        "param_ccp_alpha": {"conditional": True},
    }
    assert found.x["param_max_depth"].cat.codes.tolist() == [2, 0, 1, -1, -1]
    np.testing.assert_array_equal(found.y, results["mean_test_score"])
    assert "--maximize" in found.hints[0]


def test_a_search_with_several_scores_asks(read):
    results = search(scoring=["accuracy", "f1"])
    with pytest.raises(InputError, match=r"The results are mean_test_accuracy, mean_test_f1$"):
        read(results)
    assert read(results, objectives=["mean_test_*"]).objectives.shape == (5, 2)


def test_ray_tunes_own_columns_are_neither_variables_nor_results(read):
    trials = pd.DataFrame({"error": VALUES, "timestamp": 1.7e9 + np.arange(30), "done": False})
    trials = trials.assign(
        training_iteration=[1, 4, 16] * 10, time_total_s=VALUES[::-1], pid=np.arange(30) % 4
    )
    trials[["config/net/width", "config/lr"]] = POINTS
    trials = trials.assign(**{"config/act": ["relu", "tanh"] * 15, "config/data": "/data"})
    found = read(trials)
    assert (list(found.x), found.y.name) == (["config/net/width", "config/lr", "config/act"], "error")
    assert found.y.count() == 30 and "--by training_iteration" in found.hints[0]
    with pytest.raises(InputError, match=r"The results are error, size$"):
        read(trials.assign(size=POINTS[:, 0]))


def ioh_log(root, problems, **options):
    logger = ioh.logger.Analyzer(root=str(root), folder_name="log", **options)
    for problem, points in problems:
        problem.attach_logger(logger)
        for point in points:
            problem(point)
        problem.reset()
        problem.detach_logger()
    logger.close()
    return root / "log"


ALL_POINTS = {"triggers": [ioh.logger.trigger.ALWAYS], "store_positions": True}


def test_iohprofilers_folder_json_and_file_give_each_run(read_all, tmp_path):
    problems = [ioh.get_problem(8, instance, 2) for instance in (4, 7)]
    extra = {"additional_properties": [ioh.logger.property.RAWYBEST]}
    other = (ioh.get_problem(8, 1, 3), np.c_[POINTS, VALUES])
    folder = ioh_log(tmp_path, [*((problem, POINTS) for problem in problems), other], **ALL_POINTS, **extra)
    files = sources_in([str(folder)])
    assert files == sources_in([str(next(folder.glob("*.json")))]) == sorted(map(str, folder.glob("*/*.dat")))
    found = read_all(Path(files[0]))
    assert list(found) == ["run 1 (instance 4)", "run 2 (instance 7)"]
    for sample, problem in zip(found.values(), problems, strict=True):
        np.testing.assert_allclose(sample.x, POINTS, atol=1e-6)
        np.testing.assert_allclose(sample.y, np.array(problem(POINTS)) - problem.optimum.y)
        assert not sample.hints
    as_csv = pd.read_csv(files[0], sep=" ").query("evaluations != 'evaluations'")
    assert [len(sample.y) for sample in read_all(as_csv).values()] == [30, 30]


def test_iohprofilers_json_says_that_a_problem_is_maximised(read, tmp_path):
    problem = ioh.get_problem(1, 1, 2, ioh.ProblemClass.PBO)
    folder = ioh_log(tmp_path, [(problem, (POINTS > 0).astype(int))], **ALL_POINTS)
    assert "--maximize" in read(next(folder.glob("*/*.dat"))).hints[0]


def test_iohprofilers_defaults_are_explained(read, tmp_path):
    runs = [(ioh.get_problem(1, 1, 2), POINTS)]
    with pytest.raises(InputError, match=r"no points.*store_positions=True"):
        read(next(ioh_log(tmp_path / "a", runs).glob("*/*.dat")))
    assert (
        "only improvements"
        in read(next(ioh_log(tmp_path / "b", runs, store_positions=True).glob("*/*.dat"))).hints[0]
    )


def test_a_json_that_was_cut_short_names_the_remedy(tmp_path):
    (tmp_path / "IOHprofiler_f1_Sphere.json").write_text('{"version": ')
    with pytest.raises(InputError, match=r"name its \.dat files"):
        sources_in([str(tmp_path)])


@pytest.fixture
def coco_log(tmp_path, monkeypatch):
    """The log files of two instances, and for each instance the objectives and constraints at POINTS."""

    def observed(suite, dim=2):
        monkeypatch.chdir(tmp_path)
        observer, calls = cocoex.Observer(cocoex.default_observers()[suite], "result_folder: log"), []
        for problem in cocoex.Suite(suite, "instances: 1-2", f"dimensions: {dim} function_indices: 2"):
            problem.observe_with(observer)
            points = np.tile(POINTS, dim // 2)
            calls.append(
                [(problem.constraint(x) if problem.number_of_constraints else [], problem(x)) for x in points]
            )
            problem.free()
        return [Path(file) for file in sources_in(["exdata/log"])], calls

    return observed


def rows_of(sample):
    distances = np.abs(sample.x.to_numpy()[:, None] - POINTS).max(axis=2)
    assert distances.min(axis=1).max() < 1e-4 and not sample.x.duplicated().any()
    return distances.argmin(axis=1)


@pytest.mark.parametrize("suffix", [".dat", ".tdat"])
@pytest.mark.parametrize("suite", ["bbob", "bbob-constrained"])
def test_cocos_logs_give_each_run_with_the_values_that_were_returned(read_all, coco_log, suite, suffix):
    (file,), calls = coco_log(suite)
    found = read_all(file.with_suffix(suffix))
    assert file.suffix == ".tdat" and list(found) == ["run 1", "run 2"]
    for sample, returned in zip(found.values(), calls, strict=True):
        constraints, values = zip(*(returned[row] for row in rows_of(sample)), strict=True)
        np.testing.assert_allclose(sample.y, values, rtol=1e-9)
        if suite == "bbob":
            assert sample.constraints is None
        else:
            np.testing.assert_array_equal(sample.constraints > 0, np.array(constraints) > 0)


def test_cocos_archive_gives_two_objectives(read, coco_log):
    files, calls = coco_log("bbob-biobj")
    for sample, returned in zip(map(read, files), calls, strict=True):
        np.testing.assert_allclose(sample.objectives, [returned[row][1] for row in rows_of(sample)])
    with pytest.raises(InputError, match=r"no points.*archive"):
        read(next(Path("exdata").glob("log/*/*_hyp.dat")))


def test_a_coco_log_without_points_is_refused(read, coco_log):
    (file,), _ = coco_log("bbob", dim=40)
    with pytest.raises(InputError, match="no points"):
        read(file)


@pytest.mark.parametrize(
    "workspace",
    [
        {"X": POINTS, "y": VALUES[:, None]},
        {"x": POINTS.T, "Y": VALUES},
        {"data": {"X": POINTS, "y": VALUES}},
        {"t": np.arange(500.0), "X": POINTS, "fitted": VALUES + 1, "y": VALUES, "title": "bowl"},
    ],
)
def test_a_workspace_gives_its_x_and_y(read, workspace):
    found = read(saved(savemat, workspace))
    np.testing.assert_array_equal(np.column_stack([found.x, found.y]), np.c_[POINTS, VALUES])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(savemat, {"X": POINTS, "y": VALUES[1:]}), r"shape \(30, 2\) and y \(29,\)"),
        (saved(savemat, {"X": np.ones((9, 9)), "Y": np.ones((9, 9))}), "meshgrid"),
        (saved(savemat, {"title": "bowl"}), "writetable"),
        (saved(savemat, {"X": POINTS, "y": VALUES})[:400], "damaged"),
        (b"MATLAB 7.3 MAT-file" + bytes(500), "'-v7'"),
    ],
    ids=range(5),
)
def test_a_workspace_that_holds_no_sample_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


X_FILE = pd.DataFrame(POINTS, columns=["a", "b"]).rename_axis("run").to_csv()
RESULTS = pd.Series(VALUES, name="drag").rename_axis("run")


@pytest.mark.parametrize(
    "content",
    [
        RESULTS.to_csv().encode(),
        RESULTS.to_csv(index=False).encode(),
        pd.Series(VALUES).to_csv().encode(),
        pd.Series(VALUES).to_csv(index=False).encode(),
        saved(np.savetxt, VALUES[None]),
        saved(np.save, VALUES),
    ],
    ids=range(6),
)
def test_y_comes_from_a_second_file(read, tmp_path, content):
    (tmp_path / "results").write_bytes(content)
    found = read(X_FILE, y=[str(tmp_path / "results")])
    np.testing.assert_array_equal(np.column_stack([found.x, found.y]), np.c_[POINTS, VALUES])


def test_a_lone_column_with_decimal_commas_asks_for_the_mark(read, tmp_path):
    RESULTS.to_csv(path := str(tmp_path / "y.txt"), index=False, header=False, decimal=",", sep=";")
    points = X_FILE.replace(",", ";").replace(".", ",")
    with pytest.raises(InputError, match="give --decimal ,"):
        read(points, y=[path])
    np.testing.assert_array_equal(read(points, y=[path], decimal=",").y, VALUES)


@pytest.mark.parametrize("failed", [0, 9, 29])
@pytest.mark.parametrize("word", ["nan", "failed"])
def test_a_failed_run_keeps_its_place_in_the_second_file(read, tmp_path, failed, word):
    results = RESULTS.where(RESULTS.index != failed)
    results.to_csv(tmp_path / "y.txt", index=False, header=False, na_rep=word)
    np.testing.assert_array_equal(read(X_FILE, y=[str(tmp_path / "y.txt")]).y, results)


def test_a_second_file_may_hold_objectives_and_constraints(read, tmp_path):
    pd.DataFrame({"drag": VALUES, "mass": VALUES**2, "g": VALUES - 9}).to_csv(tmp_path / "y.csv", index=False)
    found = read(X_FILE, y=[str(tmp_path / "y.csv")], objectives=["drag,mass"], constraints=["g"])
    assert (list(found.x), list(found.objectives), list(found.constraints)) == (
        ["a", "b"],
        ["drag", "mass"],
        ["g"],
    )


def test_a_status_in_the_second_file_counts(read, tmp_path):
    RESULTS.to_frame().assign(status=["crashed", *["ok"] * 29]).to_csv(tmp_path / "y.csv")
    found = read(X_FILE, y=[str(tmp_path / "y.csv")])
    assert (found.y.name, found.failures) == ("drag", {"status crashed": 1})


@pytest.mark.parametrize(
    ("results", "message"),
    [
        (RESULTS[1:], "it has 30 rows, but .* has 29"),
        (RESULTS[::-1], "run on line 2 is not that of the same row"),
        (RESULTS.to_frame().assign(mass=VALUES**2), "The results are drag, mass"),
        (None, "neither a file nor one of run, a, b"),
    ],
)
def test_a_second_file_that_does_not_fit_is_refused(read, tmp_path, results, message):
    if results is not None:
        results.to_csv(tmp_path / "y.csv")
    with pytest.raises(InputError, match=message):
        read(X_FILE, y=[str(tmp_path / "y.csv")])
