"""The files that Spark wrote for a run of predictions, before they are moved in."""

import re
from collections import defaultdict
from dataclasses import dataclass

from gdspark.errors import StorageError
from gdspark.storage.files import Location

WHOLE, UNDATED = "all", "undated"
# Spark names a file by its task, then by the job or the attempt, then by its place in the task.
_PART = re.compile(
    r"(?:[^/=]+=(?P<day>[^/]+)/)?part-(?P<task>\d+)[^/]*?[-.](?P<place>c\d+)\.(?P<extension>[\w.]+)"
)


@dataclass(frozen=True)
class Part:
    path: str
    day: str
    extension: str
    size: int


@dataclass(frozen=True)
class Staged:
    """`doubtful` is whether files were left out, so that the rest must be counted."""

    folder: Location
    parts: tuple[Part, ...]
    doubtful: bool


def written(folder: Location) -> Staged:
    """One file for each that a task was to write.

    A committer that writes in place leaves a failed attempt's file beside the retry's. An attempt
    that was cut short wrote no more than the one that finished, so the largest is taken.
    """
    sizes = folder.sizes()
    attempts: dict[object, list[Part]] = defaultdict(list)
    for path, size in sorted(sizes.items()):
        if found := _PART.fullmatch(path):
            part = Part(path, found["day"] or WHOLE, found["extension"], size)
            attempts[part.day, found["task"], found["place"]].append(part)
    largest = (max(parts, key=lambda part: part.size) for parts in attempts.values())
    # A task with no rows writes an empty file of JSON.
    parts = tuple(part for part in largest if part.size)
    if not parts:
        raise StorageError(
            f"Spark wrote rows, but the driver sees no files in {folder}. "
            "Use a URI that the driver and the executors share."
        )
    return Staged(folder, parts, doubtful=len(parts) < len(sizes))
