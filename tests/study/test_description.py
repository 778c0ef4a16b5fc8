import pickle
import time
from pathlib import Path

import pytest

import elahpc
from elahpc import InputError, Study
from elahpc.study.resolved import resolve

GOOD = 'dims = [2]\nn = [50]\n[[problems]]\nsuite = "bbob"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feature = ['fdc']\n" + GOOD, "unknown key 'feature'; did you mean 'features'?"),
        ("features = ['r2_qj']\n" + GOOD, "features[1]: unknown feature 'r2_qj'; did you mean 'r2_q"),
        ("design = 'sobel'\n" + GOOD, "design: unknown design 'sobel'; did you mean 'sobol'?"),
        ("scale_y = 'min_max'\n" + GOOD, "did you mean 'minmax'?"),
        (GOOD + "[replicates]\nscheme = 'bootstap'", "did you mean 'bootstrap'?"),
        (GOOD + "[replicates]\ncount = 0", "count: must be at least 1"),
        (GOOD + "[replicates]\ncount = 1e9", "over the limit of 100,000"),
        (GOOD + "[replicates]\nfraction = 0.3", "only with scheme = 'subsample'"),
        (GOOD.replace("bbob", "bobb"), "problems[1]: unknown suite 'bobb'; did you mean 'bbob'?"),
        (GOOD + "functions = [25]", "no function 25; the nearest is 24"),
        (GOOD + "instance = [1]", "did you mean 'instances'?"),
        (GOOD + "bounds = [0, 1]", "'bounds' does not go with 'suite'"),
        (GOOD.replace("[2]", "[2.5]"), "dims[1]: needs a whole number, not 2.5"),
        (GOOD.replace("[2]", "[1]"), "bbob.f01 is defined at dim 2 to"),
        (GOOD.replace("[2]", "[]"), "dims: must not be empty"),
        (GOOD.replace("[50]", "[1500000]"), "n: at dim 2, a sample of 3,000,000 rows is over the limit"),
        (GOOD.replace("n = [50]\n", ""), "n: is missing"),
        ("n = 50\n[[problems]]\ncallable = 'model:drag'", "a callable needs bounds"),
        ("n = 50\n[[problems]]\ncallable = 'model.drag'\nbounds = [[0, 1]]", "needs 'module:function'"),
        ("dims = [2", "is not valid TOML"),
    ],
)
def test_a_bad_file_gets_the_key_the_cause_and_the_nearest_name(cli, tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    result = cli("plan", "study.toml", cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr.startswith("error: study.toml")
    assert message in result.stderr


def test_a_file_from_windows_equals_the_same_keys_in_python(tmp_path):
    (tmp_path / "study.toml").write_bytes(GOOD.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (
        resolve(Study.load(tmp_path / "study.toml")).keys
        == resolve(Study(dims=2, n=50, problems={"suite": "bbob"})).keys
    )


@pytest.fixture(scope="module")
def plans():
    return {name: Study.load(name).plan() for name in ("munoz2021", "munoz2021_large", "lang2021")}


def test_the_presets_are_the_published_studies(plans):
    assert plans["munoz2021"].vectors == 14_400_000
    assert plans["lang2021"].vectors == 112_200
    assert plans["munoz2021_large"].cells["rows"].max() == 400_000
    with pytest.raises(InputError, match="did you mean 'munoz2021'"):
        Study.load("munoz")


def test_select_narrows_a_copy():
    whole = Study.load("munoz2021")
    part = whole.select(dims=[5, 2], n=100, replicates=7, functions=[1, "f08", "bbob.f24"], instances=[2, 3])
    assert part.plan().vectors == 2 * 7 * 3 * 2
    assert (part.dims, whole.dims) == ((2, 5), (2, 5, 10, 20))
    with pytest.raises(InputError, match="no instance 16"):
        whole.select(instances=16)


def test_a_worker_of_munoz2021_and_of_its_large_sizes_is_planned_under_2_gb(plans):
    assert plans["munoz2021"].memory_per_worker < 2e9
    assert plans["munoz2021_large"].memory_per_worker < 2e9


def test_the_plan_knows_quadratic_features_and_the_cubic_design():
    study = Study(dims=10, n=[2000, 4000], features="nbc", design="improved_lhs", problems={"suite": "bbob"})
    cells = study.plan().cells
    features = cells["core_hours"] - cells["of_which_designs"]
    assert cells["of_which_designs"].iloc[1] / cells["of_which_designs"].iloc[0] > 6
    assert features.iloc[1] / features.iloc[0] > 2.5


def test_the_plan_costs_an_own_feature_by_a_trial():
    def slow(x, y):
        time.sleep(0.02)
        return 1.0

    study = Study(dims=2, n=50, features=slow, replicates=1000, problems={"suite": "bbob"})
    assert study.plan().core_hours >= 24 * 1000 * 0.02 / 3600


def test_ranges_stand_for_their_numbers():
    study = Study(dims=2, n=9, problems={"suite": "bbob", "functions": "2-3", "instances": ["1-3", 71]})
    assert resolve(study).problems.keys == [(f"bbob.f0{f}", i) for f in (2, 3) for i in (1, 2, 3, 71)]
    assert resolve(study.select(functions=2, instances="2-3")).problems.keys == [
        ("bbob.f02", 2),
        ("bbob.f02", 3),
    ]
    for bad in ("5-1", "1-999999999999"):
        with pytest.raises(InputError, match=f"instances: the range {bad} must rise"):
            Study(dims=2, n=9, problems={"suite": "bbob", "instances": bad})


def test_a_study_that_has_been_planned_can_be_pickled():
    study = Study.load("quick")
    vectors = study.plan().vectors
    assert pickle.loads(pickle.dumps(study)).plan().vectors == vectors


def test_a_copy_with_other_keys_forgets_what_was_planned_and_is_validated():
    study = Study(dims=2, n=9, features="fdc", replicates=2, problems={"suite": "bbob", "functions": 1})
    study.plan()
    other = study.model_copy(update={"seed": 2, "dims": [3]})
    fresh = Study(dims=3, n=9, features="fdc", replicates=2, problems=study.problems, seed=2)
    assert resolve(other).recipe.seed == 2 and resolve(other).cells == resolve(fresh).cells
    with pytest.raises(InputError, match="design"):
        study.model_copy(update={"design": "sobel"})


@pytest.mark.parametrize("kind", ["suite", "callable"])
def test_a_dict_feature_that_raises_on_the_made_up_sample_is_tried_on_the_studys(kind):
    def large(x, y):
        return {"far": y[150], "near": y[0]}

    problems = {"suite": "bbob"} if kind == "suite" else {"callable": sum, "bounds": (0, 1)}
    study = Study(dims=2, n=[10, 90], features=large, problems=problems)
    assert resolve(study).recipe.selection.names == ("large.far", "large.near")


def test_a_study_is_plain_data_that_planning_does_not_change():
    study = Study.load("quick")
    before = pickle.dumps(study)
    study.plan()
    assert pickle.dumps(study) == before and set(vars(study)) == set(Study.model_fields)
    assert not Study.__private_attributes__


def test_modules_are_found_beside_the_file_or_in_the_folders_that_it_names(tmp_path):
    (tmp_path / "code").mkdir()
    for name, keys in (("beside_study", ""), ("code/below_study", 'module_folders = ["code"]\n')):
        (tmp_path / f"{name}.py").write_text("def low(x, y):\n    return y.min()\n")
        (tmp_path / "study.toml").write_text(f"{keys}features = ['{Path(name).name}:low']\n{GOOD}")
        resolved = resolve(Study.load(tmp_path / "study.toml").select(n=20))
        assert resolved.recipe.selection.names == ("low",) and "module_folders" not in resolved.keys


@pytest.mark.parametrize("name", [8, "8", "f8", "f08", "bbob.f08"])
def test_a_function_has_the_same_names_in_a_study_a_selection_and_results(name):
    keys = {"dims": 2, "n": 9, "features": "fdc", "replicates": 1}
    whole = Study(**keys, problems={"suite": "bbob", "functions": "7-9"})
    for results in (
        elahpc.dataset(Study(**keys, problems={"suite": "bbob", "functions": name})),
        elahpc.dataset(whole.select(functions=name)),
        elahpc.analysis.open_results(elahpc.dataset(whole), functions=[name]),
    ):
        assert list(elahpc.table(results)["function"]) == ["bbob.f08"]
