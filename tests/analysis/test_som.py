import numpy as np
import pytest
from scipy.spatial.distance import cdist

from elahpc.analysis.statistics.partitions import adjusted_rand, davies_bouldin, ward_partitions
from elahpc.analysis.statistics.som import Lattice, nearest_units, train_steps, trained_codebook
from tests.analysis.synthetic import reference_cases

CASES = pytest.mark.parametrize("case", reference_cases("som_ward"), ids=lambda case: case["topology"])


@CASES
def test_training_equals_kohonen(case):
    lattice, data, order = (
        Lattice(case["width"], case["height"], case["topology"]),
        np.array(case["data"]),
        case["order"],
    )
    assert lattice.start_radius == pytest.approx(case["start_radius"])
    codebook = np.array(case["initial_codebook"])
    for first in (0, 100):
        codebook = train_steps(
            data, codebook, lattice, np.array(order[first : first + 100]), first, len(order)
        )
    np.testing.assert_allclose(codebook, case["codebook"], atol=1e-10, rtol=0)
    np.testing.assert_allclose(lattice.u_matrix(codebook), case["u_matrix"], atol=1e-10, rtol=0)
    assert nearest_units(data, codebook).tolist() == case["best_unit"]


@CASES
def test_clusters_and_their_index_equal_nbclust(case):
    codebook = np.array(case["codebook"])
    partitions = ward_partitions(codebook, range(2, 9))
    scores = {str(count): davies_bouldin(codebook, labels) for count, labels in partitions.items()}
    assert scores == pytest.approx(case["davies_bouldin"], abs=5.1e-5)
    assert adjusted_rand(partitions[case["best_k"]], np.array(case["partition"])) == 1


def test_single_precision_on_several_tiles_equals_the_plain_rule():
    generator, lattice = np.random.default_rng(1), Lattice(19, 14)
    data, start = generator.random((60, 5)), generator.random((lattice.units, 5))
    places = np.column_stack(np.divmod(np.arange(lattice.units), lattice.width))
    gaps, plain = cdist(places, places, "chebyshev"), start.copy()
    for step, row in enumerate(data):
        radius = np.quantile(gaps, 2 / 3) * (1 - step / 60)
        pulls = np.exp(
            -(gaps[cdist([row], plain).argmin()] ** 2) / (2 * (radius if radius >= 1 else 0.5) ** 2)
        )
        plain += (0.1 - 0.09 * step / 60) * pulls[:, None] * (row - plain)
    np.testing.assert_allclose(
        train_steps(data.astype(np.float32), start, lattice, np.arange(60), 0, 60), plain, atol=1e-5
    )


def test_the_published_map_has_kohonens_start_radius():
    assert Lattice(75, 75).start_radius == 43
    assert Lattice(75, 75, "hexagonal").start_radius == pytest.approx(44.51, abs=0.005)


def test_a_map_follows_its_seed_and_reports_each_pass():
    data, passes = np.random.default_rng(1).random((80, 3)), []
    first, again, other = (
        trained_codebook(data, Lattice(5, 4), 5, seed, passes.append) for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).any()
    assert passes == [1] * 15


def test_the_adjusted_rand_index_of_a_worked_example():
    # 2 of 15 pairs are together in both; 6 and 3 in each: (2 - 1.2) / (4.5 - 1.2)
    assert adjusted_rand(np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 2, 2])) == pytest.approx(8 / 33)
