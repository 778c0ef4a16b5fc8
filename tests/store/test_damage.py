"""Whatever happens to a file of a store, no reader gives another number, and a run repairs just that."""

import shutil
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import elahpc
from elahpc import InputError
from elahpc.store.completion import journal, ledger
from elahpc.store.reading import open_store
from tests.engine import killed_run
from tests.engine.studies import assert_same, small, snapshot

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DATA = Path(__file__).parents[1] / "data"


def flip(path, where=0.6, bit=1):
    content = bytearray(path.read_bytes())
    content[int(where * len(content))] ^= bit
    path.write_bytes(content)


def flip_a_digit(path):
    """Within JSON, so that the file can still be parsed."""
    content = path.read_bytes()
    flip(path, (max(content.rfind(digit) for digit in b"12345678") + 0.5) / len(content))


HARMS = {
    "deleted": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "flipped": flip,
    "digit": flip_a_digit,
}


class Sample:
    """A finished store with a benchmark, a callable and two features, and logs of what is computed."""

    def __init__(self, folder, client):
        self.client, self.log = client, folder / "log"
        log = str(self.log)

        def wing(x):
            with open(log, "a") as file:
                file.write("call\n")
            return np.nan if x[0] > 0.9 else np.sin(9 * x[0]) * x[1]

        def level(x, y):
            with open(log, "a") as file:
                file.write("value\n" * (len(x) < 100))  # the others are trials
            return y.mean()

        problems = [{"suite": "bbob", "functions": 5}, {"callable": wing, "bounds": [0, 1]}]
        self.study = small(features=["cn", level], dims=2, n=[10, 20], replicates=3, problems=problems)
        self.path = folder / "whole.zarr"
        self.run(self.path)
        self.tables = self.read(self.path)

    def run(self, path, study=None):
        """The calls of the function and of the feature that it took."""
        self.log.write_text("")
        elahpc.run(study or self.study, path, self.client, progress=False)
        return tuple(map(self.log.read_text().count, ("call", "value")))

    @staticmethod
    def read(path):
        points = elahpc.analysis.evidence(path, "fitness_distance", n=10)
        return [elahpc.table(path), elahpc.table(path, values="estimates"), points]

    def assert_never_misread(self, path):
        """Each table is refused, or has only rows of the true one."""
        with suppress(InputError):
            for found, true in zip(self.read(path), self.tables, strict=True):
                assert len(found.merge(true)) == len(found)
        with suppress(InputError):
            assert len((found := elahpc.table(xr.open_zarr(path))).merge(self.tables[0])) == len(found)

    def assert_whole(self, path, cli):
        assert cli("status", path, "--verify").returncode == 0
        for found, true in zip(self.read(path), self.tables, strict=True):
            pd.testing.assert_frame_equal(found, true)
        for group in (None, "reasons", "estimates", "samples/dim2_n10"):
            assert_same(xr.open_zarr(path, group=group), xr.open_zarr(self.path, group=group))


@pytest.fixture(scope="module")
def sample(tmp_path_factory, client):
    with warnings.catch_warnings(action="ignore"):
        return Sample(tmp_path_factory.mktemp("sample"), client)


@pytest.fixture
def copy(sample, tmp_path):
    return shutil.copytree(sample.path, tmp_path / "copy.zarr")


