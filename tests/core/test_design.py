"""Levels, and joining the designs of moments that were read apart."""

import json
from dataclasses import replace

import pytest

from gdspark.core.design import Design, Feature
from gdspark.core.notation import Booleans, Dates, Numbers, Text
from gdspark.errors import InputError
from gdspark.storage.designs import from_design, to_design

NFC, NFD = "Orl\u00e9ans", "Orle\u0301ans"


def category(*spellings, notation=Text(), **more):  # noqa: B008 - it is frozen.
    notation = notation and replace(notation, **more)
    return Feature("c", "string", notation=notation).with_levels(spellings)


def design(feature):
    return Design("y", (feature,))


@pytest.mark.parametrize(
    ("spellings", "choices", "levels"),
    [
        (["12", "4", "4.0", "6.50", "-0", "0"], {}, ("0", "4", "6.5", "12")),
        (["1,5", "1,50", "10"], {"decimal": "comma"}, ("1.5", "10")),
        (["1", "1.000"], {"decimal": "comma"}, ("1", "1.000")),
        (["007", "7", "12"], {}, ("007", "7", "12")),
        (["1234567890123456789", "1234567890123456788"], {}, None),
        (["TRUE", "true", "False"], {}, ("false", "true")),
        ([NFC, NFD], {"similar": "keep"}, (NFC,)),
        (["A+", "A-", "A", "<5", ">5", "C#", "C"], {}, None),
        (["1.1", "1.10"], {"similar": "keep"}, None),
        (["new  york", "New York", "NEW YORK."], {"similar": "merge"}, ("New York",)),
    ],
)
def test_levels(spellings, choices, levels):
    assert category(*spellings, **choices).levels == (levels or tuple(sorted(spellings)))


@pytest.mark.parametrize(
    "spellings",
    [("Oslo", "oslo"), ("Inc", "Inc."), ("up", "\uff55\uff50"), ("1.1", "1.10", "beta")],
)
def test_similar_levels_are_refused_in_a_fit_and_across_nights(spellings):
    first, second, *rest = spellings
    message = f"'c' holds both '{first}' and '{second}'.*--similar-levels"
    with pytest.raises(InputError, match=message):
        category(*spellings)
    with pytest.raises(InputError, match=message):
        category(first, *rest).joined(category(second))


@pytest.mark.parametrize(
    ("old", "new", "levels", "places"),
    [
        (category("12.0", "4.0", notation=None), category("4", "6"), ("4", "6", "12"), [1, -1, 0]),
        (category("4.0"), category("4.0", "x"), ("4.0", "x"), [0, -1]),
        (category("oslo", "Rome"), category("Oslo", similar="merge"), ("Oslo", "Rome"), [1, 0]),
        (category("4.0"), category("4", similar="keep"), ("4", "4.0"), [-1, 0]),
        (category(NFD, notation=None), category(NFC), (NFC,), [0]),
    ],
)
def test_joined_levels_are_those_of_one_fit(old, new, levels, places):
    for a, b in ((old, new), (new, old)):
        both = design(a).joined(design(b))
        assert both.features[0].levels == levels
        assert list(both.slots_in(design(old))) == [*places, old.width]
        back = [places.index(slot) for slot in range(old.width)]
        assert list(design(old).slots_in(both)) == [*back, len(levels)]


def test_levels_that_were_summed_apart_cannot_become_one():
    old = category("Oslo", "oslo", notation=None)
    assert old.joined(category("Oslo", similar="keep")).levels == old.levels
    with pytest.raises(InputError, match="'Oslo' and 'oslo' as two levels"):
        old.joined(category("Oslo", similar="merge"))


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ({"type": "date"}, {"type": "integer"}, "type date in some.*integer in others"),
        ({"type": "number"}, {"type": "time_string"}, "type number in some"),
        ({"fingerprint": "a"}, {"fingerprint": "b"}, "--derive"),
        ({"notation": Numbers()}, {"notation": Numbers(decimal="comma")}, "--decimal"),
        ({"notation": Numbers()}, {"notation": Numbers(unit="%")}, "none in one and %"),
        ({"notation": Numbers(unit="$")}, {"notation": Numbers(unit="€")}, "currency"),
        ({"notation": Numbers()}, {"notation": Numbers(("-999",))}, "--missing-values"),
        (
            {"notation": Dates(spelling="31/01/2024")},
            {"notation": Dates(spelling="01/31/2024")},
            "--date-format",
        ),
    ],
)
def test_columns_that_mean_different_things_are_not_joined(ours, theirs, message):
    for a, b in (
        [design(Feature("x", **fields)) for fields in (ours, theirs)],
        [Design("x", (), others=(Feature("x", **fields),)) for fields in (ours, theirs)],
    ):
        with pytest.raises(InputError, match=f"'x'.*{message}"):
            a.joined(b)


def test_an_open_convention_joins_any():
    comma = Feature("x", notation=Numbers(decimal="comma", grouped=True))
    for unknown in (Feature("x", notation=Numbers(decimal=None)), Feature("x")):
        assert unknown.joined(comma) == comma.joined(unknown) == comma


STORED = Design(
    "y",
    (
        Feature("x", notation=Numbers(("-999",), "comma", True, "€", 2, False, True)),
        Feature("d", "date", notation=Dates((), None, "d/M/yy", False)),
        Feature("lp", fingerprint="0123"),
        category("4.0", "6"),
    ),
    others=(Feature("y", "boolean", notation=Booleans()),),
)


def test_a_design_survives_storing():
    assert to_design(json.loads(json.dumps(from_design(STORED)))) == STORED


@pytest.mark.parametrize("key", ["decimal", "places", "unit", "grouped"])
def test_a_stored_notation_holds_no_sql(key):
    content = from_design(STORED)
    content["features"][0]["notation"][key] = "0) + reflect('a', 'b'"
    with pytest.raises(ValueError, match=key):
        to_design(content)
