"""The memory guard honours what a shell, a scheduler or a container allows."""

import subprocess
import sys

import pytest

from bayesfit import limits


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/job/step\n", {"job/memory.max": "3000", "job/step/memory.max": "max"}),
        (
            "5:cpu,cpuacct:/other\n4:memory:/slurm/job:7\n0::/\n",
            {"memory/slurm/job:7/memory.limit_in_bytes": "3000", "memory/memory.limit_in_bytes": str(2**63 - 4096)},
        ),
        ("4:memory:/docker/hidden\n", {"memory/memory.limit_in_bytes": "3000"}),
    ],
)
def test_control_groups_of_both_versions(tmp_path, groups, files):
    contents = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert min(limits.group_limits(tmp_path)) == 3000


def test_no_control_groups(tmp_path):
    assert limits.group_limits(tmp_path) == []


def test_ulimit():
    code = (
        "import resource; from bayesfit import limits; limits.fits_in_memory(1e8, 'Less');"
        "resource.setrlimit(resource.RLIMIT_AS, (7 * 10**8, resource.RLIM_INFINITY));"
        "limits.fits_in_memory(1e8, 'The samples')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "The samples would need 0.8 GB, and there are 0.7 GB" in done.stderr
