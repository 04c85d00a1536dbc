"""Predictions on a pandas DataFrame, with no JVM. They equal Spark's."""

from collections.abc import Hashable
from datetime import UTC, date, datetime, timedelta
from functools import cache
from numbers import Integral, Number
from typing import Any

import numpy as np
import pandas as pd

from gdspark.core.design import TIMES, ColumnType, Design, Feature, Floats
from gdspark.core.levels import number_name
from gdspark.core.names import resolve
from gdspark.core.notation import Numbers, Text, numeric_markers
from gdspark.data import conversion
from gdspark.data.categories import Lookup
from gdspark.data.text import cells
from gdspark.errors import InputError

_NUMERIC_KINDS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The possible levels that `pandas.read_csv` turns into NaN unless it is told not to.
_LOST_BY_PANDAS = ("NA", "None", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "NaN", "nan")


def predictions(frame: pd.DataFrame, design: Design, theta: Floats) -> Floats:
    """NaN where a feature is missing or a level is unseen."""
    labels: dict[str, Hashable] = {str(label): label for label in frame.columns}
    names = resolve([f.name for f in design.features], [str(label) for label in frame.columns])
    result = np.zeros(len(frame))
    with np.errstate(invalid="ignore"):
        for (feature, span), name in zip(design.spans, names, strict=True):
            column, b = frame[labels[name]], theta[1:][span]
            if feature.levels is not None:
                result += np.append(b, np.nan)[_level_places(feature, column)]
            elif feature.size is not None:
                result += [_dot(feature, value, b) for value in column]
            else:
                result += _numbers(feature, column) * b[0]
    return result + float(theta[0])


def _typed(value: Any) -> tuple[ColumnType, str]:
    """A value's type, and `conversion.level_text` of it."""
    if isinstance(value, bool | np.bool_):
        return "boolean", str(value).lower()
    if isinstance(value, Integral):
        return "integer", str(value)
    if isinstance(value, Number):
        # By way of text, a float32's 0.1 stays 0.1.
        return "number", number_name(float(str(value)))
    if isinstance(value, date):
        # pandas has no type for days, so there a date is a time at midnight.
        day = str(value).removesuffix(" 00:00:00")
        return "timestamp" if " " in day else "date", day
    return "string", str(value)


def _level_places(feature: Feature, column: "pd.Series[Any]") -> Any:
    """−1 for a missing or unseen level."""
    codes, values = pd.factorize(column)
    if isinstance(feature.notation, Text):
        _check_none_lost(feature, column[codes < 0], set(values))
    places = {level: i for i, level in enumerate(feature.levels or ())}
    lookup = cache(lambda found: Lookup.of(feature, found))

    def place(value: Any) -> int:
        found, text = _typed(value)
        if found == "string" and isinstance(feature.notation, Text):
            if (cell := cells.as_value(feature.name, text, feature.notation)) is None:
                return -1
            text = str(cell)
        return places.get(lookup(found).find(text), -1)

    distinct = np.asarray(values) if pd.api.types.is_float_dtype(values) else values
    return np.array([*map(place, distinct), -1])[codes]


def _check_none_lost(feature: Feature, gaps: "pd.Series[Any]", values: set[Any]) -> None:
    lost = [s for s in feature.level_by_spelling if s in _LOST_BY_PANDAS and s not in values]
    # Spark's nulls arrive as None, and are missing for certain.
    if lost and any(gap is not None for gap in gaps):
        raise InputError(
            f"Column {feature.name!r} holds NaN, which may be pandas' reading of the model's "
            f"level {lost[0]!r}. Read the file with keep_default_na=False."
        )


def _dot(feature: Feature, value: Any, b: Floats) -> float:
    if not hasattr(value, "__len__"):
        return np.nan
    if len(value) != feature.size:
        raise InputError(
            f"Column {feature.name!r} has a row of {len(value)} elements where {feature.size} "
            "are expected. Give every row the same number."
        )
    return float(value.dot(b) if hasattr(value, "toArray") else np.array(value, float) @ b)


def _numbers(feature: Feature, column: "pd.Series[Any]") -> Floats:
    typed = pd.api.types.infer_dtype(column, skipna=True) in _NUMERIC_KINDS
    if typed and feature.type not in TIMES:
        return _as_read_by_others(feature, column.to_numpy(float, na_value=np.nan))
    codes, values = pd.factorize(column)
    if isinstance(values, pd.DatetimeIndex) and len(values):
        conversion.check_type(feature, "timestamp")
        numbers = _days(feature, values, feature.zone)
    else:
        # One by one, since `read_csv` may give one column both numbers and text.
        numbers = np.array([_number(feature, value) for value in values], float)
    return np.asarray(np.append(numbers, np.nan)[codes])


def _number(feature: Feature, value: Any) -> float:
    found, _ = _typed(value)
    if found == "string":
        read = cells.as_value(feature.name, str(value), conversion.notation_of(feature))
        if isinstance(read, datetime):
            return (read - _EPOCH) / timedelta(days=1)
        return np.nan if read is None else float(read)
    conversion.check_type(feature, found)
    if isinstance(value, date):
        zone = feature.zone if isinstance(value, datetime) else None
        return float(_days(feature, pd.Index([value], dtype=object), zone)[0])
    return float(_as_read_by_others(feature, np.array([value], float))[0])


def _as_read_by_others(feature: Feature, values: Floats) -> Floats:
    """`conversion._as_read_by_others`, on NumPy."""
    if not isinstance(notation := feature.notation, Numbers):
        return values
    if notation.places is not None:
        rounded, as_thousands = (values.round(n) for n in (notation.places, conversion.GROUP))
        small = abs(values) < 10**conversion.GROUP
        if len(wrong := values[small & (rounded != values) & (as_thousands == values)]):
            raise InputError(f"Column {feature.name!r} holds {wrong[0]}{conversion.MISREAD}")
    return np.where(np.isin(values, numeric_markers(notation)), np.nan, values)


def _days(feature: Feature, values: "pd.Index[Any]", zone: str | None) -> Floats:
    """Days since 1970 UTC. A time with no zone is in `zone`, or else in UTC."""

    def in_utc(times: Any, earlier: Any) -> Any:
        if times.tz is None:
            gap = pd.Timedelta(hours=1)
            times = times.tz_localize(zone or "UTC", ambiguous=earlier, nonexistent=gap)
        return times.tz_convert(None).to_numpy()

    try:
        if isinstance(values, pd.DatetimeIndex):
            instants = in_utc(values, np.ones(len(values), bool))
        else:
            # One by one, since each may have its own zone, or be past what nanoseconds hold.
            instants = [in_utc(pd.Timestamp(value), True) for value in values]
    except ValueError as error:
        message = f"Column {feature.name!r} holds a bad date ({error}). Correct it."
        raise InputError(message) from None
    return np.asarray(np.array(instants, "datetime64[us]").astype(np.int64) / 86_400_000_000)
