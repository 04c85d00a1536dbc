"""Where the rows are and how they are spelled. Each field is a flag and a TOML key."""

import codecs
import re
from dataclasses import dataclass, fields
from typing import Literal

from gdspark.core.settings import option
from gdspark.errors import SettingsError

_FORMATS = ("csv", "parquet", "orc", "json", "libsvm")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Source:
    input: str | None = option(None, "a file, folder, glob or URI")
    table: str | None = option(None, "a catalog table, in place of --input")
    format: Literal["csv", "parquet", "orc", "json", "libsvm"] | None = option(
        None, "the format of the files (default: by extension)"
    )
    encoding: str = option("utf-8", "the encoding of CSV and JSON files")
    separator: str | None = option(None, "CSV: one character, tab or space (default: detected)")
    decimal: Literal["point", "comma"] | None = option(
        None, "CSV: the decimal mark; the other one separates thousands (default: detected)"
    )
    header: bool | None = option(None, "CSV: whether a row names the columns (default: detected)")
    header_rows: int | None = option(
        None, "CSV: the rows of the header: its names, then units and the like (default: detected)"
    )
    skip_rows: int | None = option(
        None, "CSV: the number of lines above the table (default: detected)"
    )
    multiline: bool | None = option(
        None, "whether a CSV or JSON record may span lines (default: detected)"
    )
    date_format: str | None = option(
        None, "CSV: a Spark pattern for dates, such as d/M/yyyy (default: detected)"
    )
    missing_values: tuple[str, ...] = option(
        (), "CSV: what stands for a missing value (default: NA, N/A, NaN, null, ? and the like)"
    )
    totals: Literal["drop", "keep"] | None = option(
        None, "CSV: what to do with a row that starts with Total (default: refuse it)"
    )
    similar_levels: Literal["merge", "keep"] | None = option(
        None, "CSV: what to do with levels such as Oslo, oslo and Oslo. (default: refuse them)"
    )
    vector_size: int | None = option(None, "libsvm: the number of features (default: one scan)")

    def __post_init__(self) -> None:
        if bool(self.input) == bool(self.table):
            raise SettingsError("Give either --input (a file, folder or URI) or --table.")
        for name, valid, wanted in (
            ("input", _is_text, "a path"),
            ("table", _is_text, "a table's name"),
            ("format", _FORMATS.__contains__, f"one of {', '.join(_FORMATS)}"),
            ("encoding", _is_encoding, "a name such as utf-8, latin-1 or utf-16"),
            ("separator", _is_separator, "one character other than a quote, or tab or space"),
            ("decimal", ("point", "comma").__contains__, "point or comma"),
            ("header", lambda v: isinstance(v, bool), "true or false"),
            ("header_rows", lambda v: type(v) is int and v > 0, "a count above 0"),
            ("skip_rows", lambda v: type(v) is int and v >= 0, "a count of at least 0"),
            ("multiline", lambda v: isinstance(v, bool), "true or false"),
            ("date_format", _is_pattern, "a Spark pattern such as d/M/yyyy, where M is the month"),
            ("missing_values", _are_markers, "a list of texts"),
            ("totals", ("drop", "keep").__contains__, "drop or keep"),
            ("similar_levels", ("merge", "keep").__contains__, "merge or keep"),
            ("vector_size", lambda v: type(v) is int and v > 0, "a count above 0"),
        ):
            value = getattr(self, name)
            if value != getattr(Source, name) and not valid(value):
                raise SettingsError(f"{name} is {value!r}; use {wanted}.")
        if self.header_rows and self.header is False:
            raise SettingsError("Give either --header-rows or --no-header.")

    @property
    def delimiter(self) -> str | None:
        """The separator as the character itself."""
        return self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)

    def check_flags(self, format: str) -> None:
        """Refuse a flag that this format would silently ignore."""
        allowed = {
            "csv": {f.name for f in fields(self)} - {"vector_size"},
            "json": {"encoding", "multiline"},
            "libsvm": {"vector_size"},
        }.get(format, set()) | ({"table"} if self.table else {"input", "format"})
        for f in fields(self):
            if f.name not in allowed and getattr(self, f.name) != f.default:
                flag = "--" + f.name.replace("_", "-")
                raise SettingsError(f"{flag} does not apply to {format} input. Leave it out.")


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_encoding(value: object) -> bool:
    try:
        return isinstance(value, str) and bool("a".encode(codecs.lookup(value).name))
    except LookupError:
        return False


def _is_separator(value: object) -> bool:
    if not isinstance(value, str):
        return False
    return value in _SEPARATOR_NAMES or (len(value) == 1 and value not in '"\r\n')


def _is_pattern(value: object) -> bool:
    # To Spark, mm is minutes, DD the day of the year, and YYYY the year of the week.
    letters = set(re.sub("'[^']*'", "", value)) if isinstance(value, str) else set()
    return letters >= set("yM") and not letters & set("%DY")


def _are_markers(value: object) -> bool:
    return isinstance(value, tuple | list) and all(map(_is_text, value))
