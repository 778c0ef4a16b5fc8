"""The cluster object that a notebook gets."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import Client, Security

import elahpc
from tests.clusters.jobs import cluster_file, queued
from tests.engine.studies import assert_same, small, wait_until


@pytest.fixture(scope="module")
def on_jobs(slurm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    file = cluster_file(folder, log_directory=str(folder), job_script_prologue=[f"cd {folder}"])
    with elahpc.cluster(file) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_the_dashboard_names_tasks_by_kind_dim_and_n_during_a_run(on_jobs, browser, tmp_path):
    assert not queued()
    seen = tmp_path / "seen"

    def held(x, y):
        while len(x) == 120 and not seen.exists():  # other sizes are trials
            time.sleep(0.1)
        return 0.0

    names = """window.Bokeh?.documents?.length && [...Bokeh.documents[0].all_models]
        .filter(model => model.type == "ColumnDataSource").flatMap(source => [...source.data.name ?? []])"""
    with ThreadPoolExecutor() as threads:
        run = threads.submit(elahpc.run, small(features=held, dims=4), tmp_path / "out.zarr", on_jobs)
        try:
            page = browser.new_page()
            page.goto(on_jobs.dashboard_link)
            page.wait_for_function(f"(({names}) || []).includes('feat_d4_n30')", timeout=120_000)
        finally:
            seen.touch()
        run.result()


def test_the_link_leads_to_a_dashboard_that_is_not_at_the_schedulers_address(slurm, tmp_path):
    apart = {"host": "127.0.0.2", "dashboard_address": "127.0.0.1:0"}
    file = cluster_file(tmp_path, log_directory=str(tmp_path), scheduler_options=apart)
    with elahpc.cluster(file) as cluster, Client(cluster, set_as_default=False) as client:
        assert "127.0.0.2" in cluster.scheduler_address
        assert client.dashboard_link == f"http://127.0.0.1:{cluster.scheduler.http_server.port}/status"


def test_jobs_come_with_the_work_and_go_with_it(on_jobs, tmp_path):
    study = small(features=["r2_l", "skewness"])
    assert_same(elahpc.run(study, tmp_path / "out.zarr", on_jobs), elahpc.dataset(study))
    assert len(queued()) == 1
    threads = on_jobs.run(lambda: __import__("numba").config.NUMBA_NUM_THREADS)
    assert list(threads.values()) == [1]
    (worker,) = on_jobs.run(lambda: __import__("os").getpid()).values()
    processes = [psutil.Process(), psutil.Process(worker), psutil.Process(worker).parent()]
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
    wait_until(lambda: not queued(), 60)


def test_a_client_without_the_key_is_refused(on_jobs):
    address = on_jobs.scheduler.address
    assert address.startswith("tls://")
    with pytest.raises(OSError):
        Client(address.replace("tls", "tcp"), timeout=1, set_as_default=False)
    stranger = Security.temporary()
    stranger.tls_ca_file = on_jobs.security.tls_ca_file  # it trusts the scheduler, and has a key of its own
    with pytest.raises(OSError):
        Client(address, security=stranger, timeout=1, set_as_default=False)


def test_the_keys_are_deleted_when_the_cluster_closes(slurm, tmp_path):
    logs = tmp_path / "logs"
    with elahpc.cluster(cluster_file(tmp_path, log_directory=str(logs))) as cluster:
        assert len(list(logs.iterdir())) == 3
    assert cluster.status.name == "closed" and not list(logs.iterdir())
