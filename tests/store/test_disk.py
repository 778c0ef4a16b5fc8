"""File systems other than a local Linux one."""

import errno
import os

import locket
import pytest

from elahpc.store.disk import locked, read_json, write_json


@pytest.mark.parametrize("number", [524, errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_gets_a_warning(tmp_path, monkeypatch, number):
    def unsupported(file):
        raise OSError(number, "not supported")

    monkeypatch.setattr(locket, "_lock_file_non_blocking", unsupported)
    with pytest.warns(UserWarning, match="has no locks"), locked(tmp_path / "lock", timeout=1):
        pass


def test_a_file_that_windows_finds_in_use_is_replaced_a_moment_later(tmp_path, monkeypatch):
    in_use, replace = PermissionError(errno.EACCES, "Access is denied"), os.replace
    in_use.winerror = 5

    def refusing_once(source, target):
        monkeypatch.setattr(os, "replace", replace)
        raise in_use

    monkeypatch.setattr(os, "replace", refusing_once)
    write_json(tmp_path / "record", [1])
    assert read_json(tmp_path / "record", None) == [1] and os.replace is replace
