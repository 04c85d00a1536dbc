"""Other systems' errors and addresses, made fit to show and to store."""

import re

from gdspark.core import secrets

_JARGON = re.compile(
    r"^(?:(?:[a-z]\w*\.)+[\w$]*(?:Exception|Error): )?(?:\[[A-Z_.]+\] )?| SQLSTATE: .*"
)
_EXCEPTION_LINE = re.compile(r"^(?:Caused by)?: (\S.*)$", re.MULTILINE)
_PYTHON_EXCEPTION_LINE = re.compile(r"^[\w.]*Error: .*$", re.MULTILINE)


def redacted(text: str) -> str:
    """`text` without the passwords and tokens of a URI, or the literals of the run's SQL."""
    return secrets.known().redacted(text)


def scrubbed(message: str) -> str:
    """As `redacted`, for a message, which may also quote a secret by itself."""
    return secrets.known().scrubbed(message)


def root_cause(error: BaseException | str) -> str:
    """The one line of a Java or worker stack trace that says what went wrong."""
    trace = str(error).strip()
    causes = _PYTHON_EXCEPTION_LINE.findall(trace) or _EXCEPTION_LINE.findall(trace)
    line = causes[-1] if causes else trace.partition("\n")[0]
    return scrubbed(_JARGON.sub("", line).rstrip("; ")) or type(error).__name__
