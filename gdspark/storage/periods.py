"""Which stored days make a model, whether they are whole, and which model a new day outdates."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from gdspark.errors import GdsparkError, InputError, StorageError
from gdspark.storage import days, documents
from gdspark.storage.days import Record, Run
from gdspark.storage.files import Location

_ACCEPTED = "old-split-accepted.json"
_DAY = timedelta(days=1)


class Source(NamedTuple):
    """The run that holds a day, with its record."""

    run: Run
    record: Record


@dataclass(frozen=True)
class Period:
    """The days before `end` that one model is fitted on.

    `missing` days are not stored. `biased` ones are, but under the split by values. `damaged` has
    what is wrong with each day that cannot be read. The `sound` period leaves both kinds out.
    """

    end: date
    sources: Mapping[date, Source]
    missing: tuple[date, ...]
    biased: tuple[date, ...]
    damaged: Mapping[date, str]

    @property
    def with_moments(self) -> dict[date, Source]:
        return {day: s for day, s in sorted(self.sources.items()) if s.record.has_moments(day)}

    def same_as(self, other: "Period") -> bool:
        mine, theirs = ({day: s.run for day, s in p.sources.items()} for p in (self, other))
        return self.end == other.end and mine == theirs

    def sound(self) -> "Period":
        left_out = {*self.biased, *self.damaged}
        return replace(self, sources={d: s for d, s in self.sources.items() if d not in left_out})

    def objection(self, allow_missing: bool) -> GdsparkError | None:
        """Why no model may be published from these days."""
        if self.damaged:
            return damage(self.damaged)
        if self.biased:
            return InputError(
                f"The stored moments of {spans(self.biased)} were made when a holdout took equal "
                f"rows together, so they may be biased. {_run_again(self.biased)} If rows are "
                "seldom equal in every feature and the label, give --accept-old-split once instead."
            )
        if self.missing and not allow_missing:
            return InputError(
                f"No moments are stored for {spans(self.missing)}. Run those days: with "
                "--allow-empty-days if one has no rows, or --accept-days if one failed a gate. "
                "--allow-missing-days fits without them."
            )
        return None


@dataclass
class Store:
    """For any day, the finished run that began last counts. Each call lists the runs afresh."""

    root: Location
    _records: dict[Run, Record] = field(default_factory=dict)
    _faults: dict[Run, dict[date, str]] = field(default_factory=dict)

    def period(self, start: date | None, end: date, pending: Source | None = None) -> Period:
        """From `start`, or else the first stored day. A `pending` run counts as if finished."""
        found = self._holders(start, end)
        if pending:
            found |= dict.fromkeys(pending.record.days, pending)
        return self._period(found, start, end)

    def last_period(self, after: date, length: int | None) -> Period:
        """The period that ends with the last stored day, or else at `after`."""
        end = max((day + _DAY for day in self._holders(after, date.max)), default=after)
        return self.period(first_day(end, length), end)

    def latest_with_moments(self) -> Record | None:
        """The record that a new run must be like."""
        for run in days.runs(self.root):
            with suppress(StorageError):
                if (record := self._record(run)) and any(map(record.has_moments, record.days)):
                    return record
        return None

    def outdated(
        self, new: Source, length: int | None, allow_missing: bool, published: Period | None
    ) -> Iterator[Period]:
        """The latest whole period that the finished run is part of, unless it is `published`.

        The caller publishes each before it asks for the next. The store is then read again, so of
        runs in parallel, the last to publish a date has every day that was finished by then.
        """
        while period := self._latest_whole(new, length, allow_missing):
            if published and period.same_as(published):
                return
            yield (published := period)

    def accept_old_split(self) -> None:
        if not (self.root / _ACCEPTED).exists():
            documents.write(self.root / _ACCEPTED, "acceptance", {})

    def _latest_whole(self, new: Source, length: int | None, allow_missing: bool) -> Period | None:
        own = new.run.end
        found = self._holders(first_day(own, length), date.max)
        # A later day's model is not this run's to replace if it was fitted in another way.
        alike = (
            day + _DAY
            for day, source in found.items()
            if day >= own and isinstance(source, Source) and source.record.fit == new.record.fit
        )
        for end in sorted({own, *alike}, reverse=True):
            start = first_day(end, length)
            if start is None or start < own:
                period = self._period(found, start, end)
                if period.with_moments and not period.objection(allow_missing):
                    return period
        return None

    def _holders(self, start: date | None, end: date) -> dict[date, Source | str]:
        """Each stored day's source, or what is wrong with its record, which is read only if it
        could count.
        """
        found: dict[date, Source | str | None] = {}
        for run in days.runs(self.root):
            window = days.days(max(run.start, start or run.start), min(run.end, end))
            wanted = [day for day in window if day not in found]
            try:
                record = self._record(run) if wanted else None
            except StorageError as error:
                found |= dict.fromkeys(wanted, str(error))
                continue
            for day in wanted:
                if record and day in record.days:
                    found[day] = Source(run, record)
                elif record and record.hides_window:
                    found[day] = None
        return {day: source for day, source in found.items() if source}

    def _period(self, found: Mapping[date, Source | str], start: date | None, end: date) -> Period:
        inside = {day: s for day, s in found.items() if (start or date.min) <= day < end}
        every = days.days(start or min(inside, default=end), end)
        missing = tuple(day for day in every if day not in inside)
        sources = {day: s for day, s in inside.items() if isinstance(s, Source)}
        damaged = {day: s for day, s in inside.items() if isinstance(s, str)}
        for day, (run, record) in sources.items():
            if run not in self._faults:
                self._faults[run] = run.faults(record)
            if day in self._faults[run]:
                damaged[day] = self._faults[run][day]
        biased = tuple(sorted(day for day, s in sources.items() if s.record.split_by_values))
        if biased and (self.root / _ACCEPTED).exists():
            biased = ()
        return Period(end, sources, missing, biased, damaged)

    def _record(self, run: Run) -> Record | None:
        if run not in self._records and (record := run.read()):
            self._records[run] = record
        return self._records.get(run)


def damage(faults: Mapping[date, str]) -> StorageError:
    return StorageError(
        f"The stored moments of {spans(faults)} cannot be read. {faults[min(faults)]} "
        f"{_run_again(faults)}"
    )


def _run_again(found: Collection[date]) -> str:
    return f"Run those days again, with --start {min(found)} --end {max(found) + _DAY}."


def first_day(end: date, length: int | None) -> date | None:
    return end - timedelta(length) if length else None


def check_not_less(earlier: Mapping[date, int], now: Mapping[date, int], allow_empty: bool) -> None:
    """Refuse to store fewer rows for a day than it has. `now` has every day of a run's window."""
    fewer = [day for day in sorted(earlier) if now[day] < earlier[day]]
    if emptied := [day for day in fewer if not now[day] and not allow_empty]:
        raise InputError(
            f"The input has no rows for {spans(emptied)}, but the store has. Nothing was replaced. "
            "If those rows are meant to be gone, give --allow-empty-days."
        )
    if shrunk := [day for day in fewer if now[day]]:
        day = shrunk[0]
        raise InputError(
            f"The input has fewer rows than are stored for {spans(shrunk)}: {now[day]:,} against "
            f"{earlier[day]:,} on {day}. Nothing was replaced. If that is meant, give --replace."
        )


def spans(found: Iterable[date], most: int = 5) -> str:
    """Days in a message, with each unbroken run of them as one item."""
    items = []
    for _, members in groupby(enumerate(sorted(found)), lambda pair: pair[1].toordinal() - pair[0]):
        first, *rest = (day for _, day in members)
        items.append(f"{first} to {rest[-1]}" if rest else str(first))
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")
