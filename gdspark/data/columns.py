"""From the user's DataFrame to the columns of a design, converted and checked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from gdspark.core import sql
from gdspark.core.design import MAX_DENSE_TERMS, TIMES, Design, Feature
from gdspark.core.names import resolve
from gdspark.core.notation import Dates, Notation, Numbers
from gdspark.core.sessions import setting, time_zone
from gdspark.core.settings import Settings, as_names
from gdspark.data import categories, conversion
from gdspark.data.described import descriptions
from gdspark.errors import InputError


def find(df: DataFrame, names: Sequence[str]) -> list[T.StructField]:
    """The columns of these names, matched as the session matches them."""
    if not hasattr(df, "sparkSession"):
        raise InputError(f"A Spark DataFrame is needed, not a {type(df).__name__}.")
    if df.isStreaming:
        raise InputError("A stream has no end to sum to. Use a batch DataFrame, or foreachBatch.")
    return _fields(df, names)


def _fields(df: DataFrame, names: Sequence[str]) -> list[T.StructField]:
    exact = setting(df.sparkSession, "spark.sql.caseSensitive", "false").lower() == "true"
    fields = {field.name: field for field in df.schema.fields}
    return [fields[name] for name in resolve(names, df.columns, exact)]


def outline(df: DataFrame, label: str, features: str | Sequence[str], settings: Settings) -> Design:
    """The design as far as the schema shows it: no levels yet, and sizes only from metadata."""
    own = [*as_names("label", label), *as_names("weight", settings.weight)]
    if len(own) != 1 + bool(settings.weight):
        raise InputError(f"label is {label!r}; name one column.")
    outcome_fields = find(df, own)
    label, *weight = (field.name for field in outcome_fields)
    fields = find(df, as_names("features", features))
    categorical = find(df, settings.categorical) if settings.categorical else []
    fields += [field for field in categorical if field not in fields]
    if not fields:
        raise InputError("features is empty. Name at least one column.")
    if len(fields) > MAX_DENSE_TERMS:
        raise InputError(
            f"There are {len(fields):,} feature columns; the limit is {MAX_DENSE_TERMS:,}. "
            "Put them in one ML vector column."
        )
    names = Counter([label, *(field.name for field in fields)])
    if twice := [name for name, count in names.items() if count > 1]:
        role = "both the label and a feature" if twice[0] == label else "in features twice"
        raise InputError(f"Column {twice[0]!r} is {role}. Name it once.")
    read = descriptions(df) or {}
    described = tuple(_feature(df, field, field in categorical, read) for field in fields)
    others = {field.name: _outcome(field, read) for field in outcome_fields}
    for field in df.schema.fields:
        if field.name in read and field.name not in names:
            others.setdefault(field.name, _described(field, read))
    return Design(label, described, weight[0] if weight else None, tuple(others.values()))


def _described(field: T.StructField, read: Mapping[str, Feature]) -> Feature:
    column = read.get(field.name, Feature(field.name))
    try:
        return replace(column, type=conversion.column_type(field))
    except InputError:
        # Only a filter or a derived column uses it, and SQL takes any type.
        return column


def _outcome(field: T.StructField, read: Mapping[str, Feature]) -> Feature:
    if (found := conversion.column_type(field)) in ("array", "vector"):
        raise InputError(f"Column {field.name!r} has type {found}. Name one with a number a row.")
    return _described(field, read)


def _feature(
    df: DataFrame, field: T.StructField, category: bool, read: Mapping[str, Feature]
) -> Feature:
    found = conversion.column_type(field)
    if category and found in ("array", "vector", "timestamp", "timestamp_ntz"):
        raise InputError(
            f"Column {field.name!r} has type {found} and cannot be a category. Cast it to a string."
        )
    feature = _described(field, read)
    if found in ("array", "vector"):
        attributes = (field.metadata or {}).get("ml_attr", {})
        return replace(feature, size=attributes.get("num_attrs", 0))
    if found == "timestamp" and feature.notation is None:
        return replace(feature, zone=time_zone(df.sparkSession))
    return replace(feature, levels=() if category else None)


def as_found(df: DataFrame, features: Sequence[Feature]) -> list[Feature]:
    """Trained features with the spelling and type that `df` has them in.

    Each keeps as much of its notation as has still to be applied.
    """
    read, result = descriptions(df), []
    for feature, field in zip(features, _fields(df, [f.name for f in features]), strict=True):
        found, notation = conversion.column_type(field), feature.notation
        if not isinstance(field.dataType, T.NullType):
            conversion.check_type(replace(feature, name=field.name), found)
        if found == "string" and feature.levels is None:
            notation = conversion.notation_of(feature)
            found = "time_string" if feature.type in TIMES else found
        elif read is not None:
            was_text = field.name in read and read[field.name].notation is not None
            notation = None if was_text else _for_a_typed_file(notation)
        result.append(replace(feature, name=field.name, type=found, notation=notation))
    return result


def _for_a_typed_file(notation: Notation | None) -> Notation | None:
    """Without the checks for another reader's guesses: gdspark read this column itself."""
    if isinstance(notation, Numbers):
        return replace(notation, places=None)
    return replace(notation, zoned=True) if isinstance(notation, Dates) else notation


