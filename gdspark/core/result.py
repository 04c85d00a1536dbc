"""What a fit returns. A figure that is not valid is None, never NaN."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from gdspark.core.design import INTERCEPT, Design, Floats, Mask
from gdspark.core.settings import Settings

StopReason = Literal["converged", "stalled", "max_iterations", "diverged"]
CONFIDENCE = 0.95
# Why a fit from moments may have no RMSE and no standard errors.
TOO_CLOSE = (
    "the fit is exact, or too nearly so for moments to show its residuals; "
    "evaluate, or a fit on the rows, measures them"
)


@dataclass(frozen=True)
class History:
    """One descent.

    `costs` is J at the start, then after each iteration. `path` is θ at the same moments, in the
    user's units with the intercept first; for a model of many terms it holds only the last θ.
    The rates are None where steps are adaptive.
    """

    costs: tuple[float, ...]
    path: tuple[tuple[float, ...], ...]
    stop_reason: StopReason
    learning_rate: float | None = None
    stable_rate: float | None = None

    @property
    def iterations(self) -> int:
        return len(self.costs) - 1

    @property
    def advice(self) -> str:
        """What happened, and what to change."""
        ran = f"{self.iterations:,} iteration{'' if self.iterations == 1 else 's'}"
        if self.stop_reason == "converged":
            return f"Converged after {ran}."
        if self.learning_rate is None or self.stable_rate is None:
            return (
                f"Not converged after {ran}. Drop nearly collinear features, add an l2 penalty, "
                "or raise max_iterations if you set it."
            )
        rate = f"learning_rate {self.learning_rate:g}"
        limit = f"the largest stable rate is {self.stable_rate:.3g}"
        automatic = "leave out learning_rate, momentum and scaling to let gdspark choose"
        if self.stop_reason == "diverged":
            return f"Diverged: {rate} is too large; {limit}. Use a smaller one, or {automatic}."
        if self.learning_rate < self.stable_rate / 4:
            remedy = f"Raise the rate ({limit})"
        else:
            remedy = f"The rate has little room ({limit}), so scale the features or add momentum"
        if self.stop_reason == "stalled":
            return (
                f"Stalled after {ran}: at {rate}, J falls by less than the tolerance while θ is "
                f"still far from the minimum. {remedy}, lower the tolerance, or {automatic}."
            )
        return f"Stopped after {ran} at {rate}. {remedy}, raise max_iterations, or {automatic}."


@dataclass(frozen=True)
class RowCounts:
    """`dropped` rows lack a value; `missing` counts them by column. A zero weight is neither."""

    used: int
    dropped: int = 0
    zero_weight: int = 0
    missing: dict[str, int] = field(default_factory=dict)

    @property
    def read(self) -> int:
        return self.used + self.dropped + self.zero_weight


@dataclass(frozen=True)
class Term:
    estimate: float
    standard_error: float | None
    t: float | None
    p: float | None
    interval: tuple[float, float] | None
    aliased: bool


@dataclass(frozen=True)
class Surface:
    """The moments of one feature and the label, from which J follows for any θ."""

    mean_x: float
    mean_y: float
    variance_x: float
    variance_y: float
    covariance: float

    def cost(self, intercept: Floats, slope: Floats) -> Floats:
        """Squared-loss J, without penalties."""
        bias = intercept + slope * self.mean_x - self.mean_y
        spread = slope**2 * self.variance_x - 2 * slope * self.covariance + self.variance_y
        return (bias**2 + np.maximum(spread, 0)) / 2


@dataclass(frozen=True, eq=False)
class Sample:
    """A bounded sample of scored rows. `x` is set where the model has one numeric feature."""

    label: Floats
    prediction: Floats
    x: Floats | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. `theta`, `aliased` and `standard_errors` are laid out as `Design` says.

    `metrics` has rmse, mae, r2, adjusted_r2, residual_sd, f and f_p. For each one that is None,
    and under "standard_errors" where those are, `notes` says why.
    """

    design: Design
    settings: Settings
    theta: Floats
    aliased: Mask
    standard_errors: Floats | None
    degrees_of_freedom: int
    metrics: dict[str, float | None]
    notes: dict[str, str]
    history: History
    rows: RowCounts
    passes: int
    scale: float | None = None
    surface: Surface | None = None

    @property
    def intercept(self) -> float:
        return float(self.theta[0])

    @cached_property
    def coefficients(self) -> dict[str, float]:
        places = self.design.terms(self.settings.intercept)
        return {name: float(self.theta[i]) for name, i in places.items() if name != INTERCEPT}

    @cached_property
    def terms(self) -> dict[str, Term]:
        # Workers import this module, and they need not have SciPy.
        from scipy.special import stdtr, stdtrit

        reach = float(stdtrit(self.degrees_of_freedom, (1 + CONFIDENCE) / 2))

        def term(i: int) -> Term:
            estimate, aliased = float(self.theta[i]), bool(self.aliased[i])
            if aliased or self.standard_errors is None:
                return Term(estimate, None, None, None, None, aliased)
            error = float(self.standard_errors[i])
            t = estimate / error if error > 0 else None
            p = None if t is None else float(2 * stdtr(self.degrees_of_freedom, -abs(t)))
            interval = (estimate - reach * error, estimate + reach * error)
            return Term(estimate, error, t, p, interval, False)

        return {name: term(i) for name, i in self.design.terms(self.settings.intercept).items()}

    @property
    def costs(self) -> list[float]:
        return list(self.history.costs)

    @property
    def iterations(self) -> int:
        return self.history.iterations

    @property
    def stop_reason(self) -> StopReason:
        return self.history.stop_reason

    @property
    def converged(self) -> bool:
        return self.stop_reason == "converged"

    @property
    def rows_used(self) -> int:
        return self.rows.used

    @property
    def rows_dropped(self) -> int:
        return self.rows.dropped

    @property
    def dropped_by_column(self) -> dict[str, int]:
        return self.rows.missing

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {self.design.label!r}: {self.rows_used:,} rows, "
            f"{len(self.design.features)} features, {self.stop_reason}>"
        )


