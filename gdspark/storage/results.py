"""The stored form of fits and moments. docs/formats.md describes it.

Every stored key is named here, so that a change to a class cannot change a format unnoticed.
"""

from typing import Any, TypeVar

import numpy as np

from gdspark.core.moments import Moments
from gdspark.core.result import Fit, History, RowCounts, Surface
from gdspark.core.settings import Settings
from gdspark.core.summary import Summary
from gdspark.storage.designs import from_design, to_design
from gdspark.storage.documents import Document

AnyFit = TypeVar("AnyFit", bound=Fit)

_SETTINGS = (
    "weight", "categorical", "intercept", "missing", "learning_rate", "momentum", "nesterov",
    "initial", "max_iterations", "tolerance", "scaling", "one_pass", "cache", "loss", "epsilon",
    "l1", "l2", "covariance",
)  # fmt: skip
_ROWS = ("used", "dropped", "zero_weight", "missing")
_SURFACE = ("mean_x", "mean_y", "variance_x", "variance_y", "covariance")
_ENDING = ("stop_reason", "learning_rate", "stable_rate")
_FIGURES = ("degrees_of_freedom", "metrics", "notes", "passes", "scale")


def from_settings(settings: Settings) -> Document:
    return _attributes(settings, _SETTINGS)


def to_settings(content: Document) -> Settings:
    return Settings.of(**_items(content, _SETTINGS))


def from_rows(rows: RowCounts) -> Document:
    return _attributes(rows, _ROWS)


def to_rows(content: Document) -> RowCounts:
    return RowCounts(**_items(content, _ROWS))


def from_fit(fit: Fit) -> Document:
    return {
        "design": from_design(fit.design),
        "settings": from_settings(fit.settings),
        **_attributes(fit, ("theta", "aliased", "standard_errors", *_FIGURES)),
        "history": _attributes(fit.history, ("costs", "path", *_ENDING)),
        "rows": from_rows(fit.rows),
        "surface": fit.surface and _attributes(fit.surface, _SURFACE),
    }


def to_fit(content: Document, cls: type[AnyFit]) -> AnyFit:
    design, history = to_design(content["design"]), content["history"]
    errors, surface, shape = content["standard_errors"], content["surface"], (design.width + 1,)
    return cls(
        design=design,
        settings=to_settings(content["settings"]),
        theta=np.array([float(value) for value in content["theta"]]).reshape(shape),
        aliased=np.array(content["aliased"], bool).reshape(shape),
        standard_errors=None if errors is None else np.array(errors, float).reshape(shape),
        history=History(
            costs=tuple(history["costs"]),
            path=tuple(map(tuple, history["path"])),
            **_items(history, _ENDING),
        ),
        rows=to_rows(content["rows"]),
        surface=surface and Surface(**_items(surface, _SURFACE)),
        **_items(content, _FIGURES),
    )


def from_summary(summary: Summary) -> Document:
    return {
        "design": from_design(summary.design),
        "moments": summary.moments.packed(),
        "rows": from_rows(summary.rows),
    }


def to_summary(content: Document) -> Summary:
    design = to_design(content["design"])
    moments = Moments.unpacked(np.array(content["moments"], float), design.width + 1)
    return Summary(design, moments, to_rows(content["rows"]))


def _attributes(value: object, names: tuple[str, ...]) -> Document:
    return {name: getattr(value, name) for name in names}


def _items(content: Document, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: content[name] for name in names}
