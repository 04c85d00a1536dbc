"""CSV through Spark: the values that come out, and the refusals."""

import gzip
from datetime import date

import pytest

from gdspark.data.csv.head import HEAD_LINES
from gdspark.data.failures import translated
from gdspark.data.reading import read
from gdspark.data.source import Source
from gdspark.errors import InputError
from tests.data.inputs import typed_sql


@pytest.fixture
def opened(spark, tmp_path):
    """The table of one text, or of a folder given as {name: text}."""

    def open_table(files, at="", **flags):
        for name, text in (files if isinstance(files, dict) else {"a.csv": files}).items():
            path = tmp_path / name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(spark, Source(str(tmp_path / at), **flags))

    return open_table


def values(table, numeric=("x", "y"), **others):
    with translated():
        rows = table.frame.selectExpr(*typed_sql(table, numeric, **others).values()).collect()
    return [tuple(row) for row in rows]


def beyond_the_head(header, row, last):
    return "\n".join([header, *[row] * HEAD_LINES, last, ""])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff x ,Y \r\n1.5 , 2000\r\n\r\n  \r\n,\r\n-3,4e0",
        "x,y\r1.5,2000\r-3,4\r",
        "x;y\n1,5;2.000\n-3;4\n",
        "Sales\nExported,today\n\nx,y,\n1.5,2000,\n# a remark\n-3,4,\n",
        'x, note, y\n1.5, "a, b", 2000\n-3, c, 4\n',
        'x,note,y\r\n1.5,"two\r\nlines",2000\r\n-3,"say ""a, b""",4\r\n',
        'x,note,y\n1.5,"say \\"a, b\\"",2000\n-3,c,4\n',
        'x,y\n1.5,"$2,000.00"\n(3),$4\n',
        "x|y\n1,5|2\u00a0000 €\n3-|4 €\n",
        "x\ty\n+1.5\t2'000\n−3\t4.\n",
        "x,y\n1.5,2000,\n-3,4,\n",
        "# made up\n1.5 2000\n-3 4\n",
    ],
)
def test_spellings_of_one_table(opened, text):
    assert values(opened(text)) == [(1.5, 2000), (-3, 4)]


def test_the_frame_keeps_every_value_as_it_was(opened):
    table = opened(",id,ID,a`b.c\n1,007, x ,NA\n2,,1.50,#3\n")
    assert table.frame.columns == ["column_1", "id", "ID_2", "a`b.c"]
    rows = [tuple(row) for row in table.frame.collect()]
    assert rows == [("1", "007", " x ", "NA"), ("2", None, "1.50", "#3")]
    assert table.frame.count() == 2


def test_missing_markers(opened):
    text = "x,y\n1,None\nNA, b \n?,NA\n n/a ,\nNaN,-\n***,c\n2,d\n"
    expected = [(1, "None"), (None, "b"), (None, "NA"), (None, None), (None, "-"), (None, "c")]
    assert values(opened(text), ["x"], text=["y"]) == [*expected, (2, "d")]
    own = opened("x,y\n-999.0,NA\n1,-\n", missing_values=("-999", "-"))
    assert values(own, ["x"], text=["y"]) == [(None, "NA"), (1, None)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y\n $1.00 ,63%\n $-   ,..\n $(2.50),0\n", [(1, 0.63), (0, None), (-2.5, 0)]),
        ("x;y\n1,50 €;-12,5 %\n -   € ;(5%)\n..;...\n", [(1.5, -0.125), (0, -0.05), (None, None)]),
    ],
)
def test_accounting_zeros_percentages_and_dots(opened, text, expected):
    assert values(opened(text)) == expected


def test_a_percentage_is_a_number_for_an_expression(opened):
    assert values(opened("x,y\n1,63%\n"), ["x"], either=["y"]) == [(0.63, 1)]


def test_na_is_missing_among_numbers_that_are_a_category(opened):
    assert values(opened("x,y\n1,4\n2,NA\n"), ["x"], text=["y"]) == [(1, "4"), (2, None)]


