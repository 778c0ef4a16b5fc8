"""`help()` must be enough to make a call: every parameter, what is returned, and an example that runs."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import elahpc
from tests.clusters.jobs import cluster_file

PUBLIC = {name: getattr(module, name) for module in (elahpc, elahpc.analysis) for name in module.__all__}
DOCUMENTED = {
    name: item for name, item in PUBLIC.items() if name != "analysis" and not name.endswith("Error")
} | {f"Study.{name}": getattr(elahpc.Study, name) for name in ("load", "select", "plan")}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_docstring_names_every_parameter_and_the_result(name):
    item, text = DOCUMENTED[name], inspect.getdoc(DOCUMENTED[name])
    headings = re.findall(r"^\S.*", text.partition("Parameters\n----------\n")[2].partition("\n\n")[0], re.M)
    described = {word for heading in headings for word in re.findall(r"\w+", heading.partition(" :")[0])}
    assert described == set(getattr(item, "model_fields", inspect.signature(item).parameters)) - {"self"}
    assert inspect.isclass(item) or "Returns\n-------\n" in text


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_example_gives_what_it_shows(name, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if name == "cluster":
        request.getfixturevalue("slurm")
        cluster_file(tmp_path).rename("slurm.toml")
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(DOCUMENTED[name]), {}, name, None, 0)
    assert any(step.want for step in example.examples)
    assert not doctest.DocTestRunner().run(example).failed


def test_no_module_has_the_name_of_a_public_function():
    assert not {path.stem for path in Path(elahpc.__file__).parent.rglob("*.py")} & set(PUBLIC)