# A cell has 2 problems with 3 replicates and an estimate each; the wing's sample has 20 rows, and 2 fail.
@pytest.mark.parametrize(
    ("file", "harm", "calls", "values"),
    [
        *(("level/c.0.0.0.0.0", harm, 0, 6) for harm in ("deleted", "emptied", "cut", "flipped")),
        ("estimates/level/c.0.0.0.0", "deleted", 0, 2),
        ("reasons/cn/c.0.0.0.0.0", "deleted", 0, 0),
        *(("progress/chunks/dim2_n10_0_0_0.json", harm, 0, 8) for harm in ("cut", "digit")),
        ("samples/dim2_n10/design/c.0.0.0", "flipped", 0, 0),
        ("samples/dim2_n10/y/c.0.0.0.0", "deleted", 0, 0),
        *(("samples/dim2_n10/y/c.1.0.0.0", harm, 18, 4) for harm in ("deleted", "flipped")),
        ("samples/dim2_n10/bounds/c.1.0.0.0", "cut", 0, 0),
        *(("progress/samples/dim2_n10/y_0_1_0.json", harm, 2, 4) for harm in ("deleted", "digit")),
        ("progress/samples/dim2_n10/design_0.json", "emptied", 0, 0),
        *(("progress/requests.json", harm, 0, 0) for harm in ("deleted", "digit")),
        ("progress/attributes.json", "digit", 0, 0),
    ],
)
def test_damage_is_named_and_never_read_and_a_run_mends_just_that(
    sample, copy, cli, file, harm, calls, values
):
    HARMS[harm](copy / file)
    before, verified = snapshot(copy), cli("status", copy, "--verify")
    assert verified.returncode == 1 and "damaged;" in verified.stdout
    assert verified.stdout.count("damaged: ") == 1 and f"damaged: {file} " in verified.stdout
    assert (f"costs {calls} calls" in verified.stdout) == bool(calls)
    assert harm != "deleted" or "damaged;" in cli("status", copy).stdout
    sample.assert_never_misread(copy)
    assert snapshot(copy) == before
    with pytest.warns(UserWarning, match=file) as said:
        assert sample.run(copy) == (calls, values)
    assert any(f"costs {calls} calls" in str(warning.message) for warning in said) == bool(calls)
    sample.assert_whole(copy, cli)


@pytest.mark.parametrize(
    ("file", "harm"),
    [
        ("zarr.json", "cut"),
        ("level/zarr.json", "deleted"),
        ("n/c.0", "deleted"),
        ("samples/zarr.json", "cut"),
    ],
)
def test_lost_metadata_and_labels_are_written_anew_with_nothing_computed(sample, copy, cli, file, harm):
    HARMS[harm](copy / file)
    report = cli("status", copy, "--verify").stdout
    assert report.count("damaged: ") == 1 and f"damaged: {file} " in report
    with suppress(InputError):
        pd.testing.assert_frame_equal(elahpc.table(copy), sample.tables[0])
    assert sample.run(copy) == (0, 0)
    sample.assert_whole(copy, cli)


def test_a_reader_names_the_file(copy, cli, tmp_path):
    (copy / "level/c.0.0.0.0.0").unlink()
    for results in (copy, xr.open_zarr(copy)):
        with pytest.raises(InputError, match=r"level/c\.0\.0\.0\.0\.0 is missing"):
            elahpc.table(results)
    for command in ("report", "export"):
        result = cli(command, copy, "--out", tmp_path / command)
        assert result.returncode == 2 and "level/c.0.0.0.0.0 is missing" in result.stderr


def test_xarray_alone_notices_a_flipped_bit(copy):
    flip(copy / "level/c.0.0.0.0.0")
    with pytest.raises(RuntimeError, match="Zstd"):
        xr.open_zarr(copy).load()


