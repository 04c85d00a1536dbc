"""From the input to the job's rows: typed, cut to the window, filtered, with derived columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from pyspark.sql import DataFrame, SparkSession

from gdspark.app import deriving
from gdspark.app.config import Job
from gdspark.app.expressions import mentioned, needed, together
from gdspark.app.meanings import Meanings, check_definitions
from gdspark.app.options import Columns, Rows
from gdspark.app.text_uses import text_name
from gdspark.core import sql
from gdspark.core.design import Design, Feature
from gdspark.core.notation import Dates, Notation, Numbers, Text
from gdspark.core.settings import Settings
from gdspark.data import conversion, described
from gdspark.data.csv.columns import Typed
from gdspark.data.reading import read
from gdspark.data.source import Source
from gdspark.data.table import Table
from gdspark.data.text import cells
from gdspark.data.text.patterns import FIGURE_MARKERS
from gdspark.errors import InputError, SettingsError

DAY = "gdspark_day"
ORIGINAL = "gdspark_original"


@dataclass(frozen=True)
class Needs:
    """Columns by how CSV text is read: as numbers, as it is, or as whichever it looks like.

    `known` are columns as a model has them: each is read by its notation, and held to its
    fingerprint.
    """

    numeric: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    either: tuple[str, ...] = ()
    known: tuple[Feature, ...] = ()

    @classmethod
    def of_model(cls, design: Design, by: Sequence[str], label: bool) -> "Needs":
        categories = tuple(f.name for f in design.features if _is_text(f))
        columns = design.columns if label else [f.name for f in design.features]
        # A filter's derived column, or a label that is not needed, may be defined anew.
        others = (
            c if c.name in (*columns, *by) else replace(c, fingerprint=None) for c in design.others
        )
        numeric = tuple(c for c in columns if c not in categories)
        return cls(numeric, (*categories, *by), known=(*others, *design.features))

    @classmethod
    def of_fit(cls, label: str, features: Sequence[str], settings: Settings) -> "Needs":
        weight = (settings.weight,) if settings.weight else ()
        categories = {name.lower() for name in settings.categorical}
        numeric = (name for name in features if name.lower() not in categories)
        return cls((label, *numeric, *weight), settings.categorical)

    @classmethod
    def remembering(cls, design: Design) -> "Needs":
        """Needs no column, but reads those of `design` as it did."""
        columns = (*design.others, *design.features)
        return cls(
            known=tuple(
                replace(c, fingerprint=None) for c in columns if c.notation or c.type == "string"
            )
        )

    def __add__(self, other: "Needs") -> "Needs":
        return Needs(
            self.numeric + other.numeric,
            self.text + other.text,
            self.either + other.either,
            self.known + other.known,
        )


def _is_text(feature: Feature) -> bool:
    if feature.levels is None:
        return False
    return isinstance(feature.notation, Text) if feature.notation else feature.type != "date"


def open_input(spark: SparkSession, job: Job, wanted: Sequence[str] = ()) -> Table:
    """`wanted` are the columns that the job needs, beyond those that its settings name."""
    given = job.given
    named = [given.get(key) for key in ("label", "weight", "date_column")]
    named += [name for key in ("features", "categorical", "by") for name in given.get(key, ())]
    return read(spark, job[Source], [*filter(None, named), *wanted])


def label_and_features(table: Table, given: Columns) -> tuple[str, tuple[str, ...]]:
    columns = table.frame.columns
    if table.format == "libsvm":
        return given.label or "label", given.features or ("features",)
    if table.headerless and len(columns) == 2 and not (given.label or given.features):
        return columns[1], (columns[0],)
    if not given.label or not given.features:
        more = ", ..." if len(columns) > 20 else ""
        shown = ", ".join(map(repr, columns[:20]))
        raise SettingsError(f"Give --label and --features. The columns are {shown}{more}.")
    return given.label, given.features


def spelled(table: Table, rows: Rows, names: Sequence[str]) -> list[str]:
    """Each name as the input or a derived column spells it."""
    derived = {column.name.lower(): column.name for column in deriving.definitions(table, rows)}
    given = [name for name in names if name.lower() not in derived]
    found = dict(zip(given, table.resolve(given), strict=True))
    return [found.get(name) or derived[name.lower()] for name in names]


def prepare(
    table: Table,
    rows: Rows,
    needs: Needs,
    original: bool = False,
    carried: Mapping[str, str] | None = None,
) -> DataFrame:
    """Makes no pass, beyond any that typing CSV text takes.

    With a date column the result has DAY. With `original` it has the input row, as ORIGINAL.
    `carried` are more columns to keep, each as SQL over the table's own frame. The result also
    has `described.DESCRIPTIONS`, from which a fit learns how its columns were read.
    """
    derived, columns = deriving.definitions(table, rows), table.frame.columns
    check_definitions(derived, needs.known)
    numeric, text = spelled(table, rows, needs.numeric), spelled(table, rows, needs.text)
    # Numbers can serve as a category, for a second model on the same rows, but not the reverse.
    text = [name for name in text if name not in numeric]
    dated = spelled(table, rows, [rows.date_column] if rows.date_column else [])
    condition = rows.filter or ""
    tested = mentioned(condition, [*columns, *(column.name for column in derived)])
    either = [*spelled(table, rows, needs.either), *dated]
    wanted = [*numeric, *text, *either]
    pending = needed(derived, [*wanted, *tested])
    either += [*tested, *(name for column in pending for name in mentioned(column.sql, columns))]

    present = set(columns)
    as_numbers, as_text, as_either = (
        [name for name in names if name in present] for names in (numeric, text, either)
    )
    known = _known_notations(columns, needs)
    # What was text in a typed file is not typed by its looks, or trimmed, when it comes as CSV.
    verbatim = _known_strings(table, needs, [name for name in as_either if name not in wanted])
    read = table.read(as_numbers, as_text, [n for n in as_either if n not in verbatim], known)
    read |= {name: Typed(sql.name(name)) for name in verbatim}
    types = deriving.input_types(table, read, mentioned(together(pending, condition), read))
    meanings = Meanings(table.frame.sparkSession, read, types, pending, condition)
    meanings.check(needs.known)
    written = {column.name: column.sql for column in pending}
    pending, condition = deriving.with_text_uses(table, read, types, pending, condition)
    by_text_name = {text_name(name): name for name in types}
    texts = [by_text_name[name] for name in mentioned(together(pending, condition), by_text_name)]
    typed = {name: column.sql for name, column in read.items()}
    kept = [*map(sql.name, typed), *([f"struct(*) AS {ORIGINAL}"] if original else [])]
    kept += [f"{value} AS {name}" for name, value in (carried or {}).items()]
    for name, column in table.read((), texts, (), known).items():
        kept.append(f"{column.sql} AS {sql.name(text_name(name))}")
    frame = table.frame.selectExpr(*kept)

    def ready(frame: DataFrame, names: Sequence[str]) -> DataFrame:
        """Type and derive these columns, and what they depend on, unless that is done."""
        new = [column for column in needed(pending, names) if column.name not in frame.columns]
        sources = [*names, *(n for column in new for n in mentioned(column.sql, columns))]
        values = {name: typed.pop(name) for name in sources if name in typed}
        if any(value != sql.name(name) for name, value in values.items()):
            pairs = ((sql.name(name), values.get(name)) for name in frame.columns)
            frame = frame.selectExpr(*(f"{value or name} AS {name}" for name, value in pairs))
        for column in new:
            frame = deriving.with_derived(frame, column, written[column.name])
        return frame

    # Each column is worked out as late as it can be, so rows that are left out cannot fail it.
    if dated:
        frame = _in_window(ready(frame, dated), dated[0], rows)
    if rows.filter:
        frame = ready(frame, mentioned(condition, tested))
        with deriving.blaming(f"filter {rows.filter!r}"):
            frame = frame.where(condition)
            frame.columns  # noqa: B018 - Spark Connect analyses a plan only when asked.
    notations = {name: column.notation for name, column in read.items() if column.notation}
    marks = meanings.marks()
    descriptions = (
        Feature(name, notation=notations.get(name), fingerprint=marks.get(name))
        for name in dict.fromkeys([*notations, *marks, *verbatim])
    )
    frame = ready(frame, wanted).drop(*map(text_name, texts))
    return described.attached(frame, descriptions)


def _known_strings(table: Table, needs: Needs, inputs: Sequence[str]) -> list[str]:
    """Those of an expression's `inputs` that are text in a typed file, or were for a model."""
    if table.format != "csv":
        return [name for name, kind in table.frame.dtypes if kind == "string" and name in inputs]
    strings = {c.name.lower() for c in needs.known if c.type == "string" and not c.notation}
    return [name for name in inputs if name.lower() in strings]


