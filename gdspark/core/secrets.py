"""Keeping passwords, tokens and keys out of what is shown and stored.

The credentials of a URI are known by their place in it. Other systems quote them out of place, so
a command also learns them from its settings, with each literal of its SQL: any may be a key.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

MASK = "***"
# Shorter texts turn up everywhere by chance, so they are hidden only in their URI or their quotes.
SHORTEST = 4
# From this length a text is hidden even inside a longer word.
UNMISTAKABLE = 8

# After `scheme://`: a token alone, or a user and a password, which may hold @, / and spaces.
# Azure's schemes put a container's name before the @, and a host may have a port and a path.
_USER_INFO = re.compile(
    r"""(?<=://)(
        [^\s/:@]*: (?!\d+/) (?:(?!://)[^@\n]){0,256} (?:@[^\s@/]*)*
        | (?<!wasb://)(?<!wasbs://)(?<!abfs://)(?<!abfss://) [^\s/:@]+
    )(?=@)""",
    re.VERBOSE | re.IGNORECASE,
)
_QUERY = re.compile(r"://[^\s?]*\?\S+")
# Any parameter of a query may be a token, but for those that say what an Azure signature allows.
_PARAMETER = re.compile(r"""([?&](?!(?:sv|se|sp|st|sr|spr)=)[\w.-]+=)([^\s&;'"]+)""")
# Outside a query, as in a JDBC address, a parameter is known by its name.
_NAMED_PARAMETER = re.compile(
    r"""([?&;][\w.-]*(?:secret|pass|pwd|token|key|sig|credential|auth)[\w.-]*=)([^\s&;'"]+)""",
    re.IGNORECASE,
)
_SQL_TOKEN = re.compile(
    r"""`[^`]*` | --[^\n]* | /\*.*?\*/
    | (?P<quote>['"]) (?P<text>(?:\\.|(?!(?P=quote)).)*) (?P=quote)?
    | [‘“] (?P<pasted>[^’”]*) [’”]?
    | (?<![\w.]) (?P<number>\d{9,})""",
    re.VERBOSE | re.DOTALL,
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+Z?)?")
# Spark shortens a long expression with "...", which may fall inside a literal.
_BESIDE_A_CUT = re.compile(rf"(?<![^\s'\"])[^\s'\"]{{{SHORTEST},}}?(?=\.\.\.)|(?<=\.\.\.)[^\s'\"]+")


@dataclass
class Secrets:
    """`in_place` maps a secret with what surrounds it to that with a mask. `bare` are alone."""

    in_place: dict[str, str] = field(default_factory=dict)
    bare: set[str] = field(default_factory=set)

    def learn(self, settings: Iterable[str], sql: Iterable[str] = ()) -> None:
        """From a run's SQL, and its other settings. What those show openly is no secret."""
        settings = list(settings)
        for text in settings:
            self._learn_credentials(text)
        shown = "\n".join(map(self.redacted, settings))
        for token in (token for text in sql for token in _SQL_TOKEN.finditer(text)):
            literal = token["text"] or token["pasted"] or token["number"]
            if literal and not _DATE.fullmatch(literal) and not _word(literal).search(shown):
                self._learn_literal(literal, token[0], token["quote"] or "")

    def redacted(self, text: str) -> str:
        """`text` with a mask for each secret in a URI or in SQL. Names and figures are kept."""
        for secret in _longest_first(self.in_place):
            text = text.replace(secret, self.in_place[secret])
        text = _USER_INFO.sub(MASK, text)
        text = _QUERY.sub(lambda query: _PARAMETER.sub(rf"\1{MASK}", query[0]), text)
        return _NAMED_PARAMETER.sub(rf"\1{MASK}", text)

    def scrubbed(self, text: str) -> str:
        """As `redacted`, and wherever else a secret stands: for messages, traces and logs."""
        text, bare = self.redacted(text), _longest_first(self.bare)
        for secret in bare:
            if len(secret) >= UNMISTAKABLE:
                text = re.sub(re.escape(secret), MASK, text, flags=re.IGNORECASE)
            elif secret in text:
                # A flag's name is gdspark's own text, whatever words it is made of.
                pattern = rf"(--[a-z][a-z0-9-]*\b)|{_word(secret).pattern}"
                text = re.sub(pattern, lambda found: found[1] or MASK, text)
            # A plan shows a binary value, such as the key of aes_decrypt, in hexadecimal.
            digits = secret.encode(errors="replace").hex()
            text = text.replace(digits, MASK).replace(digits.upper(), MASK)

        def masked(part: re.Match[str]) -> str:
            cut = len(part[0]) >= SHORTEST and any(part[0] in secret for secret in bare)
            return MASK if cut else part[0]

        return _BESIDE_A_CUT.sub(masked, text) if "..." in text else text

    def _learn_credentials(self, uri: str) -> None:
        for found in _USER_INFO.finditer(uri):
            user, _, password = found[0].partition(":")
            self.in_place[f"://{found[0]}@"] = f"://{MASK}@"
            # A parser that stops at a / or a space quotes only a part of the password.
            self._learn_bare(found[0], password, *re.split(r"[\s/@:?#]", password or user))
        parameters = _PARAMETER.findall(" ".join(_QUERY.findall(uri)))
        self._learn_bare(*(value for _, value in parameters + _NAMED_PARAMETER.findall(uri)))

    def _learn_literal(self, literal: str, written: str, mark: str) -> None:
        self.in_place[written] = f"{mark}{MASK}{mark}"
        # A message may quote the SQL as Python does, with a backslash before each quote.
        self.in_place[repr(f'"{written}')[2:-1]] = f"{mark}{MASK}{mark}"
        self._learn_bare(literal, re.sub(r"\\(.)", r"\1", literal), *literal.splitlines())

    def _learn_bare(self, *secrets: str) -> None:
        for secret in secrets:
            spellings = (secret, quote(secret, safe="/:", errors="replace"), unquote(secret))
            self.bare.update(text for text in spellings if len(text.strip()) >= SHORTEST)


def _longest_first(texts: Iterable[str]) -> list[str]:
    return sorted(texts, key=len, reverse=True)


def _word(text: str) -> re.Pattern[str]:
    """`text`, unless it is a part of a longer word."""
    before = r"(?<![A-Za-z0-9])" if text[0].isalnum() else ""
    after = r"(?![A-Za-z0-9])" if text[-1].isalnum() else ""
    return re.compile(before + re.escape(text) + after)


_known = [Secrets()]


def known() -> Secrets:
    """Those of the command that is running. Outside a command, none has been learnt."""
    return _known[-1]


@contextmanager
def learning() -> Iterator[None]:
    """Around a command: what `known()` learns is forgotten at the end."""
    _known.append(Secrets())
    try:
        yield
    finally:
        _known.pop()
