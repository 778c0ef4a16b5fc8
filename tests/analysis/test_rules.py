import numpy as np
import pytest
from scipy import stats

from elahpc import InputError, analysis
from elahpc.analysis.reliability.rules import QUESTIONS
from tests.analysis.synthetic import planted, results


@pytest.fixture(scope="module")
def study():
    generator, shape = np.random.default_rng(1), (40, 4, 1, 3, 20)
    good = planted(generator, shape=shape)
    features = {
        "good": good,
        "copy": good + planted(generator, 0, noise=0.1, shape=shape),
        "other": planted(generator, noise=0.15, shape=shape),
        "noisy": planted(generator, noise=0.6, shape=shape),
        "by_instance": planted(generator, instance=0.9, shape=shape),
        "by_size": planted(generator, size=0.6, shape=shape),
        "constant": np.ones(shape),
        "absent": np.full(shape, np.nan),
        "patchy": np.where(generator.random(shape) < 0.3, np.nan, planted(generator, shape=shape)),
    }
    return analysis.open_results(results(features))


def test_each_planted_fault_fails_its_own_question(study):
    table = analysis.verdict(study)
    failed = {
        name: [q for q in QUESTIONS if not row[q]] for name, row in table[QUESTIONS].fillna(True).iterrows()
    }
    assert failed["good"] == []
    assert failed["noisy"] == ["low_variance"]
    assert failed["by_instance"] == ["stable_across_instances"]
    assert failed["by_size"] == ["stable_across_sizes"]
    assert failed["constant"] == ["differs_between_functions"]
    assert list(table.index[table["reliable"]]) == ["good", "copy", "other"]


def test_a_few_extreme_functions_do_not_hide_the_noise_on_all_others():
    values = planted(np.random.default_rng(1), noise=0.6, shape=(40, 1, 1, 1, 200))
    values[:2] += 1000
    row = analysis.verdict(results({"a": values}, scheme="independent")).loc["a"]
    assert row["noise_share"] < 0.001 and not row["low_variance"]
    assert row["typical_noise_share"] == pytest.approx(
        0.36 / (0.36 + stats.iqr(values.mean(axis=-1), scale="normal") ** 2), rel=0.05
    )


def test_the_selection_passes_over_a_correlated_feature(study):
    table = analysis.verdict(study)
    assert list(table.index[table["selected"]]) == ["good", "other"]
    assert table.at["copy", "correlated_with"] == "good"


def test_thresholds_move_the_verdict(study):
    assert analysis.verdict(study, thresholds=analysis.Thresholds(max_noise=0.6)).at["noisy", "selected"]
    assert analysis.verdict(study, thresholds=analysis.Thresholds(max_selected=1))["selected"].sum() == 1
    with pytest.raises(InputError, match="max_noise must be from 0 to 1"):
        analysis.Thresholds(max_noise=10)


def test_questions_that_a_study_cannot_answer_stay_open():
    row = analysis.verdict(results({"a": planted(np.random.default_rng(1), shape=(9, 1, 1, 1, 9))})).loc["a"]
    assert row[QUESTIONS].isna().tolist() == [False, False, True, True]
    assert row["reliable"]
    assert not analysis.verdict(results({"a": np.ones((1, 1, 1, 1, 1))})).at["a", "reliable"]
