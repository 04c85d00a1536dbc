"""Holding a run of predictions to those in its folder: one layout, and no row lost."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gdspark.app.layouts import check_layout, folder_layout, layout, opened
from gdspark.app.options import Predictions
from gdspark.app.outcomes import Failure, Status
from gdspark.core import sql
from gdspark.data.failures import translated
from gdspark.errors import SettingsError
from gdspark.storage import predictions
from gdspark.storage.files import Location
from gdspark.storage.predictions import File, Window
from gdspark.storage.staging import UNDATED, WHOLE, Staged

_SHOWN_DAYS = 3
_COUNTS = {
    "before": "earlier",
    "after": "NOT earlier",
    "nulls_before": "earlier AND unscored",
    "nulls_after": "NOT earlier AND unscored",
}


@dataclass(frozen=True)
class Change:
    """A day's rows before and after a run, and how many of each have no prediction.

    `lost` are earlier rows that the run does not have.
    """

    day: str
    before: int
    after: int
    nulls_before: int
    nulls_after: int
    lost: int

    @property
    def is_correction(self) -> bool:
        """Whether these can be the same rows with other values, and not other rows."""
        return self.after == self.before or (self.after > self.before >= 2 * self.lost)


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
    wanted: Predictions
    changes: list[Change] = field(default_factory=list)
    files: int = 0

    def __call__(self, replaced: Sequence[File], kept: Sequence[File]) -> None:
        if kept and self.staged.parts:
            self._check_beside(kept)
        self.changes, self.files = [], len(replaced)
        try:
            with translated():
                self.changes = self._changes([file for file in replaced if file.size])
        except ValueError as error:
            if not self.wanted.replace:
                raise SettingsError(
                    f"The earlier predictions cannot be compared with these. {error} "
                    "To replace them all the same, give --replace."
                ) from None
        if not self.wanted.replace:
            self._check_losses(replaced)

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

    def _check_beside(self, kept: Sequence[File]) -> None:
        theirs = predictions.source_of(self.folder, max(kept, key=lambda file: file.commit))
        if theirs and theirs["date_column"] != self.source["date_column"]:
            raise SettingsError(
                f"The other days in {self.folder} go by another --date-column, so rows could be "
                "repeated. Nothing was replaced. Give the same one, or choose another --output."
            )
        new = layout(self.spark, self.staged.folder / self.staged.parts[0].path, self.format)
        check_layout(new, folder_layout(self.spark, self.folder, kept), self.folder)

    def _check_losses(self, replaced: Sequence[File]) -> None:
        if losses := [c for c in self.changes if c.lost and not self._is_rerun(c, replaced)]:
            choose = "choose the days with --start and --end"
            raise SettingsError(
                f"This run would remove earlier predictions for rows that it does not score: "
                f"{_listed(losses)}. Nothing was replaced. If that is meant, give --replace; "
                f"otherwise {choose if self.window.dated else 'add days by --date-column'}, or "
                "use another --output."
            )
        limit = self.wanted.max_null
        for change in self.changes:
            if change.nulls_after > max(limit * change.after, change.nulls_before):
                raise Failure(
                    Status.GATE_FAILED,
                    f"{change.nulls_after:,} of the {change.after:,} predictions for {change.day} "
                    f"are null, where {change.nulls_before:,} were; --max-null is {limit:g}. "
                    "Nothing was replaced. If that is meant, give --replace.",
                )

    def _is_rerun(self, change: Change, replaced: Sequence[File]) -> bool:
        """A day that is asked for again from the same input may have had its values corrected."""
        file = next(file for file in replaced if file.day == change.day)
        return (
            self.window.dated
            and self.window.covers(change.day)
            and change.is_correction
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
        old = [
            (opened(self.spark, files, format), layout(self.spark, files[0], format).names)
            for (format, _), files in alike.items()
        ]
        # The prediction is the last column. Rows are compared by all that come before it.
        compared = sorted(set.intersection(*({n.lower() for n in names[:-1]} for _, names in old)))
        day = "split(_metadata.file_name, '[.]')[1]"
        sides = [self._side(frame, compared, names[-1], day, True) for frame, names in old]
        days = {file.day for file in replaced}
        if parts := [self.staged.folder / p.path for p in self.staged.parts if p.day in days]:
            day = "regexp_extract(_metadata.file_path, '=([^/]*)/[^/]*$')"
            day = day if self.window.dated else sql.text(WHOLE)
            new = opened(self.spark, parts, self.format)
            sides.append(self._side(new, compared, self.wanted.prediction_column, day, False))
        counts = [f"count_if({test}) AS {name}" for name, test in _COUNTS.items()]
        by_row = reduce(DataFrame.union, sides).groupBy("day", "content").agg(*map(F.expr, counts))
        sums = [*(f"sum({name})" for name in _COUNTS), "sum(greatest(before - after, 0))"]
        found = by_row.groupBy("day").agg(*map(F.expr, sums)).collect()
        return [Change(*row) for row in sorted(found)]

    def _side(
        self, frame: DataFrame, names: Sequence[str], prediction: str, day: str, old: bool
    ) -> DataFrame:
        """Rows are compared as text, so that a change of format or of a number's width is none."""
        present = {name.lower(): sql.name(name) for name in frame.columns}
        types = {name.lower(): kind for name, kind in self.types.items()}
        values = []
        for name in names:
            column, kind = present.get(name, "NULL"), types.get(name, "")
            value = f"try_cast({column} AS {kind})" if kind.startswith("timestamp") else column
            values.append(f"coalesce(CAST({value} AS STRING), '')")
        return frame.selectExpr(
            f"{day} AS day",
            f"xxhash64({', '.join(values or [str(old)])}) AS content",
            f"{old} AS earlier",
            f"{sql.name(prediction)} IS NULL AS unscored",
        )


def _listed(losses: Sequence[Change]) -> str:
    names = {WHOLE: "", UNDATED: " with no date"}
    items = [
        f"{c.lost:,} of {c.before:,}{names.get(c.day, f' on {c.day}')}"
        for c in losses[:_SHOWN_DAYS]
    ]
    more = len(losses) - _SHOWN_DAYS
    return ", ".join(items) + f", and some on {more:,} more days" * (more > 0)
