"""The little that a job must know about the user's SQL: which columns it names and defines."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from gdspark.core.fingerprints import fingerprint
from gdspark.errors import SettingsError

Span = tuple[int, int]

_NAME = r"`(?:[^`]|``)+`|\w+"
STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_WORD = re.compile(rf"(?P<string>{STRING})|{_COMMENT}|(?P<word>{_NAME}|\S)", re.DOTALL)
_TOKEN = re.compile(
    rf"""{STRING} | {_COMMENT}
    | \w+\s*\( | \b(?:date|timestamp|interval|x)\s*(?=') | \bas\s+\w+ | (?P<name>{_NAME})""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_ALIASED = re.compile(rf"(.*\S)\s+as\s+({_NAME})\s*", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class Derived:
    name: str
    sql: str

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _ALIASED.fullmatch(text)
        if not found:
            raise SettingsError(f"derive {text!r} needs a name, as in 'log(price) AS log_price'.")
        return cls(_unquoted(found[2]), found[1].strip())


def mentioned(sql: str, columns: Iterable[str]) -> list[str]:
    """The columns that `sql` names, leaving out functions, types, strings and comments."""
    words = {_unquoted(token["name"]).lower() for token in _TOKEN.finditer(sql) if token["name"]}
    return [column for column in columns if column.lower() in words]


def together(derived: Sequence[Derived], condition: str) -> str:
    """All the SQL as one text, in which to look for names. A line break ends any comment."""
    return "\n,".join([condition, *(column.sql for column in derived)])


def mentions(sql: str, columns: Iterable[str]) -> list[tuple[str, Span]]:
    """Each place where `sql` names one of the columns. Bare digits are a number, not a name."""
    spelled = {column.lower(): column for column in columns}
    names = (t for t in _TOKEN.finditer(sql) if t["name"] and not t["name"].isdigit())
    places = ((_unquoted(token["name"]).lower(), token.span()) for token in names)
    return [(spelled[word], span) for word, span in places if word in spelled]


def has_word(sql: str, pattern: str) -> bool:
    """Whether it names such a function or type, outside its strings and comments."""
    return any(re.fullmatch(pattern, t["word"] or "", re.IGNORECASE) for t in _WORD.finditer(sql))


def needed(derived: Sequence[Derived], wanted: Iterable[str]) -> list[Derived]:
    """Those that `wanted` depends on, in order. Rows to score need not allow deriving a label."""
    names = set(wanted)
    for column in reversed(derived):
        if column.name in names:
            names.update(mentioned(column.sql, (other.name for other in derived)))
    return [column for column in derived if column.name in names]


def fingerprints(derived: Sequence[Derived]) -> dict[str, str]:
    """Of each definition, with those that it builds on. Case, spaces and comments do not count."""
    found: dict[str, str] = {}
    for column in derived:
        earlier = {name.lower(): digest for name, digest in found.items()}
        words = []
        for token in _WORD.finditer(column.sql):
            if token["word"]:
                words.append(_unquoted(token["word"]).lower())
            elif token["string"]:
                words.append(token["string"])
        found[column.name] = fingerprint(repr([earlier.get(word, word) for word in words]))
    return found


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") and name[1:] else name
