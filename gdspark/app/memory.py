"""How large a heap to give a JVM that the command starts."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEGABYTE, GIGABYTE = 2**20, 2**30
# Spark refuses to start in less than 450 MB.
LEAST_HEAP = 512 * MEGABYTE


def heap(root: Path = Path("/")) -> str:
    """A quarter of the memory, from 1 to 8 GB: a local driver also does the executors' work.

    It is never more than half, since Python and the JVM itself need the rest.
    """
    if not hasattr(os, "sysconf"):
        return "2g"
    memory = min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_limits(root)])
    size = min(max(memory // 4, GIGABYTE), 8 * GIGABYTE, memory // 2)
    return f"{max(size, LEAST_HEAP) // MEGABYTE}m"


def _limits(root: Path) -> Iterator[int]:
    """The limits of this process's control groups and of those above, in versions 1 and 2."""
    try:
        groups = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for line in groups:
        _, controller, path = line.split(":", 2)
        if controller in ("", "memory"):
            name = "memory.limit_in_bytes" if controller else "memory.max"
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                # A container sees only its own part of the tree, and "max" stands for no limit.
                with suppress(OSError, ValueError):
                    yield int((root / "sys/fs/cgroup" / controller / folder / name).read_text())
