"""After a fit: the gates, the diagnostics, and the version that holds them."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from gdspark.app.gates import Evidence, objections
from gdspark.app.measuring import contest_line
from gdspark.app.options import Gates, Publishing
from gdspark.app.outcomes import Failure, Status, explain
from gdspark.app.record import RECORD
from gdspark.app.scoring import scores_line
from gdspark.core.messages import redacted
from gdspark.core.result import Fit
from gdspark.errors import ConvergenceError, StorageError
from gdspark.report import plots, sheets
from gdspark.report.page import page
from gdspark.storage import versions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gdspark.app.config import Job
    from gdspark.app.record import Run
    from gdspark.app.training import Task
    from gdspark.core.result import Candidates, History
    from gdspark.groups import GroupModel
    from gdspark.model import Model
    from gdspark.storage.files import Location

log = logging.getLogger("gdspark")
_SHOWN_THETA = 12
_SHOWN_SETTINGS = ("input", "table", "filter", "derive", "start", "end", "window_days", "holdout")


@contextmanager
def keeping_history(job: Job, run: Run, task: Task) -> Iterator[None]:
    """Where descent raises, keep its history and plot: that is how people choose a rate."""
    try:
        yield
    except ConvergenceError as error:
        folder = _begin(run, task).folder
        _keep_history(run, folder, error.history)
        _print_theta(error.history)
        _keep_report(job, run, folder, explain(error), history=error.history)
        raise


def released(model: Model | GroupModel, run: Run) -> Model | GroupModel:
    """`model`, whose cached fits go when the run ends: the session may be the caller's."""
    if not isinstance(model, Fit):
        run.cleanup.callback(model.unpersist)
    return model


def conclude(
    job: Job,
    run: Run,
    task: Task,
    model: Model | GroupModel,
    evidence: Evidence,
    failure: Failure | None,
    choice: Candidates | None = None,
) -> str:
    """Publish `model`, or raise the `failure` that it was judged. The diagnostics are kept."""
    shown: dict[str, Any] = {"candidates": choice}
    if job[Publishing].report and not task.empty:
        with run.timed("sample"):
            # A fit on stored days counts more rows than this run has read.
            rows = 0 if job.given.get("moments") else evidence.rows.used
            shown["sample"] = model.sample(task.rows, rows=rows)
    with run.timed("write"):
        draft = _begin(run, task)
        if isinstance(model, Fit):
            _keep_history(run, draft.folder, model.history)
            (draft.folder / "coefficients.csv").write(sheets.coefficients_csv(model).encode())
            shown["fit"] = model
        else:
            shown["groups"] = model.overview
        if choice is not None:
            (draft.folder / "validation.csv").write(sheets.validation_csv(choice).encode())
            keep_plot(draft.folder / "penalties.png", plots.plot_penalties(choice))
        _keep_report(job, run, draft.folder, failure, **shown)
        if failure is not None:
            raise failure
        model.write(draft.folder)
    return _publish(run, task, draft)


def keep_plot(file: Location, axes: Axes) -> None:
    if file.binary:
        file.write(plots.png(axes))
        print(f"Plot: {file}")
    else:
        print(f"{file.name} is left out: Spark Connect writes only text, except to a file: URI.")


def judge(job: Job, model: Model | GroupModel, evidence: Evidence) -> Failure | None:
    gates = job[Gates]
    if isinstance(model, Fit) and not model.converged and model.settings.tolerance != 0:
        if not gates.allow_unconverged:
            return Failure(Status.NOT_CONVERGED, model.history.advice)
        print(model.history.advice)
    found = " ".join(objections(gates, evidence))
    return Failure(Status.GATE_FAILED, f"Not published. {found}") if found else None


def _begin(run: Run, task: Task) -> versions.Draft:
    draft = versions.begin(task.root, task.as_of)
    run.details |= {"as_of": task.as_of, "version": draft.folder}
    run.draft_record = draft.folder / RECORD
    return draft


def _publish(run: Run, task: Task, draft: versions.Draft) -> str:
    reason = f"Published the model as of {task.as_of}."
    # Nothing in a version is written after its manifest.
    run.save(draft.folder / RECORD, Status.SUCCEEDED, reason)
    draft.publish()
    run.draft_record = None
    print(f"{reason[:-1]}: {draft.folder}")
    try:
        if (current := versions.published(task.root)) != draft.folder and current is not None:
            print(f"A later model is still the current one: {current.name}")
    except StorageError as error:
        log.warning("A later model is still the current one, and is damaged. %s", error)
    return reason


def _keep_history(run: Run, folder: Location, history: History) -> None:
    run.counts["iterations"], run.details["stop_reason"] = history.iterations, history.stop_reason
    (folder / "history.csv").write(sheets.history_csv(history).encode())
    keep_plot(folder / "cost.png", plots.plot_cost(history))


def _print_theta(history: History) -> None:
    for theta in history.path[-1:]:
        more = ", ..." if len(theta) > _SHOWN_THETA else ""
        values = ", ".join(f"{value:.6g}" for value in theta[:_SHOWN_THETA])
        print(f"Last θ, intercept first: ({values}{more}); J = {history.costs[-1]:.6g}")


def _keep_report(
    job: Job, run: Run, folder: Location, failure: Failure | None, **shown: Any
) -> None:
    if not job[Publishing].report:
        return
    facts: dict[str, object] = {"As of": run.details["as_of"].isoformat(), "Version": folder.name}
    for key in _SHOWN_SETTINGS:
        if value := job.given.get(key):
            text = "; ".join(value) if isinstance(value, tuple) else str(value)
            facts[key.replace("_", " ").capitalize()] = redacted(text)
    if scores := run.metrics.get("holdout"):
        facts["Holdout scores"] = scores_line(scores)
    if scores := run.metrics.get("published_on_holdout"):
        facts["Published on holdout"] = contest_line(scores)
    html = page(
        verdict="Not published" if failure else "Published",
        ok=failure is None,
        reason=failure.reason.removeprefix("Not published. ") if failure else "Every gate passed.",
        facts=facts,
        **shown,
    )
    (folder / "report.html").write(html.encode())
    print(f"Report: {folder / 'report.html'}")
