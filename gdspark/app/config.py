"""A job's settings: a TOML file with the flags on top."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from gdspark.app.commands import COMMANDS, Command
from gdspark.app.options import flag
from gdspark.app.values import Kind
from gdspark.core.settings import Settings
from gdspark.errors import SettingsError, StorageError
from gdspark.storage.locations import Location

Group = TypeVar("Group")

_NEEDS = {
    "start": ("date_column",),
    "end": ("date_column",),
    "moments": ("start", "end"),
    "window_days": ("moments",),
    "allow_missing_days": ("moments",),
    "allow_empty_days": ("start", "end"),
    "accept_days": ("moments",),
    "accept_old_split": ("moments",),
    "max_unscored": ("holdout",),
    "max_lost": ("holdout",),
    "holdout_key": ("holdout",),
    "max_rmse": ("holdout",),
    # On the rows that it was fitted to, the new model would always win.
    "max_worsening": ("holdout",),
    "min_fitted": ("by",),
}
_EXCLUDES = (("warm_start", "by"), ("warm_start", "initial"), ("max_drift", "by"))


@dataclass(frozen=True)
class Job:
    """Checked settings. `job[Rows]` is that group; `given` has only what the user set."""

    command: Command
    given: Mapping[str, Any]
    groups: Mapping[type, Any]

    @classmethod
    def of(cls, command: Command, values: Mapping[str, object]) -> Self:
        keys = command.keys
        given = {key: Kind.of(keys[key][1]).convert(key, value) for key, value in values.items()}
        for key in command.required:
            if not given.get(key):
                raise SettingsError(f"{command.name} needs {flag(key)}.")
        groups = {group: group(**_of_group(command, given, group)) for group in command.groups}
        _check_together(command, given)
        return cls(command, given, groups)

    def __getitem__(self, group: type[Group]) -> Group:
        found: Group = self.groups[group]
        return found

    @property
    def keywords(self) -> dict[str, Any]:
        """The settings of the fit that the user set."""
        return _of_group(self.command, self.given, Settings)

    @property
    def effective(self) -> dict[str, Any]:
        """Every setting, with the defaults filled in."""
        return {k: getattr(self.groups[group], k) for k, (group, _) in self.command.keys.items()}


def _check_together(command: Command, given: Mapping[str, Any]) -> None:
    for key, others in _NEEDS.items():
        # The key decides the folds too.
        value = None if key == "holdout_key" and "folds" in command.keys else given.get(key)
        if value not in (None, ()) and value is not False and not all(map(given.get, others)):
            raise SettingsError(f"{flag(key)} needs {' and '.join(map(flag, others))}.")
    for key, other in _EXCLUDES:
        if given.get(key) and given.get(other):
            raise SettingsError(f"{flag(key)} cannot be used with {flag(other)}.")


def _of_group(command: Command, given: Mapping[str, Any], group: type) -> dict[str, Any]:
    keys = command.keys
    return {key: value for key, value in given.items() if keys[key][0] is group}


def read_config(file: Location, command: Command) -> dict[str, Any]:
    """A top-level key serves every command that takes it; a table serves the one it names."""
    try:
        document = tomllib.loads(file.read().decode("utf-8-sig"))
    except StorageError as error:
        raise SettingsError(str(error)) from None
    except ValueError as error:
        raise SettingsError(f"{file} is not valid TOML: {error}.") from None
    tables = {name: value for name, value in document.items() if isinstance(value, dict)}
    shared = {key: value for key, value in document.items() if key not in tables}
    _check_keys(tables, COMMANDS, f"{file} has an unknown table")
    every_key = {key for other in COMMANDS.values() for key in other.keys}
    _check_keys(shared, every_key, f"{file} has an unknown key")
    for name, table in tables.items():
        _check_keys(table, COMMANDS[name].keys, f"[{name}] in {file} has an unknown key")
    taken = {key: shared[key] for key in shared.keys() & command.keys}
    return overlay(taken, tables.get(command.name, {}))


def overlay(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """`input` and `table` are two spellings of one setting, so either replaces both."""
    source = {"input", "table"}
    replaced = source if source & above.keys() else set()
    return {**{key: value for key, value in below.items() if key not in replaced}, **above}


def nearest(word: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(word, list(known), n=1)
    return f"Did you mean {near[0]}?" if near else ""


def _check_keys(found: Iterable[str], known: Iterable[str], problem: str) -> None:
    for key in found:
        if key not in known:
            raise SettingsError(f"{problem}, {key!r}. {nearest(key, known)}".strip())
