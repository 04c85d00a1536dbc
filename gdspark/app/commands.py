"""The commands, and the groups of settings that each takes."""

from dataclasses import Field, dataclass, fields
from typing import Any

from gdspark.app import options
from gdspark.core.settings import Settings
from gdspark.data.source import Source


@dataclass(frozen=True)
class Command:
    """`entry` names its function, which is imported only when it runs."""

    name: str
    summary: str
    entry: str
    own_groups: tuple[type, ...]
    required: tuple[str, ...] = ()
    not_taken: tuple[str, ...] = ()
    plots: bool = False

    @property
    def groups(self) -> tuple[type, ...]:
        return (Source, options.Rows, *self.own_groups, options.Logging)

    @property
    def keys(self) -> dict[str, tuple[type, Field[Any]]]:
        """Each key with its group and field. Where two groups share a name, the later has it."""
        every = ((group, field) for group in self.groups for field in fields(group))
        return {f.name: (group, f) for group, f in every if f.name not in self.not_taken}


_PUBLISHING = (options.Publishing, options.Holdout, options.Gates)

COMMANDS = {
    command.name: command
    for command in (
        Command(
            "train",
            "fit a model and publish it",
            "gdspark.app.train:train",
            (options.Columns, Settings, options.Training, *_PUBLISHING),
            required=("output",),
            plots=True,
        ),
        Command(
            "predict",
            "add a column of predictions to each row",
            "gdspark.app.predicting:predict",
            (options.Scoring, options.Predictions),
            required=("model", "output"),
        ),
        Command(
            "evaluate",
            "measure a model's error on rows that have a label",
            "gdspark.app.scoring:evaluate",
            (options.Scoring, options.Results),
            required=("model",),
        ),
        Command(
            "sweep",
            "compare learning rates and momenta, from one scan",
            "gdspark.app.sweep:sweep",
            (options.Columns, Settings, options.Rates, options.Results),
            not_taken=("learning_rate", "momentum"),
            plots=True,
        ),
        Command(
            "cross-validate",
            "choose penalties by cross-validation, and publish the best model",
            "gdspark.app.train:cross_validate",
            (options.Columns, Settings, options.Penalties, *_PUBLISHING),
            required=("output",),
            not_taken=("min_fitted",),
            plots=True,
        ),
    )
}
