"""Holding --derive and --filter to what they meant when a model was fitted.

The same SQL can give other values in another time zone, and a hash does for another type. So a
column's *mark* is its fingerprint and then, where they may matter, `zone=...` and `hashed=...`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import SparkSession

from gdspark.app.expressions import Derived, fingerprints, has_word, mentioned, needed
from gdspark.core.design import Feature
from gdspark.core.notation import Dates
from gdspark.core.sessions import UTC_NAMES, time_zone
from gdspark.data.csv.columns import Typed
from gdspark.errors import InputError, SettingsError

_MAKES_INSTANT = (
    "from_unixtime|(?:try_)?(?:to_|make_)?(?:unix_)?timestamp(?:_ltz|_seconds|_millis|_micros)?"
)
# These take text for an instant. Those of days, such as `month`, do not.
_READS_INSTANT = "hour|minute|second|date_format|date_trunc|date_?part|(?:to|from)_utc_timestamp"
_HASH = "hash|xxhash64"
_FILTER = "filter"


@dataclass(frozen=True)
class Meanings:
    """Of the `derived` columns and the `condition` as the user wrote them.

    `types` has each column of the input that they name, as it is `read`.
    """

    spark: SparkSession
    read: Mapping[str, Typed]
    types: Mapping[str, str]
    derived: Sequence[Derived]
    condition: str

    def marks(self) -> dict[str, str]:
        """By derived column, and by each column that the filter sees through the time zone."""
        marks = {}
        if self._needs_zone(self.condition):
            tested = mentioned(self.condition, self.types)
            marks = dict.fromkeys(tested, f"{_FILTER} zone={self._zone}")
        for name, digest in fingerprints(self.derived).items():
            steps = [column.sql for column in needed(self.derived, [name])]
            parts = [digest]
            if any(map(self._needs_zone, steps)):
                parts.append(f"zone={self._zone}")
            if hashed := self._hashed(steps):
                parts.append(f"hashed={hashed}")
            marks[name] = " ".join(parts)
        return marks

    def check(self, known: Iterable[Feature]) -> None:
        """Refuse what would see other values than a model did, or than the file has."""
        names = {column.name.lower(): column.name for column in self.derived}
        for column in known:
            if column.fingerprint and (name := names.get(column.name.lower())):
                self._check_as_before(name, column.fingerprint)
        for name in self.types:
            notation = self.read[name].notation
            plain = isinstance(notation, Dates) and notation.timed and not notation.zoned
            if plain and self._zone != "UTC":
                raise SettingsError(
                    f"The times in {name!r} name no zone and are read as UTC, but --filter and "
                    f"--derive would see them in this session's zone, {self._zone}. "
                    f"{_set_zone('UTC')} to have them as they are written."
                )

    def _check_as_before(self, name: str, mark: str) -> None:
        before = dict(re.findall(r" (\w+)=(\S+)", mark))
        if "zone" in before and before["zone"] != self._zone:
            raise InputError(
                f"The model's column {name!r} was derived in the time zone {before['zone']}, but "
                f"this session is in {self._zone}. {_set_zone(before['zone'])}."
            )
        hashed = self._hashed([column.sql for column in needed(self.derived, [name])])
        if hashed != before.get("hashed", hashed):
            raise InputError(
                f"The model's column {name!r} is a hash of type {before['hashed']}, but here it "
                f"would be of {hashed}. Score the format that train had, or train with "
                "hash(string(...))."
            )

    def _needs_zone(self, sql: str) -> bool:
        types = self._types(sql)
        reads_text = "string" in types and has_word(sql, _READS_INSTANT)
        return "timestamp" in types or reads_text or has_word(sql, _MAKES_INSTANT)

    def _hashed(self, steps: Sequence[str]) -> str:
        """The types of the input's columns, if a hash may take them as they are."""
        if not any(has_word(step, _HASH) for step in steps):
            return ""
        bare = (re.sub(r"(?i)\bstring\s*\([^()]*\)", "", step) for step in steps)
        return ",".join(self._types("\n,".join(bare))).replace(" ", "")

    def _types(self, sql: str) -> list[str]:
        return [self.types[name] for name in sorted(mentioned(sql, self.types), key=str.lower)]

    @cached_property
    def _zone(self) -> str:
        zone = time_zone(self.spark)
        return "UTC" if re.match(UTC_NAMES, zone) else zone


def check_definitions(derived: Sequence[Derived], known: Iterable[Feature]) -> None:
    """Refuse a derived column that a model knew by other SQL."""
    now = {name.lower(): digest for name, digest in fingerprints(derived).items()}
    for column in known:
        digest = (column.fingerprint or _FILTER).split()[0]
        if digest not in (_FILTER, now.get(column.name.lower(), digest)):
            raise InputError(
                f"The model was fitted on another definition of the derived column "
                f"{column.name!r}. Give the --derive that train had."
            )


def _set_zone(zone: str) -> str:
    return f"Run with TZ={zone} or with spark.sql.session.timeZone={zone}"
