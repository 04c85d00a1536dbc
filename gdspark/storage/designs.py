"""The stored form of a design."""

from typing import Any

from gdspark.core.design import Design, Feature


def from_design(design: Design) -> dict[str, Any]:
    features = [
        {"name": f.name, "type": f.type, "levels": f.levels, "size": f.size, "zone": f.zone}
        for f in design.features
    ]
    return {"label": design.label, "features": features, "weight": design.weight}


def to_design(content: dict[str, Any]) -> Design:
    features = tuple(
        Feature(
            name=f["name"],
            type=f["type"],
            levels=None if f["levels"] is None else tuple(f["levels"]),
            size=f["size"],
            zone=f["zone"],
        )
        for f in content["features"]
    )
    return Design(content["label"], features, content["weight"])


def from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """A design of format version 1, as version 2 has it."""
    return content
