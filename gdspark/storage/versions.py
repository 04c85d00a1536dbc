"""Immutable versions under one root, each published by writing its manifest last.

    ROOT/versions/2024-03-01.0002.9f3c1a7e/manifest.json
                  as-of date  rerun unique

Nothing is overwritten, and no folder is renamed, so the same steps are safe on an object store.
"""

import re
import secrets
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from gdspark.errors import SettingsError, StorageError
from gdspark.storage import documents, inventory
from gdspark.storage.files import Location

MANIFEST = "manifest.json"
VERSIONS = "versions"
GROUPS = "groups"
# The rest of a version is diagnostics, which a user may clear away.
_NEEDED = (documents.MODEL_FILE, f"{GROUPS}/")
_REMEDY = "Restore the file, or delete the version's manifest to withdraw it."
_NAME = re.compile(r"(\d{4}-\d\d-\d\d)\.(\d+)\.[0-9a-f]{8}")


class _Version(NamedTuple):
    as_of: str
    rerun: int
    name: str


@dataclass(frozen=True)
class Draft:
    """A version that no reader sees until `publish`."""

    folder: Location
    as_of: date

    def publish(self) -> None:
        manifest = {
            "as_of": self.as_of.isoformat(),
            "published_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "files": inventory.taken(self.folder),
        }
        (self.folder / MANIFEST).create(documents.encoded("version", manifest))


def begin(root: Location, as_of: date | None = None) -> Draft:
    """A new version folder, which outranks every earlier one of the same date."""
    day = _day(as_of or datetime.now(UTC))
    check_date(date.fromisoformat(day))
    # A count, not a time: the clocks of two drivers need not agree.
    rerun = 1 + max((v.rerun for v in _versions(root) if v.as_of == day), default=0)
    folder = root / VERSIONS / f"{day}.{rerun:04}.{secrets.token_hex(4)}"
    return Draft(folder, date.fromisoformat(day))


def check_date(as_of: date) -> None:
    if as_of > _latest_date():
        raise SettingsError(
            f"as_of is {as_of}, in the future, so this model would outrank every run until then. "
            f"Use a date up to {_latest_date()}."
        )


def published(root: Location, as_of: date | None = None) -> Location | None:
    """The published version with the latest date, up to `as_of`. `root` may be a version itself.

    Damage to that version is an error: falling back to an older model would hide it.
    """
    limit, latest = _day(as_of or date.max), _day(as_of or _latest_date())
    found = [version for version in _versions(root) if version.as_of <= limit]
    # A version from a clock that was wrong must not outrank the runs since.
    found.sort(key=lambda version: version.as_of > latest)
    for folder in [root / VERSIONS / version.name for version in found] or [root]:
        if (folder / MANIFEST).exists():
            with documents.reading(folder / MANIFEST, _REMEDY) as (_, manifest):
                if manifest["as_of"] <= limit:
                    _check_files(folder, manifest["files"])
                    return folder
    return None


def _check_files(folder: Location, listed: dict[str, int] | None) -> None:
    for name, fault in inventory.faults(folder, folder.sizes(), listed).items():
        if name.startswith(_NEEDED):
            raise StorageError(f"{fault} {_REMEDY}")


def _latest_date() -> date:
    """Today in the time zones furthest ahead."""
    return datetime.now(UTC).date() + timedelta(days=1)


def _day(as_of: date) -> str:
    if not isinstance(as_of, date):
        raise SettingsError(f"as_of is {as_of!r}; use a datetime.date.")
    return as_of.isoformat()[:10]


def _versions(root: Location) -> list[_Version]:
    """Published or not, the highest rank first."""
    matches = filter(None, map(_NAME.fullmatch, (root / VERSIONS).names()))
    return sorted((_Version(m[1], int(m[2]), m[0]) for m in matches), reverse=True)
