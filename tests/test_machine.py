"""Login nodes and containers show more cores and memory than they give."""

import psutil
import pytest

import elahpc
from elahpc import machine
from elahpc.files.profile_batch import pool_size

GB = 10**9


@pytest.fixture
def host(tmp_path, monkeypatch):
    """128 cores and 512 GB, and the files of control groups that a test gives."""
    memory = psutil.virtual_memory()._replace(total=512 * GB)
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda self: range(128), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    for name in (*machine._CORE_VARIABLES, "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.delenv(name, raising=False)

    def with_groups(membership, files):
        files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in (files | {"proc/self/cgroup": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return with_groups


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 128, 512),
        ("0::/", {"cpu.max": "250000 100000", "memory.max": 8 * GB}, 3, 8),
        (
            "0::/user.slice/user-7.slice/session-1.scope",
            {"user.slice/user-7.slice/cpu.max": "400000 100000", "user.slice/memory.high": 16 * GB},
            4,
            16,
        ),
        (
            "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/",
            {
                "cpu/cpu.cfs_quota_us": 200000,
                "cpu/cpu.cfs_period_us": 100000,
                "memory/memory.limit_in_bytes": 4 * GB,
            },
            2,
            4,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 128, 512),
    ],
    ids=["no limit", "container", "login node", "version 1", "version 1 without a limit"],
)
def test_control_groups_are_heeded(host, membership, files, cores, memory):
    host(membership, files)
    assert (machine.usable_cores(), machine.usable_memory()) == (cores, memory * GB)


@pytest.mark.parametrize(
    ("variables", "cores", "memory"),
    [
        ({"SLURM_CPUS_ON_NODE": "6", "SLURM_MEM_PER_CPU": "1024"}, 6, 6 * 2**30),
        ({"SLURM_CPUS_PER_TASK": "5", "SLURM_MEM_PER_NODE": "0"}, 5, 512 * GB),
        ({"NCPUS": "7", "SLURM_MEM_PER_NODE": "2048"}, 7, 2**31),
        ({"NCPUS": "many"}, 128, 512 * GB),
    ],
)
def test_a_schedulers_variables_are_heeded(host, monkeypatch, variables, cores, memory):
    for name, text in variables.items():
        monkeypatch.setenv(name, text)
    assert (machine.usable_cores(), machine.usable_memory()) == (cores, memory)


def test_there_are_only_as_many_workers_as_can_hold_a_block(host):
    host("0::/", {"memory.max": 8 * GB})
    small = elahpc.Study.load("quick").select(dims=2, n=50)
    plans = [small.plan(), small.select(dims=20, n=20_000, features="r2_l", replicates=1).plan()]
    assert 16 > plans[0].workers > plans[1].workers > 1
    assert all((plan.workers + 1) * plan.memory_per_worker <= 8 * GB for plan in plans)


def test_a_pool_on_windows_has_at_most_61_processes(host, monkeypatch):
    assert pool_size(None) == (61 if psutil.WINDOWS else 128)
    monkeypatch.setattr("sys.platform", "win32")
    assert pool_size(None) == pool_size(100) == 61
