"""Steps that bring a stored document to the next format version, as it is read."""

from collections.abc import Callable
from typing import Any

from gdspark.storage import designs
from gdspark.storage.definitions import concealed

Content = dict[str, Any]


def _from_version_1(kind: str, content: Content) -> Content:
    holder = {"moments": "summary", "ml": "model"}.get(kind)
    described = content.get(holder, {}) if holder else content
    if "design" in described:
        described["design"] = designs.from_version_1(described["design"])
    # 1 and 0 once passed for true and false.
    settings = content.get("settings") or described.get("settings", {})
    for key in ("intercept", "nesterov", "one_pass", "cache"):
        if settings.get(key) is not None:
            settings[key] = bool(settings[key])
    if kind == "version":
        return content | {"files": None}
    return _days_from_version_1(content) if kind == "days" else content


def _days_from_version_1(content: Content) -> Content:
    # The command recorded the share, the seed and then any keys. With no key it hashed the values.
    holdout = content["definition"].get("holdout")
    return content | {
        "definition": concealed(content["definition"]),
        "days": dict.fromkeys(content["days"]),
        "files": None,
        "as_of": None,
        "fit": None,
        "hides_window": True,
        "split_by_values": isinstance(holdout, list) and len(holdout) == 2,
    }


# By the version that each step starts from.
STEPS: dict[int, Callable[[str, Content], Content]] = {1: _from_version_1}
