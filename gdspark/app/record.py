"""run.json: what a run was asked, what it found, and how it ended."""

import json
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from gdspark.app.outcomes import Status
from gdspark.core.messages import redacted, scrubbed
from gdspark.storage.locations import Location

RECORD = "run.json"


@dataclass
class Run:
    """Filled in as the run goes, so that a failure records all that was known by then."""

    command: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    counts: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    # The copy in a version's folder, where the run has made one that is not published.
    draft_record: Location | None = None
    # Releases what the run has cached, since the session may be the caller's.
    cleanup: ExitStack = field(default_factory=ExitStack)

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self.timings[step] = self.timings.get(step, 0) + time.perf_counter() - began

    def save(self, file: Location, status: Status | None, reason: str = "") -> None:
        """No status means that the run has not ended, which is what a killed one leaves."""
        total = (datetime.now(UTC) - self.started).total_seconds()
        document = {
            "command": self.command,
            "status": "running" if status is None else status.name.lower(),
            "exit_code": status,
            "reason": scrubbed(reason),
            "started": self.started.isoformat(timespec="seconds"),
            **self.details,
            "counts": self.counts,
            "metrics": self.metrics,
            "timings": {k: round(v, 3) for k, v in {**self.timings, "total": total}.items()},
            "settings": self.settings,
        }
        file.write((json.dumps(_plain(document), indent=2, allow_nan=False) + "\n").encode())


def _plain(value: object) -> object:
    """Valid JSON with no credentials in it."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if value is None or isinstance(value, int | float):
        return value
    return value.isoformat() if isinstance(value, date) else redacted(str(value))
