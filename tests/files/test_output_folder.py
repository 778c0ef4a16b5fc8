import pytest

from elahpc import InputError
from elahpc.files.write.output_folder import output_folder


def write(path, command, *names):
    with output_folder(path, command) as folder:
        for name in names:
            (folder / name).write_text(" ".join(names))


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if not path.name.startswith(".")}


def test_a_command_replaces_its_own_files_and_no_others(tmp_path):
    write(tmp_path, "report", "a", "b")
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, "report", "b")
    with pytest.raises(InputError, match="notes was not written by"):
        write(tmp_path, "report", "notes")
    with pytest.raises(InputError, match="name a new or empty folder"):
        write(tmp_path, "export", "c")
    assert contents(tmp_path) == {"b": "b", "notes": "mine"}


def test_an_interruption_keeps_the_earlier_output(tmp_path):
    write(tmp_path, "report", "a")
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path, "report") as folder:
        (folder / "a").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "a"}
