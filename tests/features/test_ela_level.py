import numpy as np
import pytest

import elahpc
from elahpc.kernels.classifiers import discriminants, mixture, prototypes
from elahpc.kernels.classifiers.prototypes import SLOTS, TRIES
from elahpc.kernels.distances import nearest_neighbours
from tests.features.flacco_reference import EXPECTED, INTERMEDIATES, read_sample

PERCENTS = (10, 25, 50)


def fixed_folds(name, percent):
    x, y = read_sample(name)
    return discriminants.make_folds(x, np.arange(len(y)), 10), y < np.quantile(y, percent / 100)


@pytest.mark.parametrize("name", EXPECTED)
def test_means_over_seeds_agree_with_flacco_within_four_standard_errors(name):
    x, y = read_sample(name)
    means = sum(elahpc.compute_features(x, y, "ela_level", seed=seed) for seed in range(20)) / 20
    for measure, mean in means.items():
        known = EXPECTED[name][measure]
        assert mean == pytest.approx(known["mean"], abs=1.3 * known["sd"] + 1e-3), measure


def test_the_seed_decides():
    x, y = read_sample("f16_d10_i1_n600")
    first, again, other = (elahpc.compute_features(x, y, "ela_level", seed=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("percent", PERCENTS)
@pytest.mark.parametrize("name", EXPECTED)
def test_lda_and_qda_on_fixed_folds_equal_r(name, percent):
    folds, low = fixed_folds(name, percent)
    moments, known = discriminants.class_moments(folds, low), INTERMEDIATES[name]["level_fixed_folds"]
    for kind, margins in (("lda", discriminants.lda_margins), ("qda", discriminants.qda_margins)):
        rate = discriminants.error_rate(folds, low, margins(folds, moments))
        assert rate == pytest.approx(known[f"ela_level.mmce_{kind}_{percent}"], rel=1e-12)


@pytest.mark.parametrize("percent", PERCENTS)
@pytest.mark.parametrize("name", EXPECTED)
def test_mda_from_a_fixed_start_equals_r(name, percent):
    folds, low = fixed_folds(name, percent)
    z, classes = folds.points, mixture.tile_classes(folds, low[None])
    sums = np.array([[[z[low == kind][start::3].sum(axis=0) for start in range(3)] for kind in (0, 1)]])
    none_held_out = classes._replace(fold=classes.fold + 1)
    scores = mixture.fit_mixture(none_held_out, sums, (z.T @ z)[None], folds.floors)
    shares, known = (
        mixture.share_of_low(scores, z.T[None])[0, 0],
        INTERMEDIATES[name]["mda_fixed_start"][str(percent)],
    )
    np.testing.assert_allclose(shares[:3], known["p_low_first_3_rows"], rtol=1e-7)
    assert np.sum((shares > 0.5) != low) == known["training_errors"]


def plain_lvq(x, low, start, shown):
    centres, kinds, rates = x[start], low[start], np.full(len(start), 0.3)
    for row in shown[: 40 * len(start)]:
        nearest = np.argmin(np.sum((centres - x[row]) ** 2, axis=1))
        sign = 1 if kinds[nearest] == low[row] else -1
        centres[nearest] += sign * rates[nearest] * (x[row] - centres[nearest])
        rates[nearest] = min(0.3, rates[nearest] / (1 + sign * rates[nearest]))
    for step, row in enumerate(shown[40 * SLOTS :][: 100 * len(start)]):
        squares = np.sum((centres - x[row]) ** 2, axis=1)
        pair, rate = np.argsort(squares)[:2], 0.03 * (1 - step / (100 * len(start)))
        right = kinds[pair] == low[row]
        if right.all():
            centres[pair] += 0.1 * rate * (x[row] - centres[pair])
        elif right.any() and squares[pair[0]] / squares[pair[1]] > 7 / 13:
            centres[pair] += np.where(right, rate, -rate)[:, None] * (x[row] - centres[pair])
    return centres


def test_prototypes_move_as_in_the_plain_loop():
    folds, _ = fixed_folds("f01_d5_i1_n253", 25)
    low = np.array([fixed_folds("f01_d5_i1_n253", percent)[1] for percent in (10, 25, 50)])
    random, starts = np.random.default_rng(0), np.full((3, 20, SLOTS), -1)
    for attempt, start in enumerate(starts.reshape(-1, SLOTS)):
        start[: 2 + attempt % 5] = random.choice(low.shape[1], 2 + attempt % 5, replace=False)
    training = prototypes.draw_training_rows(folds, random)
    centres = prototypes.train(folds, training, low, starts)[0].reshape(*starts.shape, -1)
    for cut, attempt in np.ndindex(3, 20):
        shown, start = training.pools[attempt // TRIES, training.drawn[attempt]], starts[cut, attempt]
        assert (folds.fold_of[shown] != attempt // TRIES).all()
        expected = plain_lvq(folds.points[:, 1:], low[cut], start[start >= 0], shown)
        np.testing.assert_allclose(centres[cut, attempt, start >= 0], expected, rtol=1e-3, atol=1e-4)


def test_prototypes_start_at_distinct_training_rows_among_their_own_kind():
    folds, low = fixed_folds("f10_d10_i1_n500", 50)
    near = nearest_neighbours(read_sample("f10_d10_i1_n500")[0]).rows
    starts = prototypes.draw_starts(
        folds, low, np.tile([0.75, 0.25], (10, 1)), near, np.random.default_rng(0)
    )
    for attempt, start in enumerate(starts):
        training = folds.fold_of != attempt // TRIES
        assert training[start].all()
        assert len(set(start)) == SLOTS
        assert low[start].tolist() == [False] * 4 + [True] * 2  # 4.5 and 1.5 round to even
        assert all(np.sum(low[near[row][training[near[row]]][:5]] == low[row]) >= 3 for row in start)


@pytest.mark.filterwarnings("ignore:NaN for")
def test_classifiers_without_errors_have_no_ratio():
    x = np.random.default_rng(0).random((200, 2)) + np.repeat([[0], [50]], 100, axis=0)
    found = elahpc.compute_features(x, x[:, 0], ["ela_level.mmce_mda_50", "ela_level.lda_qda_50"])
    assert found["ela_level.mmce_mda_50"] == 0
    assert "0/0" in found.attrs["reasons"]["ela_level.lda_qda_50"]
