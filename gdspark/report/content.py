"""What each table says. The text, CSV and HTML forms only lay it out."""

from collections.abc import Mapping

import numpy as np

from gdspark.core.design import INTERCEPT
from gdspark.core.result import (
    CONFIDENCE,
    TOO_CLOSE,
    Candidates,
    Fit,
    GroupOverview,
    History,
    RowCounts,
    Term,
    Trials,
)
from gdspark.report.cells import ABSENT, Facts, Grid, Probability, shown

MOST_TERMS_SHOWN = 5000
LARGEST_TERMS = 50
_METRICS = {
    "r2": "R²",
    "adjusted_r2": "Adjusted R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "residual_sd": "Residual SD",
    "f": "F",
    "f_p": "p of F",
}


def title(fit: Fit) -> str:
    settings = fit.settings
    parts = [f"{'Huber' if settings.loss == 'huber' else 'Linear'} regression"]
    parts[0] += f" of {shown(fit.design.label)}"
    if fit.design.weight:
        parts.append(f"weighted by {shown(fit.design.weight)}")
    penalties = {"l1": settings.l1, "l2": settings.l2}
    parts += [f"{name} = {shown(value)}" for name, value in penalties.items() if value]
    return ", ".join(parts)


def terms(fit: Fit) -> Grid:
    """Every term, in the design's order."""
    tail = 100 * (1 - CONFIDENCE) / 2
    headings = ("term", "estimate", "std. error", "t", "p", f"{tail:g}%", f"{100 - tail:g}%")
    rows = [(name, *_figures(term)) for name, term in fit.terms.items()]
    return Grid(headings, rows, _term_notes(fit))


def _figures(term: Term) -> tuple[float | None, ...]:
    p = None if term.p is None else Probability(term.p)
    estimate = None if term.aliased else term.estimate
    return (estimate, term.standard_error, term.t, p, *(term.interval or (None, None)))


def readable_terms(fit: Fit) -> Grid:
    """The terms as a person can take them in: no column of NA, and no million rows."""
    if fit.design.width > MOST_TERMS_SHOWN:
        return _largest_terms(fit)
    grid = terms(fit)
    if fit.standard_errors is None:
        return Grid(grid.headings[:2], [row[:2] for row in grid.rows], grid.notes)
    return grid


def _largest_terms(fit: Fit) -> Grid:
    design, slopes = fit.design, fit.theta[1:]
    baselines = design.baselines(np.ones(design.width, bool), fit.settings.intercept)
    order = np.argsort(-np.abs(slopes), kind="stable")
    largest = order[~(baselines | fit.aliased[1:])[order]][:LARGEST_TERMS]
    names = design.slot_names
    rows = [(INTERCEPT, fit.intercept)] if fit.settings.intercept else []
    rows += [(names[i], float(slopes[i])) for i in largest]
    note = (
        f"These are the {len(largest)} largest of {design.width - int(baselines.sum()):,} "
        f"coefficients, of which {np.count_nonzero(slopes):,} are not zero."
    )
    return Grid(("term", "estimate"), rows, [note, *_term_notes(fit)])


def _term_notes(fit: Fit) -> list[str]:
    if fit.standard_errors is None:
        notes = [f"Standard errors: {_absent(fit.notes, 'standard_errors')}"]
    else:
        kind = "robust (HC1)" if fit.settings.covariance == "robust" else "classical"
        notes = [f"Standard errors are {kind}, on {fit.degrees_of_freedom:,} degrees of freedom."]
        if any(t.standard_error == 0 for t in fit.terms.values()):
            notes.append(f"t and p are {ABSENT} where the standard error is 0: the fit is exact.")
    if aliased := int(fit.aliased.sum()):
        notes.append(
            f"{aliased:,} aliased ({ABSENT}): constant, or a combination of earlier terms. "
            "Predictions take such a coefficient as 0."
        )
    return notes


def _absent(notes: Mapping[str, str], key: str) -> str:
    return f"{ABSENT} ({notes[key].rstrip('.')})" if key in notes else ABSENT


def quality(fit: Fit) -> Facts:
    facts = _metrics(fit.metrics, fit.notes)
    return facts if fit.scale is None else [*facts, ("Huber scale", shown(fit.scale))]


def _metrics(metrics: Mapping[str, float | None], notes: Mapping[str, str]) -> Facts:
    def figure(key: str) -> str:
        if (value := metrics[key]) is None:
            return _absent(notes, key)
        return shown(Probability(value) if key == "f_p" else value)

    keys = [key for key in _METRICS | dict.fromkeys(metrics, "") if key in metrics]
    if metrics.get("f") is None:
        keys = [key for key in keys if key != "f_p"]
    return [(_METRICS.get(key, key), figure(key)) for key in keys]


