"""How rows were chosen, in a form that can be stored and compared but holds nobody's SQL."""

import json
from collections.abc import Mapping
from typing import Any

from gdspark.core.fingerprints import fingerprint


def concealed(definition: Mapping[str, object]) -> dict[str, Any]:
    """`definition` as JSON with a fingerprint in place of each text, which may hold a secret."""
    return {key: _concealed(value) for key, value in json.loads(json.dumps(definition)).items()}


def holds_text(value: object) -> bool:
    return '"' in json.dumps(value)


def _concealed(value: object) -> object:
    if isinstance(value, dict):
        return concealed(value)
    if isinstance(value, list):
        return list(map(_concealed, value))
    return fingerprint(value) if isinstance(value, str) else value
