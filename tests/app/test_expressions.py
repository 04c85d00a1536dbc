import pytest

from gdspark.app.expressions import Derived, fingerprints, mentioned, needed
from gdspark.errors import SettingsError


def test_the_name_is_what_follows_the_last_as():
    assert Derived.parse("cast(a AS int) as `b ``c```") == Derived("b `c`", "cast(a AS int)")
    with pytest.raises(SettingsError, match="needs a name"):
        Derived.parse("cast(a AS int)")


def test_functions_types_and_strings_are_not_columns():
    columns = ["log", "Price", "date", "int", "unit price", "it", "day"]
    sql = "log (price) + CAST(`unit price` AS int) > 0 AND day > DATE '2024-03-01' OR 'it' = \"it\""
    assert mentioned(sql, columns) == ["Price", "unit price", "day"]


def test_only_what_is_wanted_is_derived():
    a, b, c = map(Derived.parse, ["x + 1 AS a", "log(y) AS b", "a * 2 AS c"])
    assert needed([a, b, c], ["c", "x"]) == [a, c]


def test_a_fingerprint_follows_the_meaning_and_not_the_layout():
    def last(*texts):
        return [*fingerprints([Derived.parse(text) for text in texts]).values()][-1]

    assert last("ln(p) AS a") == last("LN( `P` ) -- natural\n AS b") != last("log10(p) AS a")
    assert last("c = 'a b' AS a") not in (last("c = 'A b' AS a"), last("c = 'a  b' AS a"))
    assert last("p + 1 AS q", "ln(q) AS a") != last("p + 2 AS q", "ln(q) AS a")
