import pytest

from vggloc.system import machine

V1 = "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n0::/\n"


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, (2,)),
        ("0::/\n", {"cpu.max": "max 100000\n"}, ()),
        ("0::/job/step\n", {"job/step/cpu.max": "max 100000", "job/cpu.max": "400000 100000"}, (4,)),
        (V1, {"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, (1,)),
        (V1, {"cpu/docker/abc/cpu.cfs_quota_us": "-1\n", "cpu/docker/abc/cpu.cfs_period_us": "100000"}, ()),
    ],
)
def test_a_containers_cpu_quota_is_read(tmp_path, groups, files, quotas):
    files = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert machine.cpu_quotas(tmp_path) == quotas


def test_the_smallest_quota_bounds_the_cores(monkeypatch, tmp_path):
    assert machine.cpu_quotas(tmp_path) == ()
    monkeypatch.setattr("os.process_cpu_count", lambda: 64)
    monkeypatch.setattr(machine, "cpu_quotas", lambda: (8, 3))
    assert machine.cores() == 3
