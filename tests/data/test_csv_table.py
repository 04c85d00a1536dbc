"""A CSV file has one table, and every row is held to it."""

import time

import pytest

from gdspark.data.csv.head import HEAD_LINES, Head
from gdspark.data.listing import Listing
from gdspark.data.source import Source
from gdspark.errors import InputError
from tests.data.inputs import collected, frame_of, rows, write

slow = pytest.mark.slow


@pytest.fixture
def file(tmp_path):
    return lambda content: write(tmp_path, {"a.csv": content}) / "a.csv"


def notes(changes):
    """3,000 rows, of which the first has a quoted line break."""
    lines = {i: f"{i},{2 * i},plain" for i in range(1, 3001)} | {1: '1,2,"two\nlines"'} | changes
    return "\n".join(["x,y,note", *lines.values(), ""])


@pytest.mark.parametrize(
    "changes",
    [
        {1500: '1500,3000,"open'},
        pytest.param({1500: '1500,3000,"open', 1700: '1700,3400,"quoted"'}, marks=slow),
        pytest.param({1500: '1500,3000,"', 1501: '1501,3002,"'}, marks=slow),
        pytest.param({1500: '1500,3000,"a, b', 1501: '1501,3002,"c"'}, marks=slow),
        pytest.param({1500: '1500,"3000,open'}, marks=slow),
    ],
)
def test_an_unclosed_quote_is_an_error(spark, file, changes):
    with pytest.raises(InputError, match=r"(?s)(?=.*1500,)(?=.*a\.csv).*(not |un)closed"):
        rows(spark, file(notes(changes)))


@slow
def test_an_unclosed_quote_in_wide_characters(spark, file):
    text = 'x\tnote\r\n1\ta\r\n2\t"open\r\n3\tb\r\n'
    with pytest.raises(InputError, match="not closed in the row '2\topen"):
        rows(spark, file(text.encode("utf-16")), encoding="utf-16")


@slow
@pytest.mark.parametrize(
    ("header", "row"), [("note,y", '"May 3, 2019\nGood",5'), ("y,note", '5,"Roe\n12, Main St"')]
)
def test_prose_over_two_lines_is_no_pair_of_rows(spark, file, header, row):
    assert len(rows(spark, file(f"{header}\n{row}\n{row}\n"))) == 2


def test_quoted_lines_with_separators_are_one_value(spark, file):
    address = "Mr Roe\nFlat 4, Main St, Leeds\n12, 14, 16\nEngland"
    found = rows(spark, file(notes({1500: f'1500,3000,"{address}"'})))
    assert len(found) == 3000
    assert ("1500", "3000", address) in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Returns,,\n,mkt,fund\n202301,1,1\n202302,2,2\n202303,3,3\nAnnual,,\n,mkt,fund\n2022,-20,5",
            r"Line 7 of \S*a\.csv.*second table",
        ),
        pytest.param("x,y\n1,2\n3,4\n\nx,y\n5,6", "Line 5 of", marks=slow),
        pytest.param(
            "Sales\r\nx,y\r\n" + "1,2\r\n" * 5000 + "x,y\r\n5,6", "Line 5003 of", marks=slow
        ),
        pytest.param(
            "x,y\n" + "1,2\n" * HEAD_LINES + "x,y\n5,6", "again: 'x,y'.*second", marks=slow
        ),
    ],
    ids=["titled", "plain", "titled and long", "plain and long"],
)
def test_a_second_table_is_an_error(spark, conf, file, text, message):
    conf("spark.sql.files.maxPartitionBytes", "10000")
    with pytest.raises(InputError, match=message):
        rows(spark, file(text))


@slow
def test_a_second_table_in_wide_characters(spark, file):
    text = "Sales\r\nx\té\r\n1\t2\r\n3\t4\r\nx\té\r\n5\t6\r\n"
    with pytest.raises(InputError, match="Line 5 of"):
        rows(spark, file(text.encode("utf-16")), encoding="utf-16")


