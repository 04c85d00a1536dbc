"""What workers do for moments by key. NumPy and pyarrow only."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdspark.core.design import Design, Floats
from gdspark.core.moments import Moments
from gdspark.core.settings import Settings
from gdspark.core.stacks import added, fit_stack, merged_runs, moments_by, stack_size
from gdspark.engine.decoding import Decoder
from gdspark.engine.keyed_rows import (
    as_lists,
    as_matrix,
    chunks,
    fit_rows,
    joined,
    keyed,
    numbered_groups,
    tally_by,
)
from gdspark.engine.tasks import working

MOMENTS_COLUMNS = "moments array<double>, tally array<double>"
FIT_COLUMNS = (
    "status string, rows long, tally array<double>, theta array<double>, "
    "estimates array<double>, errors array<double>, r2 double, rmse double, weight double"
)


class _Stack(NamedTuple):
    keys: pa.RecordBatch
    packed: Floats
    tally: Floats

    def batch(self) -> pa.RecordBatch:
        return keyed(self.keys, moments=as_lists(self.packed), tally=as_lists(self.tally))


@dataclass(frozen=True)
class SumByKey:
    """One row a key for the whole task, unless it meets more keys than one stack holds."""

    design: Design
    keys: tuple[str, ...]

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        decoder, k = Decoder(self.design), self.design.width + 1
        held: _Stack | None = None
        with working():
            for chunk in chunks(batches, 8 * self.design.width):
                # Groups are numbered as they appear, so the held ones keep their places.
                keys, known = chunk.select(self.keys), len(held.keys) if held else 0
                keys = joined([held.keys, keys]) if held else keys
                groups, member = numbered_groups(keys, self.keys)
                keys, groups, decoded = keys.take(member), groups[known:], decoder(chunk)
                tally = tally_by(decoded, groups, len(keys), self.design)
                for span, packed in moments_by(decoded.block, groups[decoded.usable], len(keys)):
                    if held:
                        packed[:known] = added(held.packed, packed[:known], k)
                        tally[:known] += held.tally
                    held = _Stack(keys[span], packed, tally[span])
                    if len(packed) < len(keys):
                        yield held.batch()
                        held = None
            if held:
                yield held.batch()


@dataclass(frozen=True)
class MergeByKey:
    """Over rows sorted by key. With `settings`, each group is then fitted.

    With `layouts`, column `layout` says which of these designs a row was summed under.
    """

    design: Design
    keys: tuple[str, ...]
    layouts: Sequence[Design] = ()
    settings: Settings | None = None

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        k = self.design.width + 1
        step = stack_size(k)
        # A batch's last group may go on in the next batch, so it is held back.
        last: _Stack | None = None
        with working():
            for part in (b[i : i + step] for b in batches for i in range(0, b.num_rows, step)):
                keys, packed = part.select(self.keys), self._aligned(part)
                tally = as_matrix(part["tally"])
                if last:
                    keys = joined([last.keys, keys])
                    packed, tally = np.vstack([last.packed, packed]), np.vstack([last.tally, tally])
                starts = np.diff(numbered_groups(keys, self.keys)[0], prepend=-1) != 0
                keys, packed = keys.filter(starts), merged_runs(packed, starts, k)
                tally = np.add.reduceat(tally, np.flatnonzero(starts))
                last = _Stack(keys[-1:], packed[-1:], tally[-1:])
                if len(packed) > 1:
                    yield self._finished(keys[:-1], packed[:-1], tally[:-1])
            if last:
                yield self._finished(*last)

    def _aligned(self, batch: pa.RecordBatch) -> Floats:
        if len(self.layouts) < 2:
            return as_matrix(batch["moments"])
        numbers, parts = batch["layout"].to_numpy(), []
        for number in np.unique(numbers):
            layout, packed = self.layouts[number], batch["moments"].filter(numbers == number)
            moments = Moments.unpacked(as_matrix(packed), layout.width + 1)
            parts.append(moments.taking(self.design.slots_in(layout)).packed())
        return np.vstack(parts)[np.argsort(numbers, kind="stable").argsort()]

    def _finished(self, keys: pa.RecordBatch, packed: Floats, tally: Floats) -> pa.RecordBatch:
        if self.settings is None:
            return _Stack(keys, packed, tally).batch()
        moments = Moments.unpacked(packed, self.design.width + 1)
        return fit_rows(keys, fit_stack(moments, self.design, self.settings), tally)
