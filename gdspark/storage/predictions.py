"""A folder of predictions, in which a run replaces only its own days.

    gdspark.2024-03-01.0002-9f3c1a7e.00000.of3.snappy.parquet
            day        commit-unique part  parts of the day

The names say which files are gdspark's, which day each holds and whether a day is whole, so the
rows need no extra column. Spark writes to a hidden folder; only a finished write is moved in.
"""

import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from gdspark.core.globs import hidden
from gdspark.errors import SettingsError, StorageError
from gdspark.storage import commits
from gdspark.storage.files import Location
from gdspark.storage.staging import UNDATED, WHOLE, Staged

_STAGING = "_staging"
_ABANDONED_AFTER = timedelta(days=3)
_NAME = re.compile(
    rf"gdspark\.(?P<day>\d{{4}}-\d\d-\d\d|{WHOLE}|{UNDATED})\.(?P<commit>\d+)-(?P<run>[0-9a-f]{{8}})"
    r"\.\d+\.(?:of(?P<parts>\d+)\.)?(?:\w+\.)*?(?P<format>csv|json|orc|parquet)(?:\.\w+)?"
)


@dataclass(frozen=True)
class File:
    """`parts` is the number of files that its run wrote for the day. Version 1 did not say."""

    name: str
    size: int
    day: str
    commit: int
    run: str
    parts: int | None
    format: str


# Given the files that a run would replace and those that would stay, raises to refuse it.
Judge = Callable[[Sequence[File], Sequence[File]], None]


@dataclass(frozen=True)
class Window:
    """The days that a run replaces: those that it writes, and all between two given bounds."""

    dated: bool = False
    start: date | None = None
    end: date | None = None

    def covers(self, day: str) -> bool:
        if self.start is None or self.end is None:
            return not self.dated
        return self.start.isoformat() <= day < self.end.isoformat()


def files(folder: Location) -> list[File]:
    matches = ((_NAME.fullmatch(name), size) for name, size in sorted(folder.sizes().items()))
    return [
        File(
            m[0], size, m["day"], int(m["commit"]), m["run"],
            int(m["parts"]) if m["parts"] else None, m["format"],
        )
        for m, size in matches
        if m
    ]  # fmt: skip


def source_of(folder: Location, file: File) -> Mapping[str, object] | None:
    """What the run that wrote `file` said of its input, if that is still known."""
    with suppress(StorageError):
        found = commits.read(folder, file.commit)
        if file.name in (move.name for move in found.moves):
            return found.source
    return None


def check_folder(folder: Location) -> None:
    """Refuse a folder that holds anything but predictions."""
    if strangers := [n for n in folder.names() if not (hidden(n) or _NAME.fullmatch(n))]:
        raise SettingsError(
            f"{folder} holds {strangers[0]!r}, which gdspark predict did not write. "
            "Choose a new or empty folder for --output."
        )


def check_run(folder: Location, window: Window, format: str, inputs: Iterable[str]) -> None:
    """Refuse a run that would replace its own input, or leave a folder that reads wrongly."""
    if not folder.binary:
        raise SettingsError(
            "Over Spark Connect, predict needs a file: URI that the server shares, because Connect "
            "cannot move files. In Python, model.predict(df).write reaches any URI."
        )
    present = files(folder)
    if {file.name for file in present} & {uri.rpartition("/")[2] for uri in inputs}:
        raise SettingsError(f"The input is in the output, {folder}. Choose another --output.")
    for file in present:
        if (file.day != WHOLE) != window.dated:
            how = "without" if window.dated else "with"
            raise SettingsError(
                f"{folder} holds predictions made {how} --date-column, so rows could be lost or "
                "repeated. Choose another --output."
            )
        if file.format != format and not window.covers(file.day):
            raise SettingsError(
                f"{folder} holds other days as {file.format}, not {format}. "
                f"Use --output-format {file.format}, or another --output."
            )


def settle(folder: Location) -> int:
    """Finish any commit that is under way or was cut short, and return the last one's number.

    `_SUCCESS` is then there if every day is whole.
    """
    settled = 0
    while (number := commits.latest(folder)) != settled:
        commits.finish(folder, number)
        present, marker = files(folder), folder / commits.SUCCESS
        if not present or _damaged_days(present):
            marker.delete()
        elif not marker.exists() and commits.latest(folder) == number:
            marker.write(b"")
        settled = number
    return settled


@contextmanager
def staging(folder: Location) -> Iterator[Location]:
    """A place of this run's own for Spark to write to, which readers of `folder` do not see."""
    settle(folder)
    today = datetime.now(UTC).date()
    # A recent one may belong to a run that is still going.
    for name in (folder / _STAGING).names():
        if name < (today - _ABANDONED_AFTER).isoformat():
            (folder / _STAGING / name).delete()
    staged = folder / _STAGING / f"{today}.{secrets.token_hex(4)}"
    try:
        yield staged
    finally:
        # Failing to tidy up must not hide the run's own outcome; a later run does it.
        with suppress(StorageError):
            settle(folder)
            staged.delete()


def commit(
    staged: Staged, folder: Location, window: Window, source: Mapping[str, object], judge: Judge
) -> None:
    """Replace this run's days. If another run commits first, it is judged against that one."""
    counts, run = Counter(part.day for part in staged.parts), secrets.token_hex(4)
    while True:
        last = settle(folder)
        present = files(folder)
        replaced = [file for file in present if file.day in counts or window.covers(file.day)]
        kept = sorted(set(present) - set(replaced), key=lambda file: file.name)
        try:
            _check_whole(folder, kept)
            judge(replaced, kept)
        except Exception:
            # Another run's commit may have taken files from under the judge.
            if commits.latest(folder) == last:
                raise
            continue
        stem = f"{last + 1:04}-{run}"
        moves = tuple(
            commits.Move(
                p.path, f"gdspark.{p.day}.{stem}.{i:05}.of{counts[p.day]}.{p.extension}", p.size
            )
            for i, p in enumerate(staged.parts)
        )
        removes = tuple(file.name for file in replaced)
        change = commits.Commit(f"{_STAGING}/{staged.folder.name}", moves, removes, source)
        if commits.claim(folder, last + 1, change):
            break
    settle(folder)
    if commits.was_undone(folder, last + 1):
        raise StorageError(f"Files vanished from {staged.folder}. Nothing was replaced.")


def _check_whole(folder: Location, kept: Sequence[File]) -> None:
    if damaged := _damaged_days(kept):
        raise StorageError(
            f"The predictions for {damaged[0]} in {folder} are not whole: a file is gone or "
            f"empty, or two runs' files are mixed. Delete gdspark.{damaged[0]}.*, and score that "
            "day again."
        )


def _damaged_days(present: Iterable[File]) -> list[str]:
    by_day: dict[str, list[File]] = defaultdict(list)
    for file in present:
        by_day[file.day].append(file)
    return [
        day
        for day, found in sorted(by_day.items())
        if len({file.run for file in found}) > 1
        or any(f.parts and (f.parts != len(found) or not f.size) for f in found)
    ]
