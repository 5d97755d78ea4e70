import pytest

from priorbench.suites.environment import available_memory, slurm_limits


@pytest.mark.parametrize(
    ("variables", "megabytes"),
    [
        ({"MEM_PER_NODE": "2000", "CPUS_ON_NODE": "4"}, [2000]),
        ({"MEM_PER_CPU": "500", "CPUS_ON_NODE": "4"}, [2000]),
        ({"MEM_PER_NODE": "0"}, []),
        ({}, []),
    ],
)
def test_a_slurm_jobs_memory_is_known_without_a_control_group(monkeypatch, variables, megabytes):
    for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"):
        monkeypatch.setenv(f"SLURM_{name}", variables.get(name, ""))
    assert [limit >> 20 for limit in slurm_limits()] == megabytes
    assert all(available_memory() < limit << 20 for limit in megabytes)
