"""Composing accents in SQL, which has no function for Unicode's normal forms."""

import unicodedata
from functools import cache

from gdspark.core import sql

# From Latin-1 to the Japanese kana. Korean syllables compose by arithmetic, and are left alone.
_LETTERS = range(0xC0, 0x3100)


@cache
def _compositions() -> str:
    """For each pair of a letter and an accent: a comma, the pair, and the character they make."""
    entries = []
    for letter in map(chr, _LETTERS):
        parts = unicodedata.decomposition(letter).split()
        if len(parts) == 2 and not parts[0].startswith("<"):
            pair = "".join(chr(int(part, 16)) for part in parts)
            if unicodedata.normalize("NFC", pair) == letter:
                entries.append(f",{pair}{letter}")
    return "".join(entries)


def composed(text: str) -> str:
    """SQL for `text` with each letter and its accents as one character. Slow where it has any."""
    table = sql.text(_compositions())
    place = f"instr({table}, concat(',', right(gdspark_done, 1), gdspark_next))"
    joined = (
        f"concat(left(gdspark_done, length(gdspark_done) - 1), substr({table}, {place} + 3, 1))"
    )
    is_accent = sql.text(r"\p{M}")
    step = (
        f"IF(gdspark_done != '' AND gdspark_next RLIKE {is_accent} AND {place} > 0, {joined}, "
        "concat(gdspark_done, gdspark_next))"
    )
    letters = f"regexp_extract_all({text}, '(?s).', 0)"
    walk = f"aggregate({letters}, '', (gdspark_done, gdspark_next) -> {step})"
    return f"IF({text} RLIKE {is_accent}, {walk}, {text})"
