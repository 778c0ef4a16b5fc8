import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.clusters.jobs import assert_no_job_is_left, cluster_file

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def execute(path, folder):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit notebooks without their outputs"
    NotebookClient(notebook, timeout=350, resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.mark.slow
@pytest.mark.parametrize("path", [p for p in NOTEBOOKS if p.stem != "cluster"], ids=lambda path: path.stem)
def test_a_notebook_runs(path, tmp_path):
    assert execute(path, tmp_path)


@pytest.mark.slow
def test_the_cluster_notebook_runs_on_slurm_with_a_progress_bar(slurm, tmp_path):
    cluster_file(tmp_path, max_jobs=2)
    outputs = execute(NOTEBOOKS[0].with_name("cluster.ipynb"), tmp_path)
    assert any(re.search(r"\|[█#]+\| .*100%", out.get("text", "")) for out in outputs)
    assert_no_job_is_left()
