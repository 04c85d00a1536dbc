"""Spark's failures, as one clear message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from gdspark.core.messages import redacted, root_cause
from gdspark.core.sql import REFUSAL_END, REFUSAL_START
from gdspark.errors import InputError, StorageError

# A failure that prints its query plan shows refusals that never ran, with `left(` still in them.
_REFUSAL = re.compile(
    rf"{REFUSAL_START}((?:(?!{REFUSAL_START}|left\(coalesce\().)*?){REFUSAL_END}", re.DOTALL
)
_FILE = re.compile(r"(?:reading file|CSV file:|footer for file:?) (?:\w+\{path=)?([^\s;]+?)[.;]?\s")
# Spark 4 wraps any failure to read as FAILED_READ_FILE, so the cause beneath it decides.
_OUTAGE = re.compile(
    r"\b(?:SocketTimeout|Connect|ConnectTimeout|ConnectionPoolTimeout|ConnectionClosed|Socket"
    r"|UnknownHost|NoRouteToHost|NoHttpResponse|BlockMissing|Standby|SafeMode|Retriable"
    r"|ApiCallTimeout|AWSApiCallTimeout|AWSServiceThrottled|AWSNoResponse|AWSStatus500)Exception\b"
    r"|(?:Exception|Error): [^\n]*(?:Unable to execute HTTP request|Status Code: (?:429|50[0234])"
    r"|Connection reset by peer|Input/output error|Stale file handle)"
)
_READING = re.compile(r"FAILED_READ_FILE|error while reading file|org\.apache\.hadoop\.(?:fs|hdfs)")
_NO_ROOM = re.compile(
    r"(?:Exception|Error): [^\n]*(?:No space left on device|Disk quota exceeded|File too large)"
    r"|QuotaExceededException"
)
_WRITING = re.compile(
    r"TASK_WRITE_FAILED|FileFormatWriter|InsertIntoHadoopFsRelationCommand|OutputCommitter"
)
_FILE_SYSTEM = re.compile(
    r"\bjava\.(?:io|nio\.file)\.\w+Exception|\borg\.apache\.hadoop\.[\w.]+(?:Exception|Error)\b"
)
# What Spark says, and what to say instead. {file} is the file, {cause} Spark's deepest message.
_BAD_FILES = {
    r"CSV header does not conform|Number of column in CSV header": (
        "The header of {file} differs from the other files'. Files are never matched by position: "
        "make the headers the same, or choose files with a glob."
    ),
    r"Malformed records are detected|MALFORMED_RECORD_IN_PARSING|INVALID_JSON_RECORD_TYPE": (
        "A record in {file} is not a well-formed JSON object ({cause}). Mend it, or check "
        "--multiline and --encoding."
    ),
    r"INVALID_PARAMETER_VALUE\.CHARSET": (
        "Spark reads only UTF-8, UTF-16, UTF-32, latin-1 and ASCII by default. Use one of those "
        "as --encoding, or set spark.sql.legacy.javaCharsets=true."
    ),
    r"encoding must not be included in the": (
        "For JSON Lines, --encoding must give the byte order: utf-16le or utf-16be."
    ),
    r"INCONSISTENT_BEHAVIOR_CROSS_VERSION\.(PARSE_)?DATETIME|INVALID_DATETIME_PATTERN": (
        "Spark cannot read a date with its pattern ({cause}). Check --date-format, and any pattern "
        "in --filter or --derive."
    ),
    r"out of bounds for length 20480|exceeded limit of 20480 columns": (
        "A row of {file} has more than 20,480 fields, the limit for CSV. Check its line breaks "
        "and --separator."
    ),
    r"FAILED_READ_FILE|CANNOT_READ_FILE_FOOTER|Could not read footer|Unexpected end of input"
    r"|Malformed ORC|is not a Parquet file|not a gzip file|error while reading file": (
        "Cannot read {file} ({cause}). It may be cut short, or not in this --format."
    ),
}


@contextmanager
def translated() -> Iterator[None]:
    """Raise InputError where a job failed on a `sql.refusal` or on a bad file, and StorageError
    where storage failed it, which is worth a retry.

    Other failures pass through.
    """
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        trace = _trace(error)
        if found := _REFUSAL.search(trace):
            raise InputError(found[1]) from None
        if _NO_ROOM.search(trace):
            message = f"Spark cannot write ({_cause(error)}). Make room, and run the job again."
            raise StorageError(message) from None
        if _OUTAGE.search(trace) and _READING.search(trace):
            raise StorageError(
                f"Storage did not answer ({_cause(error)}). Run the job again, and if that fails "
                "check the address."
            ) from None
        file = redacted(found[1]) if (found := _FILE.search(trace)) else "the input"
        for symptom, message in _BAD_FILES.items():
            if re.search(symptom, trace):
                raise InputError(message.format(file=file, cause=_cause(error))) from None
        if _WRITING.search(trace) and _FILE_SYSTEM.search(_deepest(trace)):
            message = f"Spark cannot write ({_cause(error)}). Check the output, and run it again."
            raise StorageError(message) from None
        raise


@contextmanager
def opening(what: str) -> Iterator[None]:
    """Like `translated`, for opening an input: there, any other failure concerns the input."""
    what = redacted(what)
    try:
        with translated():
            yield
    except (PySparkException, Py4JJavaError) as error:
        trace = _trace(error)
        if "PATH_NOT_FOUND" in trace:
            raise InputError(f"There is no file or folder at {what}.") from None
        if "TABLE_OR_VIEW_NOT_FOUND" in trace:
            raise InputError(f"There is no table {what} in the session's catalog.") from None
        if "UNABLE_TO_INFER_SCHEMA" in trace:
            raise InputError(f"{what} is empty: it holds no files of this format.") from None
        raise InputError(f"Cannot read {what} ({_cause(error)}).") from None


def _trace(error: Exception) -> str:
    """The message with its Java causes, which PySpark's own exceptions keep out of `str`."""
    stack = getattr(error, "getStackTrace", lambda: None)() or getattr(error, "_stackTrace", None)
    return f"{error}\n{stack or getattr(error, 'stackTrace', '')}"


def _deepest(trace: str) -> str:
    """The heading of the last cause, or of the exception itself if it has none."""
    return trace.rpartition("Caused by: ")[2].partition("\n\tat ")[0]


def _cause(error: Exception) -> str:
    return root_cause(_trace(error))[:300].rstrip(". ")