def _known_notations(columns: Sequence[str], needs: Needs) -> dict[str, Notation]:
    """By the table's spelling of each column."""
    known: dict[str, Notation] = {}
    numeric = set(needs.numeric)
    for column in needs.known:
        if column.notation:
            known[column.name.lower()] = column.notation
        elif set(column.levels or ()) & set(FIGURE_MARKERS):
            # In a typed file N/A was a level, so it is one here.
            markers = tuple(m for m in FIGURE_MARKERS if m not in (column.levels or ()))
            known[column.name.lower()] = Text(markers, decimal=None)
        elif column.levels is None and column.name in numeric:
            # The type shows what kind of value is wanted, but nothing of a decimal mark.
            usual = conversion.notation_of(column)
            known.setdefault(
                column.name.lower(), Numbers(decimal=None) if usual == Numbers() else usual
            )
    return {name: known[name.lower()] for name in columns if name.lower() in known}


def _in_window(frame: DataFrame, column: str, rows: Rows) -> DataFrame:
    name, kind = sql.name(column), dict(frame.dtypes)[column]
    day = _day(column, kind)
    # The bare column against a literal of its type lets Spark skip partitions and row groups.
    value, literal = {
        "timestamp": (name, "TIMESTAMP '{} 00:00:00Z'"),
        "timestamp_ntz": (name, "TIMESTAMP_NTZ '{} 00:00:00'"),
    }.get(kind, (day, "DATE '{}'"))
    bounds: dict[str, date | None] = {">=": rows.start, "<": rows.end}
    for operator, bound in bounds.items():
        if bound is not None:
            frame = frame.where(f"{value} {operator} {literal.format(bound.isoformat())}")
    return frame.selectExpr("*", f"{day} AS {DAY}")


def _day(column: str, kind: str) -> str:
    name = sql.name(column)
    if kind in ("date", "timestamp_ntz"):
        return f"CAST({name} AS DATE)"
    if kind == "timestamp":
        return _utc_day(name)
    if kind == "string":
        advice = "not a date like 2024-03-01. Correct it."
        return _utc_day(cells.as_sql(column, name, Dates(), advice))
    raise InputError(
        f"The date column {column!r} holds {kind}, not dates. Derive one from it, as in "
        f"--derive \"to_date(string({column}), 'yyyyMMdd') AS day\" --date-column day."
    )


def _utc_day(timestamp: str) -> str:
    return f"date_from_unix_date(CAST(floor(unix_seconds({timestamp}) / 86400) AS INT))"
