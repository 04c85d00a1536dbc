"""Telling whether a text has changed, without storing it."""

import hashlib


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
