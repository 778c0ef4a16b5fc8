import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import elahpc
from elahpc.problems.catalogue import allows, check_installed, members
from elahpc.problems.suites import cec2015

REFERENCE = json.loads((Path(__file__).parents[1] / "data/problems/cec_d10.json").read_text())
POINTS = np.array(REFERENCE["points"])


def assert_equals_reference(suite, number, data=None):
    expected = (REFERENCE["values"][suite] | REFERENCE["real_exponent_values"].get(suite, {}))[str(number)]
    y = elahpc.problem(f"{suite}.f{number:02d}", 10, data=data)(POINTS)
    np.testing.assert_allclose(y, expected, rtol=1e-8, err_msg=f"{suite} {number}")


@pytest.mark.parametrize("suite", ["cec2013", "cec2014", "cec2017"])
@pytest.mark.usefixtures("cec")
def test_values_equal_the_organisers_code(suite):
    numbers = [int(label[-2:]) for label, _ in members(suite)]
    assert numbers == [int(number) for number in REFERENCE["values"][suite]]
    for number in numbers:
        assert_equals_reference(suite, number)


@pytest.mark.skipif("CEC2015_DATA" not in os.environ, reason="CEC2015_DATA names no folder of the real data")
def test_cec2015_with_the_organisers_data_equals_their_code():
    for number in range(1, 16):
        assert_equals_reference("cec2015", number, os.environ["CEC2015_DATA"])


@pytest.mark.usefixtures("cec")
def test_2014_and_2017_mix_in_one_thread_and_in_several():
    def alternate(number):
        problems = {suite: elahpc.problem(f"{suite}.f{number:02d}", 10) for suite in ("cec2014", "cec2017")}
        for suite in [*problems] * 2:
            np.testing.assert_allclose(problems[suite](POINTS), REFERENCE["values"][suite][str(number)], 1e-8)

    for threads in (1, 4):
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(alternate, range(3, 31)))


@pytest.mark.parametrize("dim", [2, 20, 30])
@pytest.mark.usefixtures("cec")
def test_every_function_works_at_the_dimensions_that_it_allows(dim):
    for label, _ in members("cec2013") + members("cec2014") + members("cec2015") + members("cec2017"):
        if allows(label, dim):
            assert np.isfinite(elahpc.problem(label, dim)(np.linspace(-50, 70, dim))), label


@pytest.mark.parametrize("number", range(1, 16))
def test_seeded_2015_has_its_least_value_at_the_shift_without_a_bias(number):
    placement = cec2015._seeded(number, 10, None)
    problem = elahpc.problem(f"cec2015_seeded.f{number:02d}", 10)
    np.testing.assert_allclose(problem(placement.shifts), 100 * number + placement.biases, atol=1e-6)
    np.testing.assert_allclose(np.linalg.cond(placement.matrices), 2)
    assert (placement.biases == 0).sum() == 1
    assert problem(np.random.default_rng(0).uniform(-100, 100, (500, 10))).min() > 100 * number


@pytest.fixture
def folder(tmp_path):
    """The seeded data of function 13, laid out as the organisers lay out theirs."""
    placement = cec2015._seeded(13, 10, None)
    np.savetxt(tmp_path / "shift_data_13.txt", np.tile(placement.shifts, 10))
    np.savetxt(tmp_path / "M_13_D10.txt", placement.matrices.reshape(-1, 10))
    np.savetxt(tmp_path / "shuffle_data_13_D10.txt", placement.shuffles.reshape(1, -1) + 1, fmt="%d")
    np.savetxt(tmp_path / "bias_13.txt", placement.biases[None])
    return tmp_path


def test_2015_reads_a_folder_and_labels_seeded_data_as_such(folder):
    assert members("cec2015", [13], data=folder) == [("cec2015.f13", 1)]
    assert members("cec2015", ["cec2015.f13"]) == [("cec2015_seeded.f13", 1)]
    from_files = elahpc.problem("cec2015.f13", 10, data=folder)(POINTS)
    np.testing.assert_allclose(from_files, elahpc.problem("cec2015_seeded.f13", 10)(POINTS), rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "text"),
    [("bias_13.txt", "1 2"), ("M_13_D10.txt", "a b"), ("shuffle_data_13_D10.txt", "1 " * 50)],
)
def test_a_damaged_data_file_is_named(folder, name, text):
    (folder / name).write_text(text)
    with pytest.raises(elahpc.InputError, match=name):
        check_installed("cec2015.f13", folder)


def test_missing_data_is_named(folder):
    with pytest.raises(elahpc.InputError, match="M_13_D30"):
        elahpc.problem("cec2015.f13", 30, data=folder)
    with pytest.raises(elahpc.InputError, match="cec2015_seeded"):
        elahpc.problem("cec2015.f13", 10)
