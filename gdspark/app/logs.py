"""What reaches the screen while a command runs."""

import io
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from importlib.util import find_spec
from typing import TextIO

from gdspark.core import secrets
from gdspark.core.messages import redacted, scrubbed

_STANDARD_ERROR = 2
_QUERY_LOGGERS = ("SQLQueryContextLogger", "DataFrameQueryContextLogger")


class Output(io.TextIOBase):
    """A stream that hides secrets, and outlives its reader so that `train | head` publishes."""

    def __init__(self, stream: TextIO, hide: Callable[[str], str]) -> None:
        self._stream, self._hide = stream, hide

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding or "utf-8"

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, text: str) -> int:
        shown = self._hide(text).encode(self.encoding, "backslashreplace").decode(self.encoding)
        try:
            self._stream.write(shown)
            self._stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
        return len(text)


@contextmanager
def hiding_secrets() -> Iterator[None]:
    """From all that is printed. Results go to standard output, where a level keeps its name."""
    with (
        secrets.learning(),
        redirect_stdout(Output(sys.stdout, redacted)),
        redirect_stderr(Output(sys.stderr, scrubbed)),
    ):
        yield


@contextmanager
def relayed() -> Iterator[int]:
    """A pipe for another process to log to. It is copied to standard error, less the secrets."""
    (source, sink), hide = os.pipe(), secrets.known().scrubbed

    def relay() -> None:
        with os.fdopen(source, errors="replace") as lines:
            for line in lines:
                # Not through sys.stderr, whose lock Python needs as it exits.
                with suppress(OSError):
                    os.write(_STANDARD_ERROR, hide(line).encode())

    threading.Thread(target=relay, daemon=True).start()
    try:
        yield sink
    finally:
        os.close(sink)


class _Notes(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        kind = "Warning" if record.levelno >= logging.WARNING else "Note"
        return f"{kind}: {record.getMessage()}"


@contextmanager
def showing_notes() -> Iterator[None]:
    """Show what the library logs, such as a guess about a CSV file."""
    library, handler = logging.getLogger("gdspark"), logging.StreamHandler()
    handler.setFormatter(_Notes())
    # How a descent ended is the command's to say, with the exit code.
    handler.addFilter(lambda record: record.module != "training")
    level = library.level
    library.setLevel(logging.INFO)
    library.addHandler(handler)
    try:
        yield
    finally:
        library.removeHandler(handler)
        library.setLevel(level)


@contextmanager
def hiding_traces() -> Iterator[None]:
    """py4j and PySpark log the stack trace of a failure that the command's message describes.

    Their handlers may hold the real standard error, which hides no secret.
    """
    loggers = list(map(logging.getLogger, (None, "py4j.clientserver", "py4j.java_gateway")))
    if find_spec("pyspark.logger"):
        from pyspark.logger import PySparkLogger

        loggers += map(PySparkLogger.getLogger, _QUERY_LOGGERS)
    enabled = [logger for logger in loggers if not logger.disabled]
    for logger in enabled:
        logger.disabled = True
    try:
        yield
    finally:
        for logger in enabled:
            logger.disabled = False
