"""The moments of a table, which add up and fit without its rows."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from gdspark.core.descent import Progress
from gdspark.core.settings import Settings
from gdspark.core.summary import Summary, check_rows
from gdspark.core.training import pose, train
from gdspark.errors import SettingsError
from gdspark.model import Model, split_warm_start
from gdspark.saving import Saving
from gdspark.storage import documents, results
from gdspark.storage.locations import Location


@dataclass(frozen=True, eq=False)
class TableMoments(Saving):
    """`settings` are those that the moments were made with, and the defaults of `fit`."""

    summary: Summary
    settings: Settings

    @property
    def rows_used(self) -> int:
        return self.summary.rows.used

    @property
    def rows_dropped(self) -> int:
        return self.summary.rows.dropped

    def __add__(self, other: Self) -> Self:
        """The moments of both sets of rows. Levels may differ; columns and settings may not."""
        if not isinstance(other, TableMoments):
            return NotImplemented
        summary, theirs = self.summary + other.summary, asdict(other.settings)
        for key, value in asdict(self.settings).items():
            if value != theirs[key] and key not in ("weight", "categorical", "cache"):
                raise SettingsError(
                    f"These moments were made with different settings: {key} is {value!r} "
                    f"against {theirs[key]!r}. Make them again with the same ones."
                )
        return type(self)(summary, self.settings)

    def __radd__(self, other: int) -> Self:
        """So that `sum` works."""
        return self if other == 0 else NotImplemented

    def fit(self, progress: Progress | None = None, **keywords: Any) -> Model:
        """Takes the keywords of `gdspark.fit`. Makes no pass, so there is no MAE."""
        warm = split_warm_start(keywords)
        settings = Settings.of(**asdict(self.settings) | keywords)
        for key in ("weight", "categorical"):
            if getattr(settings, key) != getattr(self.settings, key):
                raise SettingsError(f"{key} is fixed when moments are made. Make them again.")
        check_rows(self.summary.rows, settings.missing)
        problem = pose(self.summary, settings, None)
        return Model.of(train(self.summary, problem, None, warm, progress), passes=0)

    def write(self, folder: Location) -> None:
        content = {
            "summary": results.from_summary(self.summary),
            "settings": results.from_settings(self.settings),
        }
        documents.write(folder / documents.MODEL_FILE, "moments", content)
