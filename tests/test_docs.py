"""A page that begins with <!-- tested --> has its sh and python blocks run in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import elahpc
from elahpc.study.resolved import resolve

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
TESTED = [page for page in PAGES if page.read_text(encoding="utf-8").startswith("<!-- tested -->")]
FENCE = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-e", "-c"], "python": [sys.executable, "-c"]}


@pytest.mark.slow
@pytest.mark.parametrize("page", TESTED, ids=lambda page: page.stem)
def test_the_commands_of_a_page_work(page, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    results = []
    for language, name, code in FENCE.findall(page.read_text(encoding="utf-8")):
        if name:
            (tmp_path / name).write_text(code, encoding="utf-8")
        elif language in RUNNERS:
            command = [*RUNNERS[language], code]
            results.append(subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True))
            assert results[-1].returncode == 0, code + results[-1].stderr.decode()
    assert results


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files_and_the_readme_lists_every_page(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", FENCE.sub("", page.read_text(encoding="utf-8"))):
        assert (page.parent / target).exists(), target
    assert page == PAGES[0] or f"({page.relative_to(ROOT).as_posix()})" in PAGES[0].read_text(
        encoding="utf-8"
    )


def test_the_published_suite_is_a_study_of_the_problems_in_its_table():
    folder = ROOT / "docs" / "results" / "lang2021"
    chosen = pd.read_csv(folder / "suite.csv").query("role == 'suite'")
    (cell,) = resolve(elahpc.Study.load(folder / "suite.toml")).cells
    assert set(cell.problems) == set(zip(chosen["function"], chosen["instance"], strict=True))
