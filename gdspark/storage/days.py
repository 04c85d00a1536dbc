"""The store of daily moments.

    ROOT/000012.2024-03-01.2024-03-02.9f3c1a7e/moments/day=2024-03-01/*.parquet
         order  first day  end        unique  /days.json

Each run has a folder of its own and writes `days.json` last. For any day, the finished run that
began last counts. Nothing is shared or overwritten, so runs in parallel lose no day.
"""

import json
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from gdspark.storage import designs, documents
from gdspark.storage.files import Location

RECORD = "days.json"
_NAME = re.compile(r"(\d+)\.(\d{4}-\d\d-\d\d)\.(\d{4}-\d\d-\d\d)\.[0-9a-f]{8}")


@dataclass(frozen=True, eq=False)
class Run:
    folder: Location
    order: int
    start: date
    end: date

    @property
    def moments(self) -> Location:
        return self.folder / "moments"

    def finish(self, record: documents.Document) -> None:
        documents.write(
            self.folder / RECORD, "days", record | {"design": designs.from_design(record["design"])}
        )

    @cached_property
    def record(self) -> documents.Document | None:
        """None for a run that is under way, or was killed."""
        file = self.folder / RECORD
        if not file.exists():
            return None
        content = file.read()
        try:
            json.loads(content)
        except ValueError:
            return None
        with documents.reading(file) as (_, record):
            return record | {"design": designs.to_design(record["design"])}


def days(start: date, end: date) -> Iterator[date]:
    return (start + timedelta(n) for n in range((end - start).days))


def runs(root: Location) -> list[Run]:
    """Finished or not, the latest first."""
    found = [
        Run(root / m[0], int(m[1]), date.fromisoformat(m[2]), date.fromisoformat(m[3]))
        for m in map(_NAME.fullmatch, root.names())
        if m
    ]
    return sorted(found, key=lambda run: (run.order, run.folder.name), reverse=True)


def begin(root: Location, start: date, end: date) -> Run:
    order = 1 + max((run.order for run in runs(root)), default=0)
    return Run(root / f"{order:06}.{start}.{end}.{secrets.token_hex(4)}", order, start, end)


def stored(root: Location, start: date | None, end: date) -> dict[date, Run]:
    """Each day of [start, end) that has rows, with the run that holds it."""
    latest: dict[date, Run] = {}
    for run in runs(root):
        wanted = [
            d
            for d in days(max(run.start, start or run.start), min(run.end, end))
            if d not in latest
        ]
        if wanted and run.record:
            latest.update(dict.fromkeys(wanted, run))
    return {
        day: run for day, run in latest.items() if run.record and str(day) in run.record["days"]
    }
