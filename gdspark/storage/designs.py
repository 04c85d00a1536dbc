"""The stored form of a design. docs/columns.md describes it.

A notation ends up in SQL, so each of its fields is held to the values that gdspark writes.
"""

from collections.abc import Callable
from typing import Any, get_args

from gdspark.core.design import Design, Feature
from gdspark.core.notation import KINDS, DateSpelling, Mark, Notation, Similar, kind_of

_LONGEST_FORMAT, _LONGEST_UNIT, _MOST_PLACES = 100, 3, 1000
_NOTATIONS = {
    "numbers": ("decimal", "grouped", "unit", "places", "bare", "padded"),
    "booleans": (),
    "dates": ("spelling", "format", "timed", "zoned"),
    "text": ("decimal", "figures", "similar"),
}
_VALID: dict[str, Callable[[Any], bool]] = {
    "decimal": (None, *get_args(Mark)).__contains__,
    "spelling": (None, *get_args(DateSpelling)).__contains__,
    "similar": (None, *get_args(Similar)).__contains__,
    "unit": lambda v: isinstance(v, str) and len(v) <= _LONGEST_UNIT,
    "format": lambda v: v is None or (isinstance(v, str) and len(v) <= _LONGEST_FORMAT),
    "places": lambda v: v is None or (type(v) is int and 0 <= v <= _MOST_PLACES),
}


def from_design(design: Design) -> dict[str, Any]:
    return {
        "label": design.label,
        "features": list(map(_from_column, design.features)),
        "weight": design.weight,
        "others": list(map(_from_column, design.others)),
    }


def to_design(content: dict[str, Any]) -> Design:
    features, others = (tuple(map(_to_column, content[key])) for key in ("features", "others"))
    return Design(content["label"], features, content["weight"], others)


def from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """A design of format version 1, as version 2 has it: nothing is known of how it was read."""
    unknown: dict[str, Any] = {"notation": None, "fingerprint": None, "spellings": []}
    return content | {"features": [f | unknown for f in content["features"]], "others": []}


def _from_column(column: Feature) -> dict[str, Any]:
    return {
        "name": column.name,
        "type": column.type,
        "levels": column.levels,
        "size": column.size,
        "zone": column.zone,
        "notation": column.notation and _from_notation(column.notation),
        "fingerprint": column.fingerprint,
        "spellings": column.spellings,
    }


def _to_column(content: dict[str, Any]) -> Feature:
    return Feature(
        name=content["name"],
        type=content["type"],
        levels=None if content["levels"] is None else _texts(content["levels"]),
        size=_size(content["size"]),
        zone=content["zone"],
        notation=content["notation"] and _to_notation(content["notation"]),
        fingerprint=content["fingerprint"],
        spellings=tuple((a, b) for a, b in map(_texts, content["spellings"])),
    )


def _from_notation(notation: Notation) -> dict[str, Any]:
    kind = kind_of(notation)
    return {"kind": kind, **{key: getattr(notation, key) for key in ("missing", *_NOTATIONS[kind])}}


def _to_notation(content: dict[str, Any]) -> Notation:
    fields = {key: content[key] for key in _NOTATIONS[content["kind"]]}
    for key, value in fields.items():
        if not _VALID.get(key, lambda v: isinstance(v, bool))(value):
            raise ValueError(f"a notation's {key} is {value!r}")
    return KINDS[content["kind"]](_texts(content["missing"]), **fields)


def _texts(values: list[Any]) -> tuple[str, ...]:
    if not all(isinstance(value, str) for value in values):
        raise ValueError(f"{values!r:.80} are not all text")
    return tuple(values)


def _size(value: Any) -> int | None:
    if value is not None and type(value) is not int:
        raise ValueError(f"a size is {value!r}")
    return value
