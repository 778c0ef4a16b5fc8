import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from elahpc import InputError, analysis
from elahpc.analysis.statistics.partitions import adjusted_rand
from elahpc.analysis.suite.representatives import pick

CLUSTERS, RUNS = 6, 10
QUICK = {"passes": 20, "seeds": 2}
LABELS = [f"{suite}.f{number:02}" for suite in ("cec2014", "bbob", "classic") for number in range(1, 13)]
TRUTH = np.arange(len(LABELS)) % CLUSTERS


def runs_around(labels, centres, generator):
    values = np.repeat(centres, RUNS, axis=0) + generator.normal(0, 0.01, (len(labels) * RUNS, CLUSTERS))
    return pd.DataFrame(values).add_prefix("m").assign(function=np.repeat(labels, RUNS))


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(1)
    return runs_around(
        LABELS, np.eye(CLUSTERS)[TRUTH] + generator.normal(0, 0.03, (len(LABELS), CLUSTERS)), generator
    )


@pytest.fixture(scope="module")
def choice(table):
    return analysis.select_suite(table, test_suite=True, **QUICK)


def planted_clusters(rows):
    return sorted(TRUTH[LABELS.index(function)] for function in rows["function"])


@pytest.mark.parametrize("size", [None, CLUSTERS])
def test_planted_clusters_are_recovered(table, size):
    choice = analysis.select_suite(table, size=size, **QUICK)
    assert planted_clusters(choice["suite"]) == list(range(CLUSTERS))
    problems = choice["problems"].set_index("function").loc[LABELS]
    assert adjusted_rand(problems["cluster"], TRUTH) == 1
    assert list(choice["stability"]["adjusted_rand"]) == [1, 1]


def test_training_and_test_suites_are_disjoint_and_each_covers_every_cluster(choice):
    suite = choice["suite"]
    assert not suite.duplicated(["function", "instance"]).any()
    assert [planted_clusters(rows) for _, rows in suite.groupby("role")] == [list(range(CLUSTERS))] * 2
    assert suite["function"].str.startswith("classic.").all()


def test_size_map_and_preference_can_be_fixed(table):
    choice = analysis.select_suite(
        table, size=4, map_size=(8, 5), topology="hexagonal", prefer=["cec"], **QUICK
    )
    assert len(choice["units"]) == 40
    assert choice["suite"]["function"].str.startswith("cec2014.").tolist() == [True] * 4


def test_coverage_is_the_distance_to_the_nearest_member_and_beats_random_suites(choice):
    medians, row = choice["medians"], choice["coverage"].loc["chosen suite"]
    members = medians.loc[list(choice["suite"].query("role == 'suite'")["function"])]
    gaps = cdist(medians, members).min(axis=1) / np.sqrt(CLUSTERS)
    assert (row["mean"], row["worst"]) == pytest.approx((gaps.mean(), gaps.max()))
    assert row["percent_of_random_beaten"] > 90


def test_own_problems_from_another_source_take_part_and_find_their_likes(table):
    twin = table[table["function"] == "bbob.f03"].drop(columns="function").median()
    own = runs_around(["wing", "odd"], [twin, np.full(CLUSTERS, 0.6)], np.random.default_rng(2))
    choice = analysis.select_suite([table, own], prefer=["own"], **QUICK)
    nearest = choice["resemblances"].groupby("function").first()
    assert nearest.loc["wing", ["benchmark", "resembles"]].tolist() == ["bbob.f03", True]
    assert not nearest.at["odd", "resembles"]
    assert "wing" in list(choice["suite"]["function"])


def test_awkward_measures_follow_the_stated_rule(table):
    generator, rows = np.random.default_rng(3), np.arange(len(table))
    by_problem = np.repeat(generator.normal(size=(3, len(LABELS))), RUNS, axis=1)
    awkward = table.assign(
        constant=1 + 1e-15 * by_problem[0],
        blind=np.tile(generator.random(RUNS), len(LABELS)),
        copy=table["m0"] ** 3 + 0.1 * np.tile(np.arange(RUNS), len(LABELS)),
        absent=np.where(rows % 3, by_problem[0], np.nan),
        gaps=np.where(rows < 15, np.nan, np.where(rows == 40, np.inf, by_problem[1])),
        huge=np.where(rows == 0, 1e300, by_problem[2]),
    )
    choice = analysis.select_suite(awkward, **QUICK)
    measures = choice["measures"]
    assert measures["dropped"][~measures["kept"]].to_dict() == {
        "constant": "inexpressive",
        "blind": "inexpressive",
        "copy": "redundant",
        "absent": "too often NaN",
    }
    assert measures.at["copy", "represented_by"] == "m0"
    assert measures.loc["gaps", ["nan", "infinite"]].tolist() == [15, 1]
    assert list(measures.index[measures["kept"] & (measures["scaling"] == "ranks")]) == ["huge"]
    assert np.isfinite(choice["codebook"]).all(axis=None)


def test_a_problem_at_another_dim_is_left_out_with_a_warning(table):
    with pytest.warns(UserWarning, match="such as wing"):
        choice = analysis.select_suite([table, table.head(RUNS).assign(function="wing", dim=7)], **QUICK)
    assert list(choice["left_out"]["function"]) == ["wing"]


def test_a_cluster_that_is_no_problems_majority_still_gets_one():
    shares = np.array([[1, 0, 0], [0.6, 0.4, 0], [0.9, 0.1, 0], [1, 0, 0]])
    distances = np.array([[0, 9, 0], [1, 9, 9], [2, 1, 5], [3, 9, 4]])
    arguments = shares, distances, np.zeros(4), np.array(list("abcd"))
    assert pick(*arguments) == {0: (0, "most of its runs"), 1: (1, "some of its runs")}
    assert pick(*arguments, fill=[2])[2] == (3, "nearest unused")


@pytest.mark.parametrize(
    "options, message",
    [
        ({"size": 19, "test_suite": True}, "size must be from 2 to 18"),
        ({"prefer": ["bbbo"]}, "did you mean 'bbob'"),
        ({"map_size": (1000, 5)}, "each side"),
        ({"passes": 0}, "passes"),
        ({"n": 800}, "no finished results with n = 800"),
        ({"features": ["m9"]}, "unknown feature of these results"),
    ],
)
def test_bad_options_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        analysis.select_suite(table, **options)
