"""The settings of a job, beyond those of a fit. Each field is a flag and a TOML key."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from gdspark.core.settings import option
from gdspark.errors import SettingsError
from gdspark.storage.versions import check_date


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _require(group: object, key: str, allowed: Callable[[Any], bool], wanted: str) -> None:
    value = getattr(group, key)
    if value is not None and not allowed(value):
        raise SettingsError(f"{key} is {value!r}; use {wanted}.")


@dataclass(frozen=True)
class Columns:
    label: str | None = option(None, "the column to predict")
    features: tuple[str, ...] = option((), "the columns to predict it from")


@dataclass(frozen=True)
class Rows:
    filter: str | None = option(None, "keep the rows for which this SQL is true")
    derive: tuple[str, ...] = option((), "new columns, as SQL: 'log(price) AS log_price'")
    date_column: str | None = option(None, "the column that dates each row; timestamps are UTC")
    start: date | None = option(None, "the first day of the window")
    end: date | None = option(None, "the day after the window's last")

    def __post_init__(self) -> None:
        if self.start and self.end and self.start >= self.end:
            raise SettingsError(
                f"The window from {self.start} to {self.end} is empty: "
                "--end is the day after its last."
            )


@dataclass(frozen=True)
class Holdout:
    holdout: float = option(0.0, "the share of rows to keep out of the fit and score afterwards")
    holdout_key: tuple[str, ...] = option(
        (), "columns whose values decide a row's side, such as a customer's id (default: chance)"
    )
    seed: int = option(0, "the seed of the holdout and the folds")

    def __post_init__(self) -> None:
        _require(self, "holdout", lambda v: 0 <= v < 1, "a share below 1, such as 0.2")


@dataclass(frozen=True)
class Training:
    by: tuple[str, ...] = option((), "fit one model for each value of these columns")
    warm_start: str | None = option(None, "start from the coefficients of the model at this URI")
    moments: str | None = option(
        None, "store the window's daily moments at this URI, then fit on the stored days"
    )
    window_days: int | None = option(
        None, "fit on this many stored days before --end (default: all of them)"
    )
    allow_missing_days: bool = option(False, "fit even if a day has not been stored")
    allow_empty_days: bool = option(False, "record a day with no rows as empty, and clear it")
    accept_days: bool = option(False, "store this run's days even if a gate fails")
    accept_old_split: bool = option(
        False, "accept days that were stored when a holdout took equal rows together"
    )
    replace: bool = option(False, "store a day even if it has fewer rows than before")

    def __post_init__(self) -> None:
        _require(self, "window_days", lambda v: 0 < v <= 100_000, "a count from 1 to 100,000")


@dataclass(frozen=True)
class Publishing:
    output: str = option("", "the folder or URI that holds the model's versions")
    as_of: date | None = option(None, "the model's date (default: the window's last day, or today)")
    report: bool = option(True, "write report.html, which samples the rows in one more pass")

    def __post_init__(self) -> None:
        if self.as_of:
            check_date(self.as_of)


@dataclass(frozen=True)
class Gates:
    allow_unconverged: bool = option(False, "publish a fit that stalled or ran out of iterations")
    max_dropped: float = option(0.5, "the greatest share of rows that may lack a value")
    min_rows: int | None = option(None, "the fewest rows for the fit, and for each new day")
    min_r2: float | None = option(None, "the least R², on the fit and on the holdout")
    max_rmse: float | None = option(None, "the greatest RMSE on the holdout")
    max_unscored: float = option(
        0.1, "with --max-rmse, the greatest share of the holdout that may get no prediction"
    )
    max_worsening: float | None = option(
        None, "how much greater than the published model's the holdout RMSE may be: 0.05 is 5%"
    )
    max_lost: float = option(
        0.01, "with --max-worsening, the share of the rows that only the published model may score"
    )
    max_drift: float | None = option(
        None, "how far a coefficient may move from the published model's: 0.5 is half of its size"
    )
    min_fitted: float | None = option(None, "with --by, the least share of groups fitted")

    def __post_init__(self) -> None:
        for key in ("max_dropped", "max_unscored", "max_lost", "min_fitted"):
            _require(self, key, lambda v: 0 <= v <= 1, "a share from 0 to 1")
        for key in ("min_rows", "max_rmse", "max_worsening", "max_drift"):
            _require(self, key, lambda v: v >= 0, "a number of at least 0")
        _require(self, "min_r2", lambda v: v <= 1, "a number of at most 1")


@dataclass(frozen=True)
class Penalties:
    l1: tuple[float, ...] = option((0.0,), "the lasso penalties to try")
    l2: tuple[float, ...] = option((0.0,), "the ridge penalties to try")
    folds: int = option(5, "the number of folds")


@dataclass(frozen=True)
class Rates:
    learning_rates: tuple[float, ...] | None = option(
        None, "the rates to try (default: a range around the largest stable one)"
    )
    momenta: tuple[float, ...] = option((0.0,), "the momenta to try with each rate")
    nesterov: bool = option(False, "try Nesterov's kind of momentum")


@dataclass(frozen=True)
class Results:
    output: str | None = option(None, "a folder or URI for run.json and any other results")


@dataclass(frozen=True)
class Scoring:
    model: str = option("", "the --output of train, or the folder of one version")
    as_of: date | None = option(None, "use the model that was current on this day")


@dataclass(frozen=True)
class Predictions:
    output: str = option("", "a folder or URI that holds only predictions")
    output_format: Literal["csv", "parquet", "orc", "json"] | None = option(
        None, "(default: the input's format, or else parquet)"
    )
    prediction_column: str = option("prediction", "the name of the new column")
    max_null: float = option(0.5, "the greatest share of predictions that may be null")
    allow_empty_days: bool = option(False, "succeed even if the window has no rows")
    replace: bool = option(False, "replace earlier predictions for rows that this run lacks")

    def __post_init__(self) -> None:
        _require(self, "max_null", lambda v: 0 <= v <= 1, "a share from 0 to 1")


@dataclass(frozen=True)
class Logging:
    verbose: bool = option(False, "show Spark's log, and stack traces")