def scalars(df: DataFrame, trained: Sequence[Feature], found: Sequence[Feature]) -> list[str]:
    """SQL for each feature of `as_found`. An array or vector is left as it is."""
    written = {name: column.notation for name, column in (descriptions(df) or {}).items()}
    return [
        sql.name(f.name) if f.size is not None else conversion.scored(t, f, written.get(f.name))
        for t, f in zip(trained, found, strict=True)
    ]


def outcomes(df: DataFrame, design: Design) -> list[str]:
    """SQL for the label and, if there is one, the weight."""
    names = design.columns[len(design.features) :]
    # Where the model does not know a type, any that holds one number a row will do.
    fields = zip(names, _fields(df, names), strict=True)
    label, *weight = as_found(df, [design.other(n) or _outcome(field, {}) for n, field in fields])
    return [conversion.converted(label), *map(conversion.checked_weight, weight)]


def as_array(feature: Feature, largest: int) -> Feature:
    """A vector of up to `largest` elements is handled as an array, which Spark compiles."""
    small = feature.type == "vector" and feature.width <= largest
    return replace(feature, type="array") if small else feature


def unpacked(found: Feature, wanted: Feature, column: str) -> Column:
    """An array or vector column as `wanted`'s type: an array of doubles, or a vector's struct."""
    if found.type == "array":
        value = F.expr(conversion.converted(found, column))
    else:
        value = F.unwrap_udt(F.col(column))
    if found.type != wanted.type:
        from pyspark.ml.functions import vector_to_array

        # The function is slow, and only sparse rows need it.
        stored = value["values"]
        value = F.when(value["type"] == 0, vector_to_array(F.col(column))).otherwise(stored)
    return value


def with_lists(df: DataFrame, lists: Mapping[str, tuple[Feature, Feature, str]]) -> DataFrame:
    """`df` with a column of each name: the arguments of `unpacked`, with the length checked."""
    if not lists:
        return df
    checks = {
        name: F.expr(conversion.sized(wanted, name)) for name, (_, wanted, _) in lists.items()
    }
    return df.withColumns({name: unpacked(*how) for name, how in lists.items()}).withColumns(checks)


def prepared(df: DataFrame, design: Design, keys: Sequence[str] = ()) -> DataFrame:
    """`design.columns` named c0, c1, …, then the SQL `keys` as k0, k1, …

    All but arrays and vectors are converted. Those wait for `finished`, which knows their sizes.
    """
    # In a fit, a notation says how the column has been read already.
    values = [
        sql.name(f.name) if f.size is not None else conversion.converted(replace(f, notation=None))
        for f in design.features
    ]
    return df.selectExpr(
        *(f"{value} AS c{i}" for i, value in enumerate([*values, *outcomes(df, design)])),
        *(f"{key} AS k{i}" for i, key in enumerate(keys)),
    )


def finished(frame: DataFrame, design: Design, largest: int = 0) -> DataFrame:
    """`prepared`, with each spelling as its level, and with vectors as structs or, up to
    `largest` elements, as arrays.
    """
    lists, respelled = {}, {}
    for i, feature in enumerate(design.features):
        if feature.spellings:
            level = categories.looked_up(dict(feature.spellings), f"c{i}")
            respelled[f"c{i}"] = F.expr(f"coalesce({level}, c{i})")
        if feature.size is not None:
            found = replace(feature, type=conversion.column_type(frame.schema[f"c{i}"]))
            # A vector that is an array by now was never assembled. Left alone, it is never built.
            if found.type == feature.type:
                lists[f"c{i}"] = (found, as_array(found, largest), f"c{i}")
    return with_lists(frame.withColumns(respelled) if respelled else frame, lists)
