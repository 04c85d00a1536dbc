"""The entry point: settings in, one message and an exit code out."""

import pkgutil
import signal
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from gdspark.app import flags, logs
from gdspark.app.commands import Command
from gdspark.app.config import Job, overlay, read_config
from gdspark.app.options import Logging
from gdspark.app.outcomes import Status, explain
from gdspark.app.record import RECORD, Run
from gdspark.app.session import Session
from gdspark.core import secrets
from gdspark.data.source import Source
from gdspark.errors import SettingsError, StorageError
from gdspark.storage import predictions
from gdspark.storage.files import LocalLocation, Location

_SQL_SETTINGS = ("filter", "derive")
_ALWAYS_PRELOADED = ("pandas", "pyarrow")
_PLOTS_PRELOADED = ("scipy.special", "matplotlib.figure", "jinja2")


def run(arguments: Sequence[str] | None = None) -> None:
    """Run as a process. Success returns normally, since some platforms fail any `sys.exit`."""
    previous = signal.signal(signal.SIGTERM, _interrupt)
    try:
        status = main(sys.argv[1:] if arguments is None else arguments)
    finally:
        signal.signal(signal.SIGTERM, previous)
    if status:
        sys.exit(status)


def _interrupt(*_: object) -> None:
    # A supervisor may signal the process and then its group. The second must not stop the record.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def main(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    with logs.hiding_secrets():
        try:
            secrets.known().learn(arguments)
            command, values, unknown = flags.parse(arguments)
            _learn_secrets(values)
            with closing(Session(command.name, verbose=bool(values.get("verbose")))) as session:
                return _attempt(command, values, unknown, session)
        except (Exception, KeyboardInterrupt) as error:
            return _complain(error, verbose=False)[0]


def _learn_secrets(values: Mapping[str, Any]) -> None:
    sql: list[str] = []
    others: list[str] = []
    for key, value in values.items():
        texts = map(str, value if isinstance(value, list | tuple) else [value])
        (sql if key in _SQL_SETTINGS else others).extend(texts)
    secrets.known().learn(others, sql)


def _attempt(command: Command, values: dict[str, Any], unknown: list[str], session: Session) -> int:
    run, record = Run(command.name, values), None
    status, reason = Status.SUCCEEDED, ""
    try:
        session.catalog = "table" in values
        if "config" in values:
            file = _config_file(values.pop("config"), session)
            run.settings = overlay(read_config(file, command), values)
            _learn_secrets(run.settings)
        flags.refuse_unknown(command, unknown)
        job = Job.of(command, run.settings)
        run.settings = job.effective
        _start(job, session, run)
        record = _record_file(command, run.settings, session)
        if record is not None:
            # Finds an output that cannot be written before any work is done.
            run.save(record, None)
        with logs.showing_notes(), logs.hiding_traces(), run.cleanup:
            reason = pkgutil.resolve_name(command.entry)(session.get(), job, run)
    except (Exception, KeyboardInterrupt) as error:
        status, reason = _complain(error, session.verbose)
        # The output itself may be what was wrong, and that has just been said.
        with suppress(Exception):
            record = record or _record_file(command, run.settings, session)
    for file in filter(None, (run.draft_record, record)):
        try:
            run.save(file, status, reason)
        except Exception as error:
            if status is not Status.STORAGE_FAILED:
                print(f"gdspark: warning: {explain(error)}", file=sys.stderr)
    return int(status)


def _start(job: Job, session: Session, run: Run) -> None:
    session.verbose = job[Logging].verbose
    session.catalog = job[Source].table is not None
    session.preload = _ALWAYS_PRELOADED + (_PLOTS_PRELOADED if job.command.plots else ())
    with run.timed("start"):
        run.details["spark_version"] = session.get().version


def _config_file(uri: str, session: Session) -> Location:
    # `spark-submit --files` puts a file in the driver's working folder.
    return LocalLocation.of(uri) if Path(uri).is_file() else session.locate(uri)


def _record_file(command: Command, values: Mapping[str, Any], session: Session) -> Location | None:
    """Where run.json goes. An output that is not gdspark's to write in is refused."""
    if not values.get("output"):
        return None
    output = session.locate(values["output"])
    # An input that cannot be reached is the reader's to report, and is recorded like any failure.
    with suppress(StorageError):
        if values.get("input") and output.within(session.locate(values["input"])):
            raise SettingsError(f"The output, {output}, is the input or is inside it. Move it.")
    if command.name != "predict":
        return output / RECORD
    predictions.check_folder(output)
    # Spark and pandas skip a name that starts with "_" when they read the folder.
    return output / f"_{RECORD}"


def _complain(error: BaseException, verbose: bool) -> tuple[Status, str]:
    failure = explain(error)
    if verbose:
        # In one piece, since a secret may span lines.
        print("".join(traceback.format_exception(error)), end="", file=sys.stderr)
    print(f"gdspark: {failure.reason}", file=sys.stderr)
    return failure.status, failure.reason
