"""SQL that turns a column of any supported type into numbers or levels.

Conversion goes by type and comes before any arithmetic, so ANSI mode changes nothing.
"""

from dataclasses import replace

from pyspark.sql import types as T

from gdspark.core import sql
from gdspark.core.design import NUMBERS, TIMES, ColumnType, Feature
from gdspark.core.notation import Booleans, Dates, Notation, Numbers, Text, numeric_markers
from gdspark.core.sessions import UTC_NAMES
from gdspark.data.categories import AS_TEXT, Lookup
from gdspark.data.text import cells
from gdspark.errors import InputError

# The digits after a mark of thousands.
GROUP = 3
MISREAD = (
    ", but in the model's file a point marked thousands, and no value had so many decimals. "
    f"{AS_TEXT} If the value is right, round it."
)
_VECTOR = "struct<v:struct<type:tinyint,size:int,indices:array<int>,values:array<double>>>"
_TYPES: list[tuple[type | tuple[type, ...], ColumnType]] = [
    (T.IntegralType, "integer"),
    ((T.NumericType, T.NullType), "number"),
    (T.BooleanType, "boolean"),
    ((T.StringType, T.CharType, T.VarcharType), "string"),
    (T.DateType, "date"),
    (T.TimestampType, "timestamp"),
    (T.TimestampNTZType, "timestamp_ntz"),
]


def column_type(field: T.StructField) -> ColumnType:
    found = field.dataType
    for classes, name in _TYPES:
        if isinstance(found, classes):
            return name
    if isinstance(found, T.ArrayType) and isinstance(found.elementType, T.NumericType):
        return "array"
    if found.simpleString() == "vector":
        return "vector"
    raise InputError(
        f"Column {field.name!r} has type {found.simpleString()}, which is not a number, boolean, "
        "string, date, timestamp, array of numbers or ML vector. Convert it, or leave it out."
    )


def notation_of(feature: Feature) -> Notation:
    """How text is read for a column that is no category. Without a notation, its type decides."""
    if feature.notation is not None:
        return feature.notation
    if feature.type in TIMES:
        return Dates()
    return Booleans() if feature.type == "boolean" else Numbers()


def check_type(trained: Feature, found: ColumnType) -> None:
    """Refuse a type whose values would be on another scale than in training."""
    is_list = found in ("array", "vector")
    if trained.levels is not None or found == "string":
        differs = is_list != (trained.size is not None)
    else:
        differs = (is_list, found in TIMES) != (trained.size is not None, trained.type in TIMES)
    if differs:
        kind = {"time_string": "timestamp", "string": "number"}.get(trained.type, trained.type)
        remedy = AS_TEXT if trained.notation and found in NUMBERS else ""
        raise InputError(
            f"Column {trained.name!r} has type {found}, but the model was fitted on type {kind}. "
            f"Convert it. {remedy}".strip()
        )


def converted(feature: Feature, column: str | None = None) -> str:
    """A level for a category, an array of doubles for an array, else a double.

    A vector becomes its struct. SQL alone can only get there through JSON, which is slow:
    given a DataFrame, use `unwrap_udt`.
    """
    column = column or sql.name(feature.name)
    if feature.levels is not None:
        if feature.type == "string" and isinstance(feature.notation, Text):
            return cells.as_sql(feature.name, column, feature.notation)
        return level_text(feature.type, column)
    if feature.type == "array":
        return f"CAST({column} AS ARRAY<DOUBLE>)"
    if feature.type == "vector":
        return f"from_json(to_json(named_struct('v', {column})), '{_VECTOR}').v"
    return _number(feature, column)


def scored(
    trained: Feature, found: Feature, written: Notation | None = None, column: str | None = None
) -> str:
    """`converted(found)`, but a category's value becomes the level that `trained` has for it.

    `written` is the notation of the file that the column was read from, if it is known.
    """
    value = converted(found, column)
    if trained.levels is None or trained.type == found.type != "string":
        return value
    text = written if isinstance(written, Text) else None
    return Lookup.of(trained, found.type, text).as_sql(value)


def portable(trained: Feature) -> str:
    """`scored` where the table is not at hand: a column from CSV may be text or already typed."""
    name, notation = sql.name(trained.name), trained.notation
    if notation is None:
        return sized(trained, scored(trained, trained))
    as_text = f"CAST({name} AS STRING)"

    def typed(kind: ColumnType, column: str | None = None) -> str:
        return scored(trained, replace(trained, type=kind), column=column)

    text = typed("string", as_text)
    if isinstance(notation, Dates):
        day = typed("date", f"CAST({as_text} AS DATE)")
        moment = typed("timestamp", f"CAST({name} AS TIMESTAMP_LTZ)")
        cases = f"WHEN 'date' THEN {day} WHEN 'timestamp' THEN {moment}"
        return f"CASE typeof({name}) {cases} ELSE {text} END"
    kinds: list[ColumnType] = ["boolean", "number"]
    kind = next((k for k in kinds if trained.levels is None or Lookup.suits(trained, k)), None)
    return f"IF(typeof({name}) = 'string', {text}, {typed(kind)})" if kind else text


