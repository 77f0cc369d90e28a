"""Memory limits, read from made-up trees of /proc and /sys."""

import pytest

from widemargin.machine import cgroups, memory

V1_NO_LIMIT = 9223372036854771712
TREES = {
    "v2, the limit of a job above its task": (
        ["0::/slurm/job/task"],
        {
            "slurm/memory.max": 9000,
            "slurm/job/memory.max": 1000,
            "slurm/job/task/memory.max": "max",
            "slurm/other/memory.max": 5,
        },
    ),
    "v2, a container's own namespace": (["0::/"], {"memory.max": 1000}),
    "v2, a group outside what is mounted": (["0::/other"], {"memory.max": 1000}),
    "v2, a colon in a name": (["0::/a/c:d"], {"a/c:d/memory.max": 1000}),
    "v1 beside an empty v2": (
        ["5:cpu,cpuacct:/other", "4:memory:/pods/pod", "0::/other"],
        {
            "memory/memory.limit_in_bytes": V1_NO_LIMIT,
            "memory/pods/pod/memory.limit_in_bytes": 1000,
            "memory/other/memory.limit_in_bytes": 5,
        },
    ),
    "v1, a container that sees only its own part": (
        ["4:memory:/docker/abc"],
        {"memory/memory.limit_in_bytes": 1000},
    ),
}


def plant(root, groups, limits):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    files["proc/self/cgroup"] = "\n".join(groups)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")


@pytest.mark.parametrize("tree", TREES)
def test_the_tightest_limit_at_or_above_the_process_is_found(tree, tmp_path):
    plant(tmp_path, *TREES[tree])
    assert min(cgroups.memory_limits(tmp_path)) == 1000


def test_a_system_without_control_groups_has_no_limit(tmp_path):
    assert cgroups.memory_limits(tmp_path) == []


def test_work_beyond_a_groups_limit_is_refused(monkeypatch):
    monkeypatch.setattr(cgroups, "memory_limits", lambda _: [V1_NO_LIMIT, 200_000_000])
    monkeypatch.setattr(memory, "total", memory.total.__wrapped__)
    memory.require(20_000_000, "This", "Do less")
    with pytest.raises(MemoryError, match=r"about 0\.8 GB of memory, and there is 0\.2 GB"):
        memory.require(100_000_000, "This", "Do less")
