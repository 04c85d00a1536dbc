"""The settings of a fit. Each field is a keyword, a flag and a TOML key."""

import difflib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args, get_origin

from gdspark.errors import SettingsError

DEFAULT_ITERATIONS = 10_000


def option(default: Any, help: str) -> Any:
    """A dataclass field with the sentence that `--help` shows."""
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class Settings:
    weight: str | None = option(None, "column of row weights")
    categorical: tuple[str, ...] = option((), "features that are categories")
    intercept: bool = option(True, "fit an intercept")
    missing: Literal["drop", "error"] = option("drop", "what to do with a row that lacks a value")
    learning_rate: float | None = option(None, "a fixed rate α (default: automatic)")
    momentum: float | None = option(None, "momentum β, from 0 up to but not including 1")
    nesterov: bool = option(False, "take the gradient where momentum is about to lead")
    initial: tuple[float, ...] | None = option(None, "the starting θ, intercept first")
    max_iterations: int = option(DEFAULT_ITERATIONS, "the most iterations to run")
    tolerance: float | None = option(None, "stop below this drop in J; 0 runs every iteration")
    scaling: Literal["auto", "none", "standardize", "whiten"] = option(
        "auto", "the coordinates that descent runs in"
    )
    one_pass: bool = option(False, "scan once, then iterate on the moments")
    cache: bool | None = option(None, "keep the columns between passes (default: if it pays)")
    loss: Literal["squared", "huber"] = option("squared", "the loss per row")
    epsilon: float = option(1.35, "where Huber loss turns linear, in units of the fitted scale")
    l1: float = option(0.0, "lasso penalty on the standardised coefficients")
    l2: float = option(0.0, "ridge penalty on the standardised coefficients")
    covariance: Literal["classical", "robust"] = option(
        "classical", "the kind of standard error; robust is HC1"
    )

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """Settings from a user's keywords, where a list may stand for a tuple."""
        known = [f.name for f in fields(cls)]
        for key in keywords:
            if key not in known:
                near = difflib.get_close_matches(key, known, n=1)
                hint = f"Did you mean {near[0]!r}?" if near else f"There are: {', '.join(known)}."
                raise SettingsError(f"There is no setting {key!r}. {hint}")
        keywords = {k: bool(v) if _is_numpy_boolean(v) else v for k, v in keywords.items()}
        keywords["categorical"] = as_names("categorical", keywords.get("categorical"))
        if keywords.get("initial") is not None:
            keywords["initial"] = as_numbers("initial", keywords["initial"])
        return cls(**keywords)

    def __post_init__(self) -> None:
        self._check_each()
        self._check_together()

    def _check_each(self) -> None:
        for f in fields(self):
            value = getattr(self, f.name)
            if get_origin(f.type) is Literal and value not in get_args(f.type):
                raise SettingsError(f"{f.name} is {value!r}; use one of {get_args(f.type)}.")
            is_switch = isinstance(value, bool) or value is f.default
            if f.type in (bool, bool | None) and not is_switch:
                raise SettingsError(f"{f.name} is {value!r}; use true or false.")
        ranges: tuple[tuple[str, Callable[[Any], bool], str], ...] = (
            ("learning_rate", lambda v: v > 0, "a number above 0"),
            ("momentum", lambda v: 0 <= v < 1, "a number from 0 up to but not including 1"),
            ("max_iterations", lambda v: v > 0 and isinstance(v, Integral), "a count above 0"),
            ("tolerance", lambda v: v >= 0, "a number of at least 0"),
            ("epsilon", lambda v: v > 1, "a number above 1"),
            ("l1", lambda v: v >= 0, "a number of at least 0"),
            ("l2", lambda v: v >= 0, "a number of at least 0"),
        )
        for name, allowed, wanted in ranges:
            value = getattr(self, name)
            if value is None and getattr(Settings, name) is None:
                continue
            if not (_is_number(value) and allowed(value)):
                raise SettingsError(f"{name} is {value!r}; use {wanted}.")

    def _check_together(self) -> None:
        if self.nesterov and not self.momentum:
            raise SettingsError("nesterov needs momentum: set it too, say to 0.9.")
        if self.loss == "huber" and self.one_pass:
            raise SettingsError("one_pass needs squared loss: Huber loss needs the rows each time.")
        if self.loss == "huber" and self.l1:
            raise SettingsError("Huber loss takes l2 but not l1. Leave out l1.")
        if self.loss == "huber" and (self.learning_rate is not None or self.momentum is not None):
            raise SettingsError(
                "Huber loss has no fixed stable rate, since its curvature grows as the scale "
                "shrinks. Leave out learning_rate and momentum."
            )

    @property
    def many_passes(self) -> bool:
        """Whether descent is likely to read the rows often enough to repay copying them."""
        slow = not (self.automatic or self.scaling == "whiten") and self.max_iterations >= 20
        return self.loss == "huber" or (slow and not self.one_pass)

    @property
    def automatic(self) -> bool:
        """Whether gdspark chooses the method."""
        return self.learning_rate is None and self.momentum is None and self.scaling == "auto"


def as_names(setting: str, value: str | Sequence[str] | None) -> tuple[str, ...]:
    """One column name or several, as a tuple."""
    names = () if value is None else (value,) if isinstance(value, str) else value
    # A mapping would pass for the list of its keys, and its values would be ignored.
    listed = hasattr(names, "__len__") and not isinstance(names, Mapping)
    if not listed or not all(isinstance(name, str) for name in names):
        raise SettingsError(f"{setting} is {value!r}; use column names.")
    return tuple(names)


def as_numbers(setting: str, value: Any) -> tuple[float, ...]:
    """One finite number or several, as a tuple."""
    values = list(value) if hasattr(value, "__iter__") else [value]
    if isinstance(value, Mapping) or not values or not all(map(_is_number, values)):
        raise SettingsError(f"{setting} is {value!r}; use finite numbers.")
    return tuple(map(float, values))


def _is_numpy_boolean(value: object) -> bool:
    # By name, since `gdspark --help` imports this module and should not wait for NumPy.
    return type(value).__module__ == "numpy" and type(value).__name__ in ("bool", "bool_")


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