def test_either_goes_by_looks(opened):
    table = opened("n,code,word,flag,day\n1.5,007,Yes,TRUE,2024-01-31\n")
    found = values(table, [], either=table.frame.columns)
    assert found == [(1.5, "007", "Yes", True, date(2024, 1, 31))]


@pytest.mark.parametrize(
    ("header", "row", "last", "message"),
    [
        ("x,y", "1.5,2", "1,12d", "Column 'y' holds '12d'.*--missing-values"),
        ("x,y", "1.5,2", '"1,5",2', "'1,5'.*decimal point.*--decimal"),
        ("x;y", "1,5;2", "1.5;2", "'1.5'.*decimal comma"),
        ("x;y", "1;2", "25.461;2", "'25.461'.*--decimal point or --decimal comma"),
        ("x,y", "1,2", '"1,500",2', "'1,500'.*--decimal"),
        ("x,y", "$1,2", "€1,2", "'€1'"),
        ("x,y", "1%,2", "63,2", "'63', which is not a percentage"),
        ("x,y", "1,2", "63%,2", "'63%'"),
        ("x,y", "31/01/2024,2", "01/31/2024,2", "'01/31/2024'.*--date-format"),
        ("x,y", "2024-01-31,2", "2024-02-30,2", "'2024-02-30'"),
        ("x,y", "01/02/2024,2", "02/03/2024,2", "more than one way.*--date-format"),
        ("x,y,z", "1,2,3", "1,2", "3 fields: '1,2'"),
        ("x,y", "1,2", "1,2,5", "2 fields: '1,2,5'"),
        ("x,y,z", "1,2,a", '1,2,"b\nc"', "--multiline"),
        ("z,x,y", "a,1,2", "Total,1000,2000", "--totals"),
    ],
)
def test_a_late_row_is_held_to_the_heads_conventions(opened, header, row, last, message):
    with pytest.raises(InputError, match=message):
        values(opened(beyond_the_head(header, row, last)))


@pytest.mark.parametrize(
    ("header", "row", "last", "flags", "expected"),
    [
        ("x;y", "1;2", "25.461;2", {"decimal": "comma"}, 25461),
        ("x,y", "1.5,2", '"1,500",2', {}, 1500),
        ("x,y", "01/02/2024,2", "01/31/2024,2", {}, date(2024, 1, 31)),
        ("x,y", ",2", "2024-01-31,2", {}, date(2024, 1, 31)),
        ("x,y", "01/02/24,2", "3/4/24,2", {"date_format": "d/M/yy"}, date(2024, 4, 3)),
        ("x,y,z", "1,2,a", '7,2,"b\nc"', {"multiline": True}, 7),
        ("z,x,y", "a,1,2", "Total,1000,2000", {"totals": "drop"}, 1),
    ],
)
def test_a_late_row_that_evidence_or_a_flag_settles(opened, header, row, last, flags, expected):
    assert values(opened(beyond_the_head(header, row, last), **flags))[-1] == (expected, 2)


def test_date_spellings(opened):
    spellings = [
        "2024/2/1",
        "01.02.2024",
        "1 Feb 2024",
        '"February 1st, 2024"',
        "2024-02",
        "Feb 2024",
    ]
    table = opened(f"a,b,c,d,e,f\n{','.join(spellings)}\n")
    assert values(table, list("abcdef")) == [(date(2024, 2, 1),) * 6]


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_a_time_is_utc_unless_it_says_otherwise(spark, opened, ansi):
    session = spark.newSession()
    session.conf.set("spark.sql.session.timeZone", "America/New_York")
    session.conf.set("spark.sql.ansi.enabled", ansi)
    text = (
        "a,b,c\n2024-03-10 02:30:00,3/10/2024 2:30 AM,20240310 0230\n"
        "2024-03-10T04:30+02:00,3/13/2024 12:30 pm,NA\n"
    )
    path = opened(text).frame.inputFiles()[0]
    table = read(session, Source(path, date_format="yyyyMMdd HHmm"))
    seconds = [f"unix_seconds({value}) - 1710037800" for value in typed_sql(table, "abc").values()]
    rows = table.frame.selectExpr(*seconds).collect()
    assert [tuple(row) for row in rows] == [(0, 0, 0), (0, 82 * 3600, None)]