def test_the_wanted_names_show_a_header_of_numbers(spark, file):
    path = file("Country,1990,2010\nA,50.5,101\nB,60.5,121")
    frame = frame_of(spark, path, wanted=["2010", "1990"])
    assert collected(frame.select("1990", "2010")) == [("50.5", "101"), ("60.5", "121")]


def test_further_header_rows_are_skipped_with_a_note(spark, file, caplog):
    path = file("Price,Close,Open\nTicker,ABC,ABC\nDate,,\n2024-03-13,2,1\n2024-03-14,4,2")
    frame = frame_of(spark, path)
    assert frame.columns == ["Date", "Close", "Open"]
    assert collected(frame) == [("2024-03-13", "2", "1"), ("2024-03-14", "4", "2")]
    assert "'Ticker,ABC,ABC', is skipped" in caplog.text
    assert "'Date,,', is skipped" in caplog.text


@slow
def test_every_file_must_have_the_row_of_units(spark, tmp_path):
    write(tmp_path, {"a.csv": "x,y\nkg,m\n1,2\n3,4\n", "b.csv": "x,y\nkg,m\n5,6\n"})
    assert rows(spark, tmp_path) == [("1", "2"), ("3", "4"), ("5", "6")]
    with pytest.raises(InputError, match=r"'7,8' in \S*c\.csv"):
        rows(spark, write(tmp_path, {"c.csv": "x,y\n7,8\n"}))


def test_columns_lined_up_with_spaces(spark, file):
    text = '18.0   3200.  1\t"alpha one"\n\n 9.5   ?      2\t"say ""b, c"""\n'
    expected = [("18.0", "3200.", "1", "alpha one"), ("9.5", "?", "2", 'say "b, c"')]
    assert rows(spark, file(text)) == expected


@slow
def test_lined_up_files_are_held_to_their_table_and_pruned(spark, tmp_path):
    files = {
        "day=2027-01-01/a.txt": "   x      é\n 1.5     20\n11.5      3\n".encode("latin-1"),
        "day=2027-01-02/a.txt": "   x      é\n 2.5\n".encode("latin-1"),
    }
    frame = frame_of(spark, write(tmp_path, files), encoding="latin-1")
    first = frame.where("day = DATE '2027-01-01'").select("x", "é")
    assert collected(first) == [("1.5", "20"), ("11.5", "3")]
    with pytest.raises(InputError, match=r"2 fields: ' 2\.5' in \S*01-02/a\.txt"):
        collected(frame)


@slow
@pytest.mark.parametrize(("above", "line"), [("", 1), ("x,y\n1,2\n", 3)])
def test_an_endless_line_is_refused_at_once(spark, file, above, line):
    path = file(above + "1," * 25_000_000)
    started = time.monotonic()
    with pytest.raises(InputError, match=rf"Line {line} of \S*a\.csv is longer than 10 MB"):
        rows(spark, path)
    assert time.monotonic() - started < 20


@slow
def test_json_may_have_a_longer_line(spark, tmp_path):
    write(tmp_path, {"a.json": '[{"x": 1},' + " " * 11_000_000 + '{"x": 2}]'})
    assert rows(spark, tmp_path) == [(1,), (2,)]


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("Z\ufffdrich".encode(), "Zürich".encode(), "written"),
        pytest.param("Z\ufffdrich".encode(), b"Z\xfcrich", "undecodable", marks=slow),
        (b"Z\xfcrich", b"Bern", "undecodable"),
        (b"Bern", b"Z\xfcrich", "unknown"),
    ],
)
def test_a_replacement_character_is_told_from_bad_bytes(spark, file, first, last, expected):
    path = str(file(b"town\n" + (first + b"\n") * HEAD_LINES + last))
    assert Head.of(Listing.of(spark, path), Source(path)).replacements == expected
