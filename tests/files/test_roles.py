"""Objectives, constraints and declared variables, and the warning about columns that behave like results."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import elahpc
from elahpc.errors import InputError

ROWS = 60
RANDOM = np.random.default_rng(0)
BEAMS = elahpc.design({"width": (1, 5), "gap": (1, 9)}, ROWS).drop(columns=["id", "y"])
BEAMS["cost"] = BEAMS["width"] ** 2 * BEAMS["gap"]
STRESS = (900 / BEAMS["width"]).round(-1)
SOLVERS = RANDOM.choice(["adam", "sgd", "none"], ROWS)
GOOD = np.arange(ROWS) % 3 > 0


@pytest.mark.parametrize(
    ("text", "name", "feasible"),
    [
        ("stress<=300", "stress<=300", STRESS <= 300),
        ("STRESS ≤ 3e2", "stress<=3e2", STRESS <= 300),
        ("stress<300", "stress<300", STRESS < 300),
        ("stress>=300", "stress>=300", STRESS >= 300),
        ("str*>300", "stress>300", STRESS > 300),
        ("stress", "stress", STRESS <= 0),
    ],
)
def test_a_constraint_is_feasible_where_it_is_at_most_zero(read, text, name, feasible):
    found = read(BEAMS.assign(stress=STRESS), constraints=[text])
    assert (STRESS == 300).any() and (found.constraints[name] <= 0).tolist() == feasible.tolist()
    assert (list(found.x), found.y.name, found.equalities, found.doubts) == (
        ["width", "gap"],
        "cost",
        None,
        [],
    )


def test_equalities_stand_apart_and_a_column_may_have_two_limits(read):
    found = read(BEAMS.assign(stress=STRESS), constraints=["stress>=200,stress<=400", "stress==300"])
    np.testing.assert_array_equal(found.constraints, np.c_[200 - STRESS, STRESS - 400])
    np.testing.assert_array_equal(found.equalities["stress==300"], STRESS - 300)


def test_a_pattern_passes_over_named_variables_and_warns_of_others(read):
    table = BEAMS.assign(g1=STRESS - 300, g2=200 - STRESS)
    assert list(read(table, x=["width,gap"], constraints=["g*"]).constraints) == ["g1", "g2"]
    assert not read(BEAMS.assign(g=BEAMS["gap"] - 5), constraints=["g"]).doubts
    assert read(table, constraints=["g*"]).doubts[0].startswith("gap is left out as a constraint")


@pytest.mark.parametrize(
    ("name", "answers", "text"),
    [
        ("ok", ("yes", "no"), "ok==yes"),
        ("ok", (True, False), "ok"),
        ("is_feasible", (1, 0), "is_feasible"),
        ("infeasible", (0, 1), "infeasible"),
        ("buckles", ("N", "Y"), "buckles==no"),
        ("buckles", (False, True), "buckles!=1"),
        ("holds", (1.0, 0.0), "holds==1"),
        ("status", ("Pass", "fail"), "status==pass"),
    ],
)
def test_a_yes_or_no_column_is_zero_where_feasible(read, name, answers, text):
    found = read(BEAMS.assign(**{name: np.where(GOOD, *answers)}), constraints=[text])
    np.testing.assert_array_equal(found.constraints.iloc[:, 0], ~GOOD)
    assert (found.y.count(), list(found.x), found.equalities) == (ROWS, ["width", "gap"], None)


def test_an_infeasible_row_without_y_is_no_failure(read):
    table = BEAMS.assign(cost=BEAMS["cost"].where(GOOD), g=np.where(GOOD, -2.0, 3.0))
    table.loc[[0, 1], "g"] = -1, np.nan
    found = read(table, constraints=["g"])
    assert (len(found.y), found.y.count(), found.failures) == (ROWS, 40, {"empty": 1})
    assert "A constraint is missing on line 3." in found.remarks


def test_objectives_are_one_sample_for_each_group_and_fail_together(read_all):
    table = BEAMS.assign(stress=STRESS.where(STRESS.index != 1), alloy=GOOD)
    found = read_all(table, objectives=["stress,cost"], by=["alloy"])["alloy=True"]
    np.testing.assert_array_equal(found.objectives[1:], table.loc[GOOD, ["stress", "cost"]][1:])
    assert found.objectives.iloc[0].isna().all() and found.y.equals(found.objectives["stress"])
    assert (list(found.x), found.failures) == (["width", "gap"], {"empty": 1})


def test_text_is_a_variable_only_when_declared(read):
    table = BEAMS.assign(solver=SOLVERS)
    assert "solver (text, such as" in (remark := read(table).remarks[-1]) and "--categorical" in remark
    for reading in (
        {"categorical": ["solver"]},
        {"categorical": ["s*"]},
        {"categorical": ["4"], "x": ["1,2"]},
    ):
        found = read(table, **reading)
        assert found.variables == {"solver": {"choices": ["adam", "none", "sgd"]}}
        assert found.x["solver"].dtype == "category" and found.x["solver"].tolist() == SOLVERS.tolist()


def test_labels_that_may_be_one_are_pointed_out(read):
    found = read(BEAMS.assign(solver=["Adam", "adam", "8", "8.0"] * 15), categorical=["solver"])
    assert found.variables["solver"]["choices"] == ["8", "Adam", "adam"]
    assert found.hints[0].startswith("'Adam' and 'adam' count as two labels of solver")


def test_declared_choices_keep_their_type_and_order(read):
    declared = {"choices": [32, 8, "auto"], "ordered": True, "conditional": True}
    found = read(BEAMS.assign(batch=["8.0", "AUTO", "32", ""] * 15), variables=[("batch", declared)])
    assert found.variables == {"batch": declared} and found.x["batch"].cat.codes[:4].tolist() == [1, 2, 0, -1]
    assert "missing" not in " ".join(found.remarks)


def test_an_undeclared_variable_with_many_gaps_gets_a_hint(read):
    (hint,) = read(BEAMS.assign(gap=BEAMS["gap"].where(GOOD))).hints
    assert "--var 'gap=LOW:HIGH if NAME=VALUE'" in hint


def test_declarations_add_up_and_overrule_guesses(read):
    table = BEAMS.assign(seed=RANDOM.integers(1, 99, ROWS))
    found = read(table, variables=[("*", {"log": True}), ("seed", {"integer": True})])
    assert found.variables == {
        "width": {"log": True},
        "gap": {"log": True},
        "seed": {"log": True, "integer": True},
    }


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({"constraints": ["buckles"]}, "which value of buckles is feasible.*'buckles==0' or 'buckles==1'"),
        ({"constraints": ["solver"]}, "which value of solver is feasible"),
        ({"constraints": ["solver==adamw"]}, "never has that value; it has adam, none, sgd"),
        ({"constraints": ["solver<=3"]}, "holds text"),
        ({"constraints": ["stress<=3,5"]}, "with a number such as"),
        ({"constraints": ["stress<=gap"]}, "with a number such as"),
        ({"constraints": ["stress<="]}, "a column, a sign and a value"),
        ({"constraints": ["300>=stress"]}, "a column, a sign and a value"),
        ({"constraints": ["1<=stress<=3"]}, "give each its own --constraint"),
        ({"constraints": ["strain<=1"]}, "--constraint 'strain' is not a column"),
        ({"constraints": ["g*"], "x": ["gap"]}, "fits only variables and results"),
        ({"objectives": ["cost"]}, "two columns or more"),
        ({"objectives": ["cost,stress"], "y": ["cost"]}, "not both"),
        ({"categorical": ["cost"], "y": ["cost"]}, "cannot be a variable and also"),
        ({"categorical": ["kind"]}, "--categorical 'kind' is not a column"),
        ({"variables": [("buckles", {"log": True})]}, "logarithmic, but 0 on line 2 is not above 0"),
        ({"variables": [("gap", {"integer": True})]}, "an integer, but .* on line 2 is none"),
        (
            {"variables": [("solver", {"choices": ["adam", "sgd"]})]},
            "'none' on line .* not among its choices",
        ),
        ({"variables": [("solver", {"choices": ["sgd", "sgd"]})]}, "solver: .*'sgd' twice"),
        ({"variables": [("gap", {"when": {"solver": "sgd"}})]}, "gap depends on 'solver'.*--categorical"),
    ],
)
def test_a_wrong_option_is_explained(read, reading, message):
    with pytest.raises(InputError, match=message):
        read(BEAMS.assign(stress=STRESS, solver=SOLVERS, buckles=GOOD.astype(int)), **reading)


@pytest.mark.parametrize("design", ["lhs", "sobol"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_filled_in_design_keeps_its_variables_but_not_what_was_added(read, design, shuffled):
    table = elahpc.design({"freq": (1.55e9, 1.6e9), "rank": (1, 8), "gap": (0, 1)}, 128, design=design)
    table = table.assign(rank=table["rank"].round(), y=table["gap"] ** 2 * table["rank"])
    table.insert(1, "worker", np.arange(128) % 4)
    table.insert(1, "seed", np.random.default_rng(1).integers(0, 10**6, 128))
    table.insert(1, "t", 1.7e9 + 60 * np.arange(128))
    found = read(table.sort_values("y") if shuffled else table)
    np.testing.assert_array_equal(found.x, table[["freq", "rank", "gap"]])
    assert not found.doubts


def clean_design(kind, rows, dim, random):
    unit = random.random((rows, dim))
    return {
        "uniform": lambda: unit,
        "Latin": lambda: (unit.argsort(axis=0) + random.random((rows, dim))) / rows,
        "normal": lambda: 0.5 + random.normal(size=(rows, dim)) / 6,
        "levels": lambda: np.floor(4 * unit) / 3,
        "logarithmic": lambda: np.where(np.arange(dim) % 2, unit, 1e-4**unit),
        "replicated": lambda: np.repeat(unit[: rows // 5], 5, axis=0),
    }[kind]()


def false_alarms(read, designs):
    """Of that many clean designs under BBOB functions, how many get a warning or a question."""
    random, alarms = np.random.default_rng(designs), 0
    kinds = itertools.cycle(["uniform", "Latin", "normal", "levels", "logarithmic", "replicated"])
    for kind in itertools.islice(kinds, designs):
        dim = int(random.choice([2, 3, 5, 10]))
        unit = clean_design(kind, int(random.choice([50, 100, 300])), dim, random)
        problem = elahpc.problem(f"bbob.f{random.integers(1, 25):02}", dim, int(random.integers(1, 16)))
        table = pd.DataFrame(unit, columns=[f"knob {letter}" for letter in "abcdeghjkl"[:dim]])
        try:
            alarms += bool(read(table.assign(loss=problem(10 * unit - 5))).doubts)
        except InputError:
            alarms += 1
    return alarms


@pytest.mark.parametrize("designs", [60, pytest.param(1200, marks=pytest.mark.slow)])
def test_clean_designs_hardly_ever_get_a_warning(read, designs):
    assert false_alarms(read, designs) <= 1 + 0.004 * designs


def test_a_fractional_factorial_and_a_dominant_variable_get_no_warning(read):
    table = pd.DataFrame(itertools.product([-1, 1], repeat=5), columns=list("abcde"))
    table["g"] = table["a"] * table["b"]
    assert not read(table.assign(y=table @ np.arange(6))).doubts
    assert not read(BEAMS.assign(cost=BEAMS["gap"])).doubts


def test_balanced_classes_that_end_a_table_of_measurements_are_its_result(read):
    assert read(load_iris(as_frame=True).frame).y.name == "target"


def test_the_column_that_the_variables_leave_is_y_only_if_it_behaves_like_a_result(read):
    assert read(BEAMS.rename(columns={"cost": "drag"}), x=["width,gap"]).y.name == "drag"
    with pytest.raises(InputError, match="gap is spread like the other columns"):
        read(BEAMS[["width", "gap"]], variables=[("width", {"log": True})])


@pytest.mark.parametrize("count", [1, 12])
def test_results_are_named_however_many_and_wherever_they_stand(read, count):
    results = {f"q{at}": np.exp((BEAMS["width"] - at / 3) ** 2 / 4 + BEAMS["gap"] / 3) for at in range(count)}
    (doubt,) = read(pd.DataFrame(results).join(BEAMS)).doubts
    assert doubt.startswith(f"{', '.join(results)} {'is' if count == 1 else 'are'} taken")


def test_a_column_that_follows_a_y_which_nothing_predicts_is_named(read):
    noise = RANDOM.lognormal(size=ROWS)
    (doubt,) = read(BEAMS.assign(cost=noise, price=-(noise**2))).doubts
    assert doubt.startswith("price is taken as a variable, though cost moves with it")


@pytest.mark.parametrize(
    "content",
    [
        BEAMS.assign(stress=STRESS**2).to_csv(index=False, header=False),
        BEAMS.assign(f1=BEAMS["width"]).rename(columns={"cost": "f2"}).to_csv(index=False),
    ],
    ids=["no header", "an even result"],
)
def test_a_second_result_puts_y_in_doubt_if_no_name_settles_it(read, content):
    with pytest.raises(InputError, match=r"Each of .* behaves like one"):
        read(content)
