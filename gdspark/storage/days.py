"""The runs in a store of daily moments.

    ROOT/000012.2024-03-01.2024-03-02.9f3c1a7e/moments/day=2024-03-01/*.parquet
         order  first day  end        unique  /days.json

Each run has a folder of its own and writes `days.json` last. Nothing is shared or overwritten, so
runs in parallel lose no day. `periods` says which run counts for which day.
"""

import re
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from gdspark.core.design import Design
from gdspark.core.result import RowCounts
from gdspark.errors import StorageError
from gdspark.storage import designs, documents, inventory, results
from gdspark.storage.files import Location

RECORD = "days.json"
# Tells a record that was lost from one that was never written.
_FINISHED = "finished"
_NAME = re.compile(r"(\d+)\.(\d{4}-\d\d-\d\d)\.(\d{4}-\d\d-\d\d)\.[0-9a-f]{8}")


@dataclass(frozen=True)
class DayCount:
    """The rows that a day's moments account for, and those that a holdout kept out of them."""

    rows: RowCounts = field(default_factory=lambda: RowCounts(0))
    held: int = 0

    @property
    def total(self) -> int:
        return self.rows.read + self.held


@dataclass(frozen=True, eq=False)
class Record:
    """What a run stored. `by` has each key's name and type, and `definition` is concealed.

    `as_of` is the date of the model that the run meant to publish, and `fit` a fingerprint of its
    settings. The rest describes runs of format version 1, which counted no rows and listed no
    files: `hides_window` where days with no rows hide earlier runs' too, and `split_by_values`
    where the holdout took equal rows together.
    """

    design: Design
    by: tuple[tuple[str, str], ...]
    definition: Mapping[str, Any]
    days: Mapping[date, DayCount | None]
    files: Mapping[str, int] | None = None
    as_of: date | None = None
    fit: str | None = None
    hides_window: bool = False
    split_by_values: bool = False

    def has_moments(self, day: date) -> bool:
        count = self.days[day]
        return count is None or count.rows.read > 0


@dataclass(frozen=True)
class Run:
    folder: Location
    order: int
    start: date
    end: date

    @property
    def rank(self) -> tuple[int, str]:
        return self.order, self.folder.name

    @property
    def moments(self) -> Location:
        return self.folder / "moments"

    def moments_of(self, day: date) -> Location:
        return self.folder / _day_folder(day)

    def finish(self, record: Record) -> None:
        """From here on the run counts. Its files are checked first."""
        for fault in self.faults(record).values():
            raise StorageError(f"{fault} Run the job again.")
        (self.folder / RECORD).create(documents.encoded("days", _from_record(record)))
        (self.folder / _FINISHED).write(b"\n")

    def read(self) -> Record | None:
        """None for a run that is under way, or was killed."""
        file = self.folder / RECORD
        if file.exists():
            with documents.reading(file) as (_, content):
                return _to_record(content)
        if (self.folder / _FINISHED).exists() and not file.exists():
            raise StorageError(f"{file} is gone.")
        return None

    def faults(self, record: Record) -> dict[date, str]:
        """What is wrong with the files of each day that has any fault."""
        found = self.folder.sizes()
        filled = {path.rpartition("/")[0] for path in found}
        wrong = inventory.faults(self.folder, found, record.files)
        by_folder = {path.rpartition("/")[0]: fault for path, fault in wrong.items()}
        result = {}
        for day in filter(record.has_moments, record.days):
            if (folder := _day_folder(day)) in by_folder or folder not in filled:
                result[day] = by_folder.get(folder, f"{self.folder / folder} holds no files.")
        return result


def days(start: date, end: date) -> Iterator[date]:
    return (start + timedelta(n) for n in range((end - start).days))


def runs(root: Location) -> list[Run]:
    """Finished or not, the latest first."""
    found = [
        Run(root / m[0], int(m[1]), date.fromisoformat(m[2]), date.fromisoformat(m[3]))
        for m in map(_NAME.fullmatch, root.names())
        if m
    ]
    return sorted(found, key=lambda run: run.rank, reverse=True)


def begin(root: Location, start: date, end: date) -> Run:
    order = 1 + max((run.order for run in runs(root)), default=0)
    return Run(root / f"{order:06}.{start}.{end}.{secrets.token_hex(4)}", order, start, end)


def _day_folder(day: date) -> str:
    return f"moments/day={day}"


def _from_record(record: Record) -> documents.Document:
    return {
        "design": designs.from_design(record.design),
        "by": record.by,
        "definition": record.definition,
        "days": {
            str(day): count and results.from_rows(count.rows) | {"held": count.held}
            for day, count in record.days.items()
        },
        "files": record.files,
        "as_of": record.as_of and str(record.as_of),
        "fit": record.fit,
    }


def _to_record(content: documents.Document) -> Record:
    return Record(
        design=designs.to_design(content["design"]),
        by=tuple(map(tuple, content["by"])),
        definition=content["definition"],
        days={
            date.fromisoformat(day): count and DayCount(results.to_rows(count), count["held"])
            for day, count in content["days"].items()
        },
        files=content["files"],
        as_of=content["as_of"] and date.fromisoformat(content["as_of"]),
        fit=content["fit"],
        hides_window=content.get("hides_window", False),
        split_by_values=content.get("split_by_values", False),
    )
