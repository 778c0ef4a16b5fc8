import doctest
import inspect
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import elahpc
from elahpc import InputError
from elahpc.sampling.designs import draw_design
from elahpc.sklearn import LandscapeFeatures


def sample_of(function, seed, rows=100):
    x = 10 * draw_design("lhs", rows, 2, seed) - 5
    return x, elahpc.problem(f"bbob.f{function:02}", 2, seed)(x)


LABELS = [1, 23] * 4
SAMPLES = [sample_of(function, seed + 1) for seed, function in enumerate(LABELS)]
STUDY = elahpc.Study(
    features=["r2_q", "beta_max", "ela_level.mmce_lda_50", {"family": "cm_grad", "blocks": 3}],
    dims=2,
    n=50,
    seed=5,
    scale_x="minmax",
    scale_y="minmax",
    replicates={"scheme": "subsample", "count": 3},
    problems={"suite": "bbob", "functions": [1, 23], "instances": [1, 2]},
)


def test_the_example_gives_what_it_shows():
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(LandscapeFeatures), {}, "", None, 0)
    assert example.examples and not doctest.DocTestRunner().run(example).failed


def test_a_pipeline_can_be_searched_cloned_and_pickled():
    pipeline = make_pipeline(LandscapeFeatures(), StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"landscapefeatures__features": ["regression", "nbc"]}, cv=2)
    search.fit(SAMPLES, LABELS)
    model = pickle.loads(pickle.dumps(search.best_estimator_))
    assert search.best_score_ == 1 and model.predict([sample_of(23, 20)]).tolist() == [23]
    assert list(model[:-1].get_feature_names_out()) == list(model[0].transform(SAMPLES).columns)
    with pytest.raises(NotFittedError):
        clone(model[0]).transform(SAMPLES)


def test_the_default_columns_are_finite_and_free_of_units():
    step = LandscapeFeatures()
    table = step.fit_transform(SAMPLES)
    moved = step.transform([(x * [1000, 0.25] + 7, 1e6 * y - 3) for x, y in SAMPLES])
    assert table.shape == (8, 28)
    pd.testing.assert_frame_equal(moved, table, rtol=1e-5)
    flat = [(SAMPLES[0][0], np.ones(100))]
    with pytest.warns(UserWarning) as said:
        filled = step.transform(flat)
    assert np.isfinite(filled).all(axis=None) and filled.at[0, "r2_q"] == table["r2_q"].median()
    assert "y is constant" in str(said[0].message) and "medians from training" in str(said[-1].message)
    with pytest.warns(UserWarning, match="NaN for"):
        assert np.isnan(step.set_params(finite=False).transform(flat).at[0, "r2_q"])


@pytest.mark.parametrize("source", ["study", "store"])
def test_a_new_sample_gets_the_very_values_of_the_study_that_trained_it(source, tmp_path, client):
    elahpc.run(STUDY, store := tmp_path / "train.zarr", client, progress=False)
    table = elahpc.table(store, values="estimates")
    step = LandscapeFeatures(study=STUDY if source == "study" else store, bounds=(-5, 5))
    trained = step.fit_transform(table)
    shutil.rmtree(store)
    x = 10 * draw_design("lhs", 100, 2, 5) - 5
    samples = [(x, elahpc.problem(row.function, 2, row.instance)(x)) for row in table.itertuples()]
    pd.testing.assert_frame_equal(step.transform(samples), trained, check_column_type=False)
    with pytest.warns(UserWarning, match="no sample of about 300 rows in 2 variables"):
        step.transform([sample_of(1, 1, 300)])


def test_a_sample_may_bring_its_function():
    x, y = SAMPLES[0]
    given = {"X": x, "y": y, "function": elahpc.problem("bbob.f01", 2, 1), "batch": True}
    assert LandscapeFeatures("ela_conv.conv_prob").fit_transform([given]).iat[0, 0] > 0.99


def test_a_store_s_own_feature_is_not_imported():
    with pytest.raises(InputError, match="opening a store runs no code"):
        LandscapeFeatures(study=elahpc.__path__[0] + "/../tests/data/format1_killed.zarr").fit(SAMPLES)


@pytest.mark.parametrize(
    ("step", "samples", "message"),
    [
        (LandscapeFeatures(), SAMPLES[0], r"sample 0 \(counted from 0\): must be \(X, y\)"),
        (LandscapeFeatures(), [], "needs a list of samples"),
        (LandscapeFeatures(), pd.DataFrame(SAMPLES[0][0]), "has none of the features"),
        (LandscapeFeatures("fdc"), [SAMPLES[0], (SAMPLES[0][0], [1, 2])], "sample 1 .* 100 rows but y has 2"),
        (LandscapeFeatures(study=STUDY, scale_y="none"), SAMPLES, "but the study has 'minmax'"),
    ],
)
def test_wrong_input_names_its_cause(step, samples, message):
    with pytest.raises(InputError, match=message):
        step.fit(samples)
