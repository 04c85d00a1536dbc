"""The checks between a fitted model and publishing it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from gdspark.app.drift import Drift
from gdspark.app.options import Gates
from gdspark.core.result import RowCounts

# A rerun on the same rows sums them in another order.
_ROUNDING = 1e-9
_SHOWN = 3


@dataclass(frozen=True)
class Contest:
    """The new model and the published one, on the rows of the holdout that both can score.

    Of all its rows, with a label or not, the published one can score `scored`, and it alone `lost`.
    """

    rmse: float | None
    published_rmse: float | None
    common: int
    scored: int
    lost: int


@dataclass(frozen=True)
class Coverage:
    """The holdout's rows that have a label, and those of them that got no prediction."""

    labelled: int
    unscored: int


@dataclass(frozen=True)
class Evidence:
    """`r2` is by where it was measured. `days` are those that the run would add to a store.

    A run that only records empty days has no rows of its own, and so no holdout to judge.
    """

    rows: RowCounts
    r2: Mapping[str, float | None]
    fitted_share: float | None = None
    holdout_rmse: float | None = None
    coverage: Coverage | None = None
    contest: Contest | None = None
    drifts: Sequence[Drift] = ()
    days: Mapping[date, RowCounts] = field(default_factory=dict)
    has_rows: bool = True


def objections(gates: Gates, found: Evidence) -> Iterator[str]:
    """One sentence for each gate that fails. A figure that is undefined fails its gate."""
    # Many good days would hide one bad day, so each new one is judged alone.
    of_days = [
        f"On {day}, {objection}"
        for day, rows in sorted(found.days.items())
        for objection in _of_rows(gates, rows)
    ]
    yield from _first(of_days) if of_days else _of_rows(gates, found.rows)
    for where, r2 in found.r2.items():
        if gates.min_r2 is not None and (r2 is None or r2 < gates.min_r2):
            yield f"R² is {_shown(r2)} on {where}; --min-r2 is {gates.min_r2:g}."
    if gates.max_rmse is not None and found.has_rows:
        yield from _of_holdout(gates, gates.max_rmse, found)
    if gates.max_worsening is not None and found.contest:
        if found.holdout_rmse is None:
            yield "The holdout RMSE is undefined, so --max-worsening cannot be judged."
        yield from _of_contest(gates, gates.max_worsening, found.contest)
    if gates.max_drift is not None:
        yield from _first(list(_of_drifts(gates.max_drift, found.drifts)))
    if found.fitted_share == 0:
        yield "No group could be fitted."
    elif found.fitted_share is not None and found.fitted_share < (gates.min_fitted or 0):
        yield f"{found.fitted_share:.1%} of groups were fitted; --min-fitted is {gates.min_fitted}."


def _of_rows(gates: Gates, rows: RowCounts) -> Iterator[str]:
    if rows.dropped > gates.max_dropped * rows.read:
        worst = max(rows.missing, key=rows.missing.__getitem__, default=None)
        yield (
            f"{rows.dropped:,} of {rows.read:,} rows were dropped for a missing value"
            f"{f', most often in {worst!r}' if worst else ''}; "
            f"--max-dropped is {gates.max_dropped:g}."
        )
    if gates.min_rows is not None and rows.used < gates.min_rows:
        yield f"{rows.used:,} rows were used; --min-rows is {gates.min_rows:,}."


def _of_holdout(gates: Gates, limit: float, found: Evidence) -> Iterator[str]:
    if found.holdout_rmse is None or found.holdout_rmse > limit:
        yield f"The holdout RMSE is {_shown(found.holdout_rmse)}; --max-rmse is {limit:g}."
    if (rows := found.coverage) and rows.unscored > gates.max_unscored * rows.labelled:
        yield (
            f"{rows.unscored:,} of the holdout's {rows.labelled:,} rows got no prediction, so its "
            f"RMSE leaves them out; --max-unscored is {gates.max_unscored:g}."
        )


def _of_contest(gates: Gates, worsening: float, contest: Contest) -> Iterator[str]:
    if contest.lost > gates.max_lost * contest.scored:
        yield (
            f"The new model cannot score {contest.lost:,} of the {contest.scored:,} holdout rows "
            f"that the published one can; --max-lost is {gates.max_lost:g}."
        )
    new, published = contest.rmse, contest.published_rmse
    if published is not None and (new is None or new > published * (1 + worsening + _ROUNDING)):
        yield (
            f"The holdout RMSE is {_shown(new)}, against the published model's "
            f"{_shown(published)} on the same rows; --max-worsening is {worsening:g}."
        )


def _of_drifts(limit: float, drifts: Sequence[Drift]) -> Iterator[str]:
    for drift in drifts:
        if drift.exceeds(limit + _ROUNDING):
            yield (
                f"{drift.term} moved from {_shown(drift.published)} to {_shown(drift.new)}; "
                f"--max-drift is {limit:g}."
            )


def _first(sentences: list[str]) -> list[str]:
    more = len(sentences) - _SHOWN
    return sentences[:_SHOWN] + [f"There are {more:,} more like these."] * (more > 0)


def _shown(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.6g}"
