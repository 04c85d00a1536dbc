"""How a run can end: a status, an exit code and one sentence."""

import re
import sys
from dataclasses import dataclass
from enum import IntEnum

from gdspark import errors
from gdspark.core.messages import root_cause, scrubbed

# Spark's own classes of error for rows that the user's SQL cannot compute with.
_BAD_DATA = re.compile(r"\[(?:CAST_|CANNOT_PARSE_|INVALID_ARRAY_INDEX|\w*_BY_ZERO|\w*_OVERFLOW)")
_BAD_PATTERN = re.compile(r"INVALID_PARAMETER_VALUE\.PATTERN|PatternSyntaxException")


class Status(IntEnum):
    """The value is the exit code; the name, in lower case, is the status in run.json."""

    SUCCEEDED = 0
    INTERNAL_ERROR = 1
    BAD_SETTINGS = 2
    BAD_INPUT = 3
    DIVERGED = 4
    NOT_CONVERGED = 5
    GATE_FAILED = 6
    STORAGE_FAILED = 7
    SPARK_FAILED = 8
    INTERRUPTED = 130


# A subclass comes before its base.
_STATUSES = (
    (errors.SettingsError, Status.BAD_SETTINGS),
    (errors.InputError, Status.BAD_INPUT),
    (errors.DivergenceError, Status.DIVERGED),
    (errors.ConvergenceError, Status.NOT_CONVERGED),
    (errors.StorageError, Status.STORAGE_FAILED),
    (errors.WorkerError, Status.SPARK_FAILED),
)


@dataclass
class Failure(errors.GdsparkError):
    status: Status
    reason: str

    def __str__(self) -> str:
        return self.reason


def explain(error: BaseException) -> Failure:
    if _was_interrupted(error):
        return Failure(Status.INTERRUPTED, "Interrupted. It is safe to run the job again.")
    if isinstance(error, Failure):
        return Failure(error.status, scrubbed(error.reason))
    for kind, status in _STATUSES:
        if isinstance(error, kind):
            return Failure(status, scrubbed(str(error)))
    if _is_from_spark(error):
        from pyspark.errors import AnalysisException

        if _BAD_PATTERN.search(str(error)):
            return Failure(Status.BAD_SETTINGS, f"In --filter or --derive: {root_cause(error)}")
        if isinstance(error, AnalysisException) or _BAD_DATA.search(str(error)):
            return Failure(Status.BAD_INPUT, root_cause(error))
        reason = f"Spark failed: {root_cause(error)} (--verbose shows more)"
        return Failure(Status.SPARK_FAILED, reason)
    reason = f"Unexpected {type(error).__name__}: {root_cause(error)} (--verbose shows where)"
    return Failure(Status.INTERNAL_ERROR, reason)


def _was_interrupted(error: BaseException | None) -> bool:
    """A signal to the process group ends the JVM too, so tidying up may fail in its turn."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _is_from_spark(error: BaseException) -> bool:
    if "pyspark" not in sys.modules:
        return False
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    # py4j lets a ConnectionError through when the JVM has died.
    return isinstance(error, PySparkException | Py4JError | ConnectionRefusedError)
