"""Finding the table in the first lines. No Spark is needed for that."""

import pytest

from gdspark.data.csv.head import Head
from gdspark.data.csv.layout import layout_of
from gdspark.data.source import Source
from gdspark.errors import InputError


def layout(text, wanted=(), **flags):
    return layout_of(Head(Source("a.csv", **flags), None, "a.csv", text.encode()), wanted)


@pytest.mark.parametrize(
    ("text", "flags", "names", "first_row"),
    [
        ("1,5;2,5\n3,5;4,5", {}, "x y", "1,5 2,5"),
        ("a,b\nx;y,1\nz;w,2", {}, "a b", "x;y 1"),
        ("Sales, 2024\nBy day, net\na;b\n1,5;2\n3,5;4", {}, "a b", "1,5 2"),
        ("sep=;\na;b\n1;2", {}, "a b", "1 2"),
        ("Title,,\n,,\nRows,2,\nid,a,b\nk,1,2\nl,3,4", {}, "id a b", "k 1 2"),
        ("Source,Bank\n\na,b\n1,2\n3,4", {}, "a b", "1 2"),
        (",Group,\nid,a,b\n1,2,3\n4,5,6", {}, "id a b", "1 2 3"),
        ("# by me, today\na,b\n1,2\n3,4", {}, "a b", "1 2"),
        ("a,b\n1,oops\n3,4\n5,6", {}, "a b", "1 oops"),
        ("a,b\nkg,m\n3,4\n5,6", {}, "a b", "3 4"),
        ("a,b\nkg,m\n3,4\n5,6", {"header_rows": 1}, "a b", "kg m"),
        ("a,b\nkg,1\n3,4\n5,6", {"header_rows": 2}, "a b", "3 4"),
        ("id,a,b\n,[s],%\nk,3,4\nl,5,6", {}, "id a b", "k 3 4"),
        ("id,a,b\nk,NA,\nl,3,4\nm,5,6", {}, "id a b", "k NA "),
        ("town,a\nOslo,soon\nOslo,3\nBern,5", {}, "town a", "Oslo soon"),
        (
            "Price,Close\nTicker,ABC\nDate,\n2024-03-13,2\n2024-03-14,4",
            {},
            "Date Close",
            "2024-03-13 2",
        ),
        (
            "Country,1990,2010\nA,5,1\nB,6,2",
            {"wanted": ["2010", "new"]},
            "Country 1990 2010",
            "A 5 1",
        ),
        ("GDP,,\nid,1990,2010\nA,5,1\nB,6,2", {"wanted": ["1990"]}, "id 1990 2010", "A 5 1"),
        ("GDP\n400,450\n5,1\n6,2", {"wanted": ["450"], "skip_rows": 1}, "400 450", "5 1"),
        ("1,2\n3,4", {"wanted": ["1", "2"], "header": False}, "x y", "1 2"),
        ("y,2\nn,4", {"wanted": ["x", "y"]}, "x y", "y 2"),
        ("a,b\n1,2\n3,4", {"wanted": ["a", "2"]}, "a b", "1 2"),
        (" 1.0   2.0\n10.0  20.0\n 3.0   4.0", {}, "x y", "1.0 2.0"),
        ('1.0   32.  1\t"a b"\n2.0   40.  2\t"c, d e"', {}, "x1 x2 x3 y", "1.0 32. 1 a b"),
        ("a     b\n1,5   2,5\n3,5   4,5", {}, "a b", "1,5 2,5"),
        ("a b c\n1  3\n4 5 6", {}, "a b c", "1  3"),
        ("a,  b\n1,   2\n3,   4", {}, "a b", "1 2"),
        ("Model 1000\t2\nModel 2000\t4", {}, "x y", "Model 1000 2"),
        ("NA,2\n3,4", {}, "x y", "NA 2"),
        ("k,2024-01-31,1\nl,2024-02-01,2", {}, "x1 x2 y", "k 2024-01-31 1"),
        ("0,1\n1,3\n2,5", {}, "x y", "0 1"),
        ("a,A,a_2,\n1,2,3,4", {}, "a A_3 a_2 column_4", "1 2 3 4"),
        ("cafe\u0301\n1\n2", {}, "caf\u00e9", "1"),
        ('a,b\n1,"12 inch\n2,c\n3,"d"', {}, "a b", "1 12 inch"),
        ("lat,lon\n52,13\n\nx,y,z\n3,4,5\n6,7,8", {"wanted": ["x", "y"]}, "x y z", "3 4 5"),
        ("a,b\nk,l\nm,n", {}, "a b", "k l"),
        ("id,2019,2020\nk,1,2", {"header": True}, "id 2019 2020", "k 1 2"),
        ("Title\n\n1,2\n3,4", {"skip_rows": 2}, "x y", "1 2"),
        ("a:b\n1:2", {"separator": ":"}, "a b", "1 2"),
    ],
)
def test_the_header_and_the_first_row(text, flags, names, first_row):
    found = layout(text, **flags)
    assert (" ".join(found.names()), " ".join(found.rows[0])) == (names, first_row)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("5\n1,2\n3,4", {}, "Line 1, '5'.*--skip-rows 1"),
        ("a,b\nk,1,2\nl,3,4", {}, "Line 1, 'a,b'.*3 fields"),
        ("0,1\n0.5,1.5\n2.5,3.5", {}, "--header or --no-header"),
        ("1,2\n3,4\n1,2", {"skip_rows": 1}, "is a row of data"),
        ("x,y\n1,2\nx,y,z\n3,4,5\n6,7,8", {"wanted": ["x", "y"]}, "Line 1.*line 3 a second"),
        ("a,b\n1,2", {"skip_rows": 5}, "lower --skip-rows"),
        pytest.param("1," * 30_000, {}, "30,001 fields.*limit is 20,480", id="wide"),
    ],
)
def test_a_guess_that_could_lose_a_row_is_refused(text, flags, message):
    with pytest.raises(InputError, match=message):
        layout(text, **flags)