@dataclass(frozen=True)
class Trial:
    """One rate and momentum of a sweep."""

    learning_rate: float
    momentum: float
    history: History
    verdict: Literal["too slow", "good", "diverging"]


@dataclass(frozen=True)
class Trials:
    """A sweep. `recommended` is None where every rate diverges."""

    trials: tuple[Trial, ...]
    recommended: Trial | None


@dataclass(frozen=True)
class Candidate:
    """One pair of penalties: its held-out RMSE, and its coefficients when fitted on all rows.

    An RMSE is None where it is too small, beside the label's spread, for moments to show.
    """

    l1: float
    l2: float
    rmse: float | None
    fold_rmse: tuple[float | None, ...]
    coefficients: dict[str, float]


@dataclass(frozen=True)
class Candidates:
    """A cross-validation. `best` has the least mean held-out RMSE."""

    candidates: tuple[Candidate, ...]
    best: Candidate


@dataclass(frozen=True)
class GroupOverview:
    """A fit by group, in a size that does not depend on the number of groups.

    `statuses` counts groups by status; those with "ok" are fitted. `quantiles` gives the least,
    lower quartile, median, upper quartile and greatest of each term and of r2, over those.
    `unfitted` has the keys, status and rows of a few of the others. `unmeasured` counts the
    fitted groups that have no RMSE, which the pooled one leaves out.
    """

    by: tuple[str, ...]
    statuses: dict[str, int]
    quantiles: dict[str, tuple[float, ...]]
    unfitted: tuple[dict[str, object], ...]
    rows: RowCounts
    metrics: dict[str, float | None]
    unmeasured: int = 0

    @property
    def fitted_share(self) -> float:
        return self.statuses.get("ok", 0) / sum(self.statuses.values())