def row_counts(rows: RowCounts) -> Facts:
    dropped = shown(rows.dropped)
    if missing := {column: count for column, count in rows.missing.items() if count}:
        worst = sorted(missing, key=lambda column: -missing[column])[:20]
        more = f", and {len(missing) - len(worst):,} more" if len(missing) > len(worst) else ""
        dropped += f" (missing {shown({column: missing[column] for column in worst})}{more})"
    facts = [("Rows used", shown(rows.used)), ("Rows dropped", dropped)]
    if rows.zero_weight:
        facts.append(("Rows of zero weight", shown(rows.zero_weight)))
    return facts


def descent(history: History, passes: int | None = None) -> Facts:
    facts = {
        "Iterations": history.iterations,
        "Passes": passes,
        "Learning rate": history.learning_rate,
        "Final J": history.costs[-1] if history.costs else None,
        "Stop reason": history.stop_reason,
    }
    return [(name, shown(value)) for name, value in facts.items() if value is not None]


def sweep(trials: Trials) -> Grid:
    headings = ("learning rate", "momentum", "iterations", "final J", "stop reason", "verdict")
    rows = [
        (
            *(float(t.learning_rate), float(t.momentum)),
            *(t.history.iterations, t.history.costs[-1], t.history.stop_reason, t.verdict),
            t == trials.recommended,
        )
        for t in trials.trials
    ]
    if best := trials.recommended:
        momentum = f" with momentum {shown(best.momentum)}" if best.momentum else ""
        note = f"Recommended: learning_rate {shown(best.learning_rate)}{momentum}."
        if best.verdict != "good":
            note += f" It is only the best of these. {best.history.advice}"
    else:
        limits = [t.history.stable_rate for t in trials.trials if t.history.stable_rate]
        note = "Every rate diverges." + (f" Try rates below {min(limits):.3g}." if limits else "")
    return Grid((*headings, "recommended"), rows, [note])


def validation(candidates: Candidates) -> Grid:
    best = candidates.best
    rows = [
        (
            *(float(c.l1), float(c.l2), c.rmse),
            _deviation(c.fold_rmse),
            sum(value != 0 for value in c.coefficients.values()),
            c == best,
        )
        for c in candidates.candidates
    ]
    note = (
        f"Best: l1 = {shown(best.l1)}, l2 = {shown(best.l2)}, with a mean held-out RMSE of "
        f"{shown(best.rmse)} over {len(best.fold_rmse)} folds."
    )
    notes = [note]
    if any(c.rmse is None for c in candidates.candidates):
        notes.append(f"RMSE is {ABSENT} where {TOO_CLOSE}.")
    return Grid(("l1", "l2", "RMSE", "SD over folds", "nonzero terms", "best"), rows, notes)


def _deviation(scores: tuple[float | None, ...]) -> float | None:
    if len(scores) < 2 or None in scores:
        return None
    return float(np.array(scores, float).std(ddof=1))


def group_facts(overview: GroupOverview) -> Facts:
    total = sum(overview.statuses.values())
    share = f" ({overview.fitted_share:.1%})" if total else ""
    unmeasured = [("Groups with no RMSE", f"{overview.unmeasured:,} ({TOO_CLOSE})")]
    return [
        ("Grouped by", shown(overview.by)),
        ("Groups fitted", f"{overview.statuses.get('ok', 0):,} of {total:,}{share}"),
        *_metrics(overview.metrics, {}),
        *(unmeasured if overview.unmeasured else []),
        *row_counts(overview.rows),
    ]


def group_grids(overview: GroupOverview) -> dict[str, Grid]:
    """The tables that have rows, by caption."""
    keys = list(overview.unfitted[0]) if overview.unfitted else []
    grids = {
        "Over the fitted groups": Grid(
            ("term", "least", "25%", "median", "75%", "greatest"),
            [(name, *(values or [None] * 5)) for name, values in overview.quantiles.items()],
        ),
        "Groups by status": Grid(("status", "groups"), list(overview.statuses.items())),
        "Some groups that were not fitted": Grid(
            keys,
            # A key is a name, not a quantity: store 10432 takes no comma.
            [
                [_key(group[key]) if key in overview.by else group[key] for key in keys]
                for group in overview.unfitted
            ],
        ),
    }
    return {caption: grid for caption, grid in grids.items() if grid.rows}


def _key(value: object) -> str:
    return "null" if value is None else str(value)
