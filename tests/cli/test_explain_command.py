"""`elahpc explain` and `elahpc compare`."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import elahpc
from tests.report.opened_page import opened, section_text

ODD = "=<b>$a$"


@pytest.fixture
def runs(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((120, 3)), columns=[ODD, "b", "c"])
    table["cost"] = 5 * (table[ODD] - 0.5) ** 2 + table["b"]
    table["gain"] = np.sin(12 * table["b"])
    table.to_csv(tmp_path / "runs.csv", index=False)
    return table


def run(cli, tmp_path, command, *arguments):
    return cli(command, *arguments, "--x", "1,2,3", cwd=tmp_path)


def test_it_prints_the_answers_the_variables_and_the_rules(cli, runs, tmp_path):
    done = run(cli, tmp_path, "explain", "runs.csv", "--y", "cost", "--maximize")
    text = " ".join(done.stdout.split())
    assert done.returncode == 0 and "Higher y is better" in done.stderr
    assert (
        text.index("best_at_bound yes")
        < text.index("2 of the 3 variables matter")
        < text.index("Rules of thumb")
    )
    assert "b (upper)" in text


def test_csv_and_json_hold_what_python_gives(cli, runs, tmp_path):
    x, y = runs.iloc[:, :3], runs["cost"]
    as_csv = run(cli, tmp_path, "explain", "runs.csv", "--y", "cost", "--format", "csv").stdout
    assert (
        pd.read_csv(io.StringIO(as_csv), index_col=0)["answer"].to_dict()
        == elahpc.explain(x, y)["answer"].to_dict()
    )
    as_json = run(cli, tmp_path, "explain", "runs.csv", "--y", "cost,gain", "--format", "json").stdout
    cost, gain = json.loads(as_json)["samples"]
    assert [line["total"] for line in cost["importance"]] == pytest.approx(
        list(elahpc.importance(x, y)["total"]), abs=1e-4
    )
    assert {line["question"]: line["answer"] for line in gain["answers"]}["multimodal"] == "yes"


def test_a_bad_file_is_named_and_the_rest_go_on(cli, runs, tmp_path):
    done = run(cli, tmp_path, "explain", "missing.csv", "runs.csv", "--y", "cost")
    assert done.returncode == 2 and "error: missing.csv" in done.stderr and "== runs.csv ==" in done.stdout
    assert (
        "one sample"
        in run(cli, tmp_path, "explain", "runs.csv", "--y", "cost,gain", "--report", "page").stderr
    )


def test_the_page_opens_with_answers_bars_and_curves(cli, runs, tmp_path, browser):
    assert run(cli, tmp_path, "explain", "runs.csv", "--y", "cost", "--report", "page").returncode == 0
    with opened(browser, tmp_path / "page") as page:
        assert page.locator("h2").all_inner_texts()[:3] == ["Answers", "Which variables matter", "Features"]
        assert "b (lower)" in section_text(page, "Answers") and "Rules of thumb" in section_text(
            page, "Answers"
        )
        assert ODD in section_text(page, "Which variables matter") and page.locator("b").count() == 0
        assert page.locator("#section-2 img").count() == 2
    assert f"'{ODD}" in (tmp_path / "page/tables/importance.csv").read_text(encoding="utf-8")


def test_the_curves_are_in_the_units_and_sign_of_the_file():
    from elahpc.features.user_input.user_sample import UserSample
    from elahpc.profiling.answers.explanation import Explanation
    from elahpc.profiling.preparation import Treatment, prepare
    from elahpc.report.answer_sections import _curves

    x = np.random.default_rng(0).uniform(10, 20, (100, 2))
    found = Explanation(prepare(UserSample.of(x, 1000 + x[:, 0] ** 2), Treatment(maximize=True)), 1)
    along, mean = _curves(found, 0, "y", ["x1"]).axes[0].lines[-1].get_data()
    assert mean == pytest.approx(1000 + along**2) and along[0] == x[:, 0].min()


def test_compare_takes_two_samples_from_one_file_or_two(cli, runs, tmp_path):
    quick = ("--resamples", 20, "--features", "r2_l,r2_q")
    done = run(cli, tmp_path, "compare", "runs.csv", "--y", "cost,gain", *quick)
    assert done.returncode == 0 and "The samples differ in" in done.stdout
    done = run(cli, tmp_path, "compare", "runs.csv", "runs.csv", "--y", "cost", "--format", "json", *quick)
    assert [line["differs"] for line in json.loads(done.stdout)["features"]] == [False, False]
    done = run(cli, tmp_path, "compare", "runs.csv", "--y", "cost")
    assert done.returncode == 2 and "needs two samples" in done.stderr