def length(feature: Feature, value: str) -> str:
    """The number of elements in a converted array or vector that is not null."""
    if feature.type == "array":
        return f"size({value})"
    return f"IF({value}.type = 0, {value}.size, size({value}.`values`))"


def sized(feature: Feature, value: str) -> str:
    """A converted value, refused if it is an array or vector of the wrong length."""
    if feature.size is None:
        return value
    found = length(feature, value)
    refusal = sql.refusal(
        f"Column {feature.name!r} has a row of ",
        found,
        f" elements where {feature.size} are expected. Give every row the same number.",
    )
    return f"IF({value} IS NULL OR {found} = {feature.size}, {value}, {refusal})"


def checked_weight(feature: Feature) -> str:
    value = converted(feature)
    refusal = sql.refusal(
        f"Weight column {feature.name!r} holds ", value, ". Weights must be finite and at least 0."
    )
    return f"IF({value} < 0 OR {value} = CAST('Infinity' AS DOUBLE), {refusal}, {value})"


def _number(feature: Feature, column: str) -> str:
    if feature.type in ("string", "time_string"):
        return _parsed(feature, column)
    if feature.type == "date":
        return f"CAST(unix_date({column}) AS DOUBLE)"
    if feature.type == "timestamp":
        return _unless_in_another_zone(feature, _days(column))
    if feature.type == "timestamp_ntz":
        seconds = f"hour({column}) * 3600 + minute({column}) * 60 + date_part('SECOND', {column})"
        return f"(unix_date(CAST({column} AS DATE)) + CAST({seconds} AS DOUBLE) / 86400D)"
    return _as_read_by_others(feature, f"CAST({column} AS DOUBLE)")


def _as_read_by_others(feature: Feature, value: str) -> str:
    """Another reader keeps -999 as a number, and takes the thousands of 25.461 for decimals."""
    if not isinstance(notation := feature.notation, Numbers):
        return value
    checked = value
    if notation.places is not None:
        wrong = (
            f"round({value}, {notation.places}) != {value} AND round({value}, {GROUP}) = {value}"
        )
        refusal = sql.refusal(f"Column {feature.name!r} holds ", value, MISREAD)
        checked = f"IF(abs({value}) < {10**GROUP} AND {wrong}, {refusal}, {value})"
    if markers := numeric_markers(notation):
        return f"IF({value} IN ({', '.join(map(sql.number, markers))}), NULL, {checked})"
    return checked


def _unless_in_another_zone(feature: Feature, value: str) -> str:
    """Spark's own CSV reader puts a time with no zone in the session's, and gdspark in UTC."""
    if not isinstance(feature.notation, Dates) or feature.notation.zoned:
        return value
    refusal = sql.refusal(
        f"Column {feature.name!r} was fitted on times with no zone, taken as UTC, but this session "
        "reads such times in ",
        "current_timezone()",
        ". Set spark.sql.session.timeZone to UTC, or give the column as text or timestamp_ntz.",
    )
    return f"IF(current_timezone() RLIKE {sql.text(UTC_NAMES)}, {value}, {refusal})"


def _days(timestamp: str) -> str:
    return f"(CAST(unix_micros({timestamp}) AS DOUBLE) / 86400000000D)"


def _parsed(feature: Feature, column: str) -> str:
    notation = notation_of(feature)
    value = cells.as_sql(feature.name, column, notation)
    if not isinstance(notation, Dates):
        return f"CAST({value} AS DOUBLE)"
    return _number(Feature(feature.name, "timestamp" if notation.timed else "date"), value)


def level_text(found: ColumnType, column: str) -> str:
    text = f"CAST({column} AS STRING)"
    if found != "number":
        return text
    # 2, 2.0 and 2.50 are the levels '2' and '2.5', whichever numeric type holds them.
    value = f"CAST({text} AS DOUBLE)"
    return (
        f"CASE WHEN abs({value}) < 9e18D AND {value} = rint({value}) "
        f"THEN CAST(CAST({column} AS BIGINT) AS STRING) "
        f"WHEN NOT isnan({value}) THEN CAST({value} AS STRING) END"
    )
