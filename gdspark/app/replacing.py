"""Holding a run of predictions to those in its folder: one layout, and no row lost."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gdspark.app.layouts import check_layout, folder_layout, layout, opened
from gdspark.core import sql
from gdspark.data.failures import translated
from gdspark.errors import InputError, SettingsError
from gdspark.storage import predictions
from gdspark.storage.files import Location
from gdspark.storage.predictions import File, Window
from gdspark.storage.staging import UNDATED, WHOLE, Staged

_SHOWN_DAYS = 3


@dataclass(frozen=True)
class Change:
    """A day's rows before and after a run. `lost` are earlier rows that the run does not have."""

    day: str
    before: int
    after: int
    lost: int


@dataclass
class Replacement:
    """A `predictions.Judge`. Afterwards, `changes` has the days that it replaces.

    `types` are the input's columns, and `source` is what the run says of its input.
    """

    spark: SparkSession
    folder: Location
    staged: Staged
    format: str
    types: Mapping[str, str]
    window: Window
    source: Mapping[str, object]
    allowed: bool
    changes: list[Change] = field(default_factory=list)
    files: int = 0

    def __call__(self, replaced: Sequence[File], kept: Sequence[File]) -> None:
        if kept:
            new = layout(self.spark, self.staged.folder / self.staged.parts[0].path, self.format)
            check_layout(new, folder_layout(self.spark, self.folder, kept), self.folder)
        self.changes, self.files = [], len(replaced)
        try:
            with translated():
                self.changes = self._changes([file for file in replaced if file.size])
        except InputError as error:
            if not self.allowed:
                raise SettingsError(
                    f"The earlier predictions cannot be compared with these. {error} "
                    "To replace them all the same, give --replace."
                ) from None
        losses = [c for c in self.changes if c.lost and not self._is_rerun(c, replaced)]
        if losses and not self.allowed:
            raise SettingsError(
                f"This run would remove earlier predictions for rows that it does not score: "
                f"{_listed(losses)}. Nothing was replaced. If that is meant, give --replace; "
                "otherwise choose the days with --start and --end, or another --output."
            )

    def summary(self) -> str:
        """What was removed, as a sentence that follows another."""
        if not self.changes:
            return f" Removed {self.files:,} earlier files that could not be read." * bool(
                self.files
            )
        said = f" Replaced {sum(change.before for change in self.changes):,} earlier predictions"
        if losses := [change for change in self.changes if change.lost]:
            return f"{said}; these were for rows that this run does not have: {_listed(losses)}."
        return f"{said}, all for rows that it scored again."

    def _is_rerun(self, change: Change, replaced: Sequence[File]) -> bool:
        """A day that is asked for again from the same input may have had its values corrected."""
        file = next(file for file in replaced if file.day == change.day)
        return (
            self.window.dated
            and self.window.covers(change.day)
            and change.after >= change.before
            and predictions.source_of(self.folder, file) == self.source
        )

    def _changes(self, replaced: Sequence[File]) -> list[Change]:
        """One scan of the files that would go, and of the new ones for the same days."""
        if not replaced:
            return []
        alike: dict[tuple[str, str | None], list[Location]] = defaultdict(list)
        for file in replaced:
            # Under format version 1, each run could have columns of its own.
            alike[file.format, None if file.parts else file.run].append(self.folder / file.name)
        old = [opened(self.spark, files, format) for (format, _), files in alike.items()]
        days = {file.day for file in replaced}
        parts = [self.staged.folder / p.path for p in self.staged.parts if p.day in days]
        new = [opened(self.spark, parts, self.format)] if parts else []
        shared = [
            name
            for name in self.types
            if all(name.lower() in map(str.lower, frame.columns) for frame in old)
        ]
        staged_day = "regexp_extract(_metadata.file_path, '=([^/]*)/[^/]*$')"
        sides = [self._side(f, shared, "split(_metadata.file_name, '[.]')[1]", 1) for f in old]
        day = staged_day if self.window.dated else sql.text(WHOLE)
        sides += [self._side(frame, shared, day, 0) for frame in new]
        counts = F.expr("sum(old) AS before"), F.expr("sum(1 - old) AS after")
        by_row = reduce(DataFrame.union, sides).groupBy("day", "content").agg(*counts)
        sums = "sum(before)", "sum(after)", "sum(greatest(before - after, 0))"
        return [
            Change(*row) for row in sorted(by_row.groupBy("day").agg(*map(F.expr, sums)).collect())
        ]

    def _side(self, frame: DataFrame, names: Sequence[str], day: str, old: int) -> DataFrame:
        """Rows are compared as text, so that a change of format or of a number's width is none."""
        values = []
        for name in names:
            column, kind = sql.name(name), self.types[name]
            value = f"try_cast({column} AS {kind})" if kind.startswith("timestamp") else column
            values.append(f"coalesce(CAST({value} AS STRING), '')")
        content = f"xxhash64({', '.join(values or [str(old)])})"
        return frame.selectExpr(f"{day} AS day", f"{content} AS content", f"{old} AS old")


def _listed(losses: Sequence[Change]) -> str:
    names = {WHOLE: "", UNDATED: " with no date"}
    items = [
        f"{c.lost:,} of {c.before:,}{names.get(c.day, f' on {c.day}')}"
        for c in losses[:_SHOWN_DAYS]
    ]
    more = len(losses) - _SHOWN_DAYS
    return ", ".join(items) + f", and some on {more:,} more days" * (more > 0)
