import os

import pytest

from gdspark.app.memory import GIGABYTE, heap


@pytest.mark.parametrize(
    ("groups", "limits", "expected"),
    [
        ("0::/", {"memory.max": 2 * GIGABYTE}, "1024m"),
        ("0::/", {"memory.max": GIGABYTE}, "512m"),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 12 * GIGABYTE}, "3072m"),
        ("5:cpu:/x\n4:memory:/docker/x", {"memory/memory.limit_in_bytes": 2 * GIGABYTE}, "1024m"),
        ("0::/", {"memory.max": "max"}, "8192m"),
        (None, {}, "8192m"),
    ],
)
def test_the_heap_is_sized_by_the_container(tmp_path, monkeypatch, groups, limits, expected):
    monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": 4096, "SC_PHYS_PAGES": 2**26}.get)
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert heap(tmp_path) == expected
