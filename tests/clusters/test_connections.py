"""How workers reach the driver, and how many can."""

import os
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from elahpc.clusters import reachable
from elahpc.clusters.tls import ClusterSecurity


def test_a_job_takes_the_address_at_which_the_driver_answers(capsys):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
        reachable.main(port, "campus=127.0.0.2", "cluster=127.0.0.1")
        assert capsys.readouterr().out == "127.0.0.1\n"
        with pytest.raises(SystemExit, match=rf"cannot reach the driver's port {port} at campus=127.0.0.2"):
            reachable.main(port, "campus=127.0.0.2")


def test_a_failed_write_does_not_break_the_threads_other_connections():
    """It would with OpenSSL 3.4 or later, which `.ci/run` has with its newest Python."""
    security = ClusterSecurity.temporary()
    server, client = security.get_listen_args("scheduler"), security.get_connection_args("worker")

    def connected():
        ours, theirs = socket.socketpair()
        with ThreadPoolExecutor() as threads:
            other = threads.submit(client["ssl_context"].wrap_socket, theirs)
            return server["ssl_context"].wrap_socket(ours, server_side=True), other.result()

    (to_lost, lost), (to_alive, alive) = connected(), connected()
    with to_lost, to_alive, alive:
        lost.close()
        with pytest.raises(OSError):
            while True:
                to_lost.send(b"task")
        to_alive.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            to_alive.recv(1)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such limit")
@pytest.mark.parametrize(("hard", "warns"), [(4096, False), (256, True)])
def test_the_limit_on_open_files_is_raised_or_named(hard, warns):
    script = f"""
import os, resource
from elahpc.clusters.workers import allow_open_files
resource.setrlimit(resource.RLIMIT_NOFILE, (64, {hard}))
allow_open_files(1000)
files = [open(os.devnull) for _ in range({hard} - 20)]
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ("the limit here is 256" in result.stderr) == warns
