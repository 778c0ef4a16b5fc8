import os
import subprocess
import sys


def test_output_to_a_file_is_utf_8_whatever_the_systems_code_page():
    command = [sys.executable, "-m", "elahpc", "list", "features"]
    listed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "ξ" in listed.decode("utf-8")
