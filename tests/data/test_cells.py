"""A notation means the same in SQL and in Python."""

from datetime import UTC, datetime

import pytest

from gdspark.core import sql
from gdspark.core.notation import Booleans, Dates, Numbers, Text
from gdspark.data.failures import translated
from gdspark.data.text import cells
from gdspark.errors import InputError


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


GOOD = {
    Numbers(): {"1.": 1, " -.5e1\t": -5, "(3)": -3, "−2": -2, "..": None, "na": None},
    Numbers(("-999",), "comma", True, "€"): {"1 234,5 €": 1234.5, "- €": 0, "-999,0": None},
    Numbers(grouped=True, unit="R$"): {"R$ 12,34,567": 1234567, "R$-": 0, "-R$1e-2": -0.01},
    Numbers(unit="%"): {"7 %": 0.07, "(50%)": -0.5, "0.0": 0},
    Booleans(): {"Y": 1, " no ": 0, "1.0": 1, "?": None},
    Text(): {"\u00a0NA ": "NA", "N/A": None, "None": "None"},
    Dates(): {
        "2024/2/9": at(2024, 2, 9),
        "2024-02-29 12:05 AM": at(2024, 2, 29, 0, 5),
        "2024-03-01T01:00:00.1234567+0530": at(2024, 2, 29, 19, 30, 0, 123456),
        "1969-12-31 23:00 -02": at(1970, 1, 1, 1),
    },
    Dates(spelling="Jan 31, 2024"): {"Sept. 3rd, 2024 1:00 pm UTC": at(2024, 9, 3, 13)},
    Dates(spelling="Jan 2024"): {"may-2024": at(2024, 5, 1)},
    Dates(format="d/M/yy HH"): {"3/4/99 00": at(2099, 4, 3)},
    Dates(format="dd MMM yyyy 'at' h:mm a"): {"03 Apr 2024 at 12:30 PM": at(2024, 4, 3, 12, 30)},
    Dates(format="yyyyMMddHHmmss.SSSXXX"): {
        "20240403010203.250+01:00": at(2024, 4, 3, 0, 2, 3, 250_000)
    },
}


def test_both_read_the_same_values(spark):
    cases = [(n, cell, value) for n, values in GOOD.items() for cell, value in values.items()]
    selected = []
    for notation, cell, value in cases:
        assert cells.as_value("x", cell, notation) == value, cell
        read = cells.as_sql("x", sql.text(cell), notation)
        selected.append(f"CAST({read} AS DOUBLE)" if is_time(value) else read)
    found = spark.range(1).selectExpr(*(f"{v} AS c{i}" for i, v in enumerate(selected))).head()
    for (notation, cell, value), in_spark in zip(cases, found, strict=True):
        if is_time(value):
            assert in_spark == value.timestamp(), cell
        else:
            assert in_spark == value, (notation, cell)


def is_time(value):
    return isinstance(value, datetime)


@pytest.mark.parametrize(
    ("notation", "cell"),
    [
        (Numbers(), "-"),
        (Numbers(unit="%"), "-%"),
        (Numbers(decimal=None), "1.5"),
        (Booleans(), "2"),
        (Dates(), "2023-02-29"),
        (Dates(), "2024-01-01 24:00"),
        (Dates(format="dd.MM.yyyy"), "31.04.2024"),
    ],
)
def test_both_refuse_the_same_values(spark, notation, cell):
    with pytest.raises(InputError) as in_python:
        cells.as_value("x", cell, notation)
    with pytest.raises(InputError) as in_spark, translated():
        spark.range(1).selectExpr(cells.as_sql("x", sql.text(cell), notation)).collect()
    assert str(in_python.value) == str(in_spark.value)
