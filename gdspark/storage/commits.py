"""A numbered log of changes to a folder's files, which any run can finish.

    FOLDER/_commits/000007/commit.json     which files come in, and which go
                          /finished        or "undone"

A run claims the next number by renaming a folder, which only one can win, and only once the
commit before it has ended. So commits take effect one after another, each against the files that
its run saw, and no lock is left behind by a run that dies.
"""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from gdspark.errors import StorageError
from gdspark.storage import documents
from gdspark.storage.files import Location

SUCCESS = "_SUCCESS"
_LOG, _RECORD, _FINISHED, _UNDONE = "_commits", "commit.json", "finished", "undone"


@dataclass(frozen=True)
class Move:
    """A file's path in the staged folder, and its name and size once it is in place."""

    staged: str
    name: str
    size: int


@dataclass(frozen=True)
class Commit:
    """`staged` is a path in the folder. `source` is whatever its writer wants to know later."""

    staged: str
    moves: tuple[Move, ...]
    removes: tuple[str, ...]
    source: Mapping[str, object]


def latest(folder: Location) -> int:
    """The number of the last commit, or 0."""
    return max(map(int, filter(str.isdigit, (folder / _LOG).names())), default=0)


def claim(folder: Location, number: int, commit: Commit) -> bool:
    """Whether this commit got the number. If so it will take effect, even if this run dies."""
    content = {
        "staged": commit.staged,
        "moves": [[move.staged, move.name, move.size] for move in commit.moves],
        "removes": commit.removes,
        "source": commit.source,
    }
    draft, entry = folder / commit.staged / f"_{secrets.token_hex(4)}", _entry(folder, number)
    documents.write(draft / _RECORD, "commit", content)
    try:
        draft.move(entry)
    except StorageError:
        if not entry.exists():
            raise
    # Onto a folder that exists, Hadoop does not fail a rename but moves the draft inside.
    return read(folder, number).staged == commit.staged


def read(folder: Location, number: int) -> Commit:
    entry = _entry(folder, number)
    with documents.reading(entry / _RECORD, f"Delete {entry}, and run again.") as (_, content):
        moves = tuple(Move(*move) for move in content["moves"])
        return Commit(content["staged"], moves, tuple(content["removes"]), content["source"])


def was_undone(folder: Location, number: int) -> bool:
    return (_entry(folder, number) / _UNDONE).exists()


def finish(folder: Location, number: int) -> None:
    """Move the commit's files in, and only then remove those that they replace.

    Every step may be repeated, or be taken by two runs at once. If a staged file was damaged
    while the commit lay unfinished, it is undone instead.
    """
    entry = _entry(folder, number)
    if _has_ended(entry):
        return
    commit = read(folder, number)
    staged = folder / commit.staged
    (folder / SUCCESS).delete()
    for move in commit.moves:
        try:
            (staged / move.staged).move(folder / move.name)
        except StorageError:
            if (staged / move.staged).exists():
                raise
    found = folder.sizes()
    if _has_ended(entry):
        return
    arrived = all(found.get(move.name) == move.size for move in commit.moves)
    undo = not arrived and all(name in found for name in commit.removes)
    for name in [move.name for move in commit.moves] if undo else commit.removes:
        (folder / name).delete()
    (entry / (_UNDONE if undo else _FINISHED)).write(b"")
    with suppress(StorageError):
        staged.delete()


def _entry(folder: Location, number: int) -> Location:
    return folder / _LOG / f"{number:06}"


def _has_ended(entry: Location) -> bool:
    return bool({_FINISHED, _UNDONE} & set(entry.names()))