def test_the_files_that_macos_adds_are_passed_over(sample, copy, cli):
    (copy / "progress/parts/dim2_n10_0_0_0").mkdir(parents=True)
    (copy / "progress/parts/dim2_n10_0_0_0/._0123456789abcdef0123.npz").touch()
    for path in list(copy.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X\xff")
    sample.assert_whole(copy, cli)
    assert sample.run(copy, sample.study.select(replicates=4)) == (0, 4)


@pytest.mark.parametrize("newer", ["progress", "progress/chunks", "level", "zarr.json"])
def test_a_copy_that_was_made_folder_by_folder_during_a_run(sample, copy, tmp_path, cli, newer):
    grown, study = shutil.copytree(copy, tmp_path / "grown.zarr"), sample.study.select(replicates=6)
    sample.run(grown, study)
    if (grown / newer).is_dir():
        shutil.copytree(grown / newer, copy / newer, dirs_exist_ok=True)
    else:
        shutil.copy(grown / newer, copy / newer)
    with suppress(InputError):
        assert len((found := elahpc.table(copy)).merge(elahpc.table(grown))) == len(found)
    assert sample.run(copy, study)[0] == 0
    assert_same(xr.open_zarr(copy), xr.open_zarr(grown))
    assert cli("status", copy, "--verify").returncode == 0


def test_a_copy_without_the_folder_progress_keeps_the_evaluations(sample, copy, cli):
    shutil.rmtree(copy / "progress")
    assert sample.run(copy) == (2 + 4, 16)  # only the calls that had failed, whose messages are gone
    sample.assert_whole(copy, cli)


def test_replicates_are_not_added_on_a_y_that_is_missing(sample, copy, tmp_path):
    (copy / "samples/dim2_n10/y/c.0.0.0.0").unlink()
    for path in (copy, tmp_path / "fresh.zarr"):
        sample.run(path, sample.study.select(replicates=5))
    assert_same(xr.open_zarr(copy), xr.open_zarr(tmp_path / "fresh.zarr"))


def test_a_chunk_that_has_more_than_its_marker_covers_is_whole(sample, copy, cli):
    """As a kill between the two leaves it."""
    marker = copy / "progress/chunks/dim2_n10_0_0_0.json"
    before = marker.read_bytes()
    sample.run(copy, sample.study.select(replicates=5))
    marker.write_bytes(before)
    assert cli("status", copy, "--verify").returncode == 0
    assert sample.run(copy, sample.study.select(replicates=5)) == (0, 4)


def test_under_the_independent_scheme_a_lost_y_costs_only_its_own_replicate(sample, tmp_path, cli):
    study = sample.study.model_copy(update={"n": 10, "replicates": {"scheme": "independent", "count": 3}})
    sample.run(path := tmp_path / "out.zarr", study)
    expected = elahpc.table(path)
    (path / "samples/dim2_n10/y/c.1.0.1.0").unlink()
    assert sample.run(path, study) == (18, 1)
    pd.testing.assert_frame_equal(elahpc.table(path), expected)


@pytest.fixture
def killed(tmp_path):
    return shutil.copytree(DATA / "format1_killed.zarr", tmp_path / "killed.zarr")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, client):
    with warnings.catch_warnings(action="ignore"):
        return elahpc.run(killed_run.STUDY, tmp_path_factory.mktemp("undisturbed"), client)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        *(("progress/parts/*/*.npz", harm) for harm in ("emptied", "cut")),
        ("progress/evaluations/2/*/0.jsonl", "cut"),
        *(("level/c.0.0.0.0.0", harm) for harm in ("deleted", "cut")),
        ("reasons/cn/c.0.0.0.0.0", "deleted"),
        ("samples/dim2_n15/y/c.1.0.0.0", "deleted"),
    ],
)
def test_damage_to_a_killed_run_of_format_1(killed, undisturbed, client, cli, pattern, harm):
    assert cli("status", killed, "--verify").returncode == 0
    (file,) = killed.glob(pattern)
    HARMS[harm](file)
    verified = cli("status", killed, "--verify")
    assert verified.returncode == 1 and f"damaged: {file.relative_to(killed)} " in verified.stdout
    assert_same(elahpc.run(killed_run.STUDY, killed, client), undisturbed)
    assert cli("status", killed, "--verify").returncode == 0


def test_no_flipped_bit_in_a_part_or_a_journal_gives_another_value(killed):
    (part,) = ledger.all_parts(open_store(killed).store, pytest.fail)
    entries = {row: {"row": row, "y": row / 7} for row in range(3)}
    journal.rewrite(lines := killed / "lines", entries.values())
    true = ledger.read_part(part)
    for path in (part, lines):
        content = path.read_bytes()
        for place, bit in enumerate(np.random.default_rng(1).integers(8, size=len(content))):
            path.write_bytes(content[:place] + bytes([content[place] ^ 1 << bit]) + content[place + 1 :])
            if path == lines:
                assert all(entry["y"] == entries[row]["y"] for row, entry in journal.read([lines]).items())
            else:
                with suppress(InputError):
                    np.testing.assert_equal(ledger.read_part(part), true)
