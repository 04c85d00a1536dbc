"""Steps that bring a stored document to the next format version, as it is read."""

from collections.abc import Callable
from typing import Any

from gdspark.storage import designs

Content = dict[str, Any]


def _from_version_1(kind: str, content: Content) -> Content:
    holder = {"moments": "summary", "ml": "model"}.get(kind)
    described = content.get(holder, {}) if holder else content
    if "design" in described:
        described["design"] = designs.from_version_1(described["design"])
    return content


# By the version that each step starts from.
STEPS: dict[int, Callable[[str, Content], Content]] = {1: _from_version_1}
