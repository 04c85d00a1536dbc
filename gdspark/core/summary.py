"""What the summary pass returns, and the checks that need it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gdspark.core.design import Design, Floats
from gdspark.core.moments import Moments
from gdspark.core.result import RowCounts
from gdspark.errors import InputError


def row_counts(design: Design, used: float, tally: Floats | Sequence[float]) -> RowCounts:
    """From a pass's tally: rows dropped, rows of zero weight, then the gaps in each column."""
    gaps = {name: int(n) for name, n in zip(design.columns, tally[2:], strict=True) if n}
    return RowCounts(int(used), int(tally[0]), int(tally[1]), gaps)


def check_rows(rows: RowCounts, missing: str) -> None:
    gaps = ", ".join(f"{name!r} in {n:,}" for name, n in list(rows.missing.items())[:20])
    if rows.dropped and missing == "error":
        raise InputError(
            f"{rows.dropped:,} of {rows.read:,} rows lack a value ({gaps}). "
            "Fill them in, or set missing to 'drop'."
        )
    if not rows.used:
        why = f" for a missing value ({gaps})" if gaps else ""
        weightless = f", {rows.zero_weight:,} with a weight of 0" if rows.zero_weight else ""
        raise InputError(
            f"No rows are left: {rows.read:,} read, {rows.dropped:,} dropped{why}{weightless}. "
            "Check the input and any filter."
        )


def check_finite(design: Design, magnitude: Floats | Sequence[float]) -> None:
    if not (finite := np.isfinite(magnitude)).all():
        name = [*design.slot_names, design.label][int(finite.argmin())]
        raise too_large(f"Column {name!r}")


def too_large(subject: str) -> InputError:
    return InputError(
        f"{subject} holds infinity, or values too large to square (above 1e150). "
        "Filter those rows out, or rescale the column."
    )


@dataclass(frozen=True, eq=False)
class Summary:
    design: Design
    moments: Moments
    rows: RowCounts

    def checked(self, missing: str) -> Self:
        check_rows(self.rows, missing)
        check_finite(self.design, self.moments.magnitude)
        return self

    def __add__(self, other: Self) -> Self:
        design = self.design.joined(other.design)
        a, b = self.rows, other.rows
        missing = dict(Counter(a.missing) + Counter(b.missing))
        rows = RowCounts(
            a.used + b.used, a.dropped + b.dropped, a.zero_weight + b.zero_weight, missing
        )
        left, right = (s.moments.taking(design.slots_in(s.design)) for s in (self, other))
        return replace(self, design=design, moments=left + right, rows=rows)