def test_encodings(opened):
    text = "x\tcafé\r\n1\tZürich\r\n"
    for encoding in ("latin-1", "utf-16"):
        table = opened(text.encode(encoding), encoding=encoding)
        assert values(table, ["x"], text=["café"]) == [(1, "Zürich")]
    with pytest.raises(InputError, match="--encoding"):
        opened(text.encode("utf-16"))
    with pytest.raises(InputError, match=r"Column 'y' holds 'Z.rich'.*--encoding"):
        values(opened("x,y\n1,Zürich\n".encode("latin-1")), ["x"], text=["y"])


def test_a_replacement_character_is_blamed_on_its_true_cause(opened):
    assert values(opened("x,y\n1,Z\ufffdrich\n"), ["x"], text=["y"]) == [(1, "Z\ufffdrich")]
    with pytest.raises(InputError, match="holds '\ufffd1', which is not a number"):
        values(opened("x,y\n1,\ufffd1\n2,2\n3,3\n"))
    late = opened(beyond_the_head("x,y", "1,a", "2,\ufffd"))
    with pytest.raises(InputError, match=r"U\+FFFD.*--encoding.*lost before"):
        values(late, ["x"], text=["y"])


def test_a_glob_with_gzip_and_an_empty_file(opened):
    files = {"a.csv": "x,y\n1,2\n", "b.csv.gz": gzip.compress(b"x,y\n3,4\n"), "c.csv": "", "d": "!"}
    assert sorted(values(opened(files, "*.csv*"))) == [(1, 2), (3, 4)]


@pytest.mark.parametrize("title", ["", "Day {}\n"])
def test_files_are_never_matched_by_position(opened, title):
    files = {f"{i}.csv": f"{title.format(i)}x,y\n{i},0\n" for i in (1, 2)}
    assert sorted(values(opened(files))) == [(1, 0), (2, 0)]
    with pytest.raises(InputError, match=r"(?=.*3\.csv).*differ"):
        values(opened({"3.csv": f"{title.format(3)}y,x\n0,3\n"}))


def test_a_truncated_record_names_its_file(opened):
    with pytest.raises(InputError, match=r"'3' in \S*b\.csv"):
        values(opened({"a.csv": "x,y\n1,2\n1,2\n", "b.csv": "x,y\n3"}))


def test_a_filter_on_a_typed_column_never_meets_the_title(opened):
    table = opened("Sales\nx,y\n1,2\n3,4\n")
    typed = table.frame.selectExpr(
        *(f"{v} AS {k}" for k, v in typed_sql(table, ["x", "y"]).items())
    )
    assert typed.where("x > 1 AND x < 9 AND x + y > 0").collect() == [(3, 4)]


@pytest.mark.parametrize(("at", "flags"), [("", {}), ("day=*", {"totals": "drop"})])
def test_partition_folders_are_columns_and_are_pruned(opened, at, flags, tmp_path):
    for day in ("01", "02"):
        (tmp_path / f"day=2027-01-{day}").mkdir()
    files = {
        "day=2027-01-01/store=007/a.csv": "x,y\n1,2\n3,4\n",
        "day=2027-01-02/store=008/a.csv": "broken",
    }
    table = opened(files, at, **flags)
    typed = typed_sql(table, ["x", "day"], ["store"])
    first = table.frame.where(f"{typed['day']} < DATE'2027-01-02'").selectExpr(*typed.values())
    assert tuple(first.collect()[0]) == (1, date(2027, 1, 1), "007")


def test_a_clean_file_costs_one_small_job(spark, opened):
    spark.sparkContext.setJobGroup("opening", "")
    try:
        typed_sql(opened(beyond_the_head("x,y", "1.5,2", "3,4")), ["x", "y"])
    finally:
        spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    assert len(spark.sparkContext.statusTracker().getJobIdsForGroup("opening")) == 1
