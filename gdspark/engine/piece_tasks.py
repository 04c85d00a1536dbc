"""The tasks of `group_tasks` for a design of many levels, a group at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdspark.core.blocks import Indices
from gdspark.core.design import Design, Floats
from gdspark.core.pieces import FEW_LEVELS, Piece, fit_pieces, pooled
from gdspark.core.settings import Settings
from gdspark.core.stacks import blocks_by, stack_size
from gdspark.engine import keyed_rows
from gdspark.engine.decoding import Decoder
from gdspark.engine.group_tasks import MOMENTS_COLUMNS
from gdspark.engine.keyed_rows import as_lists, joined, keyed, numbered_groups
from gdspark.engine.tasks import working

PIECE_COLUMNS = f"{MOMENTS_COLUMNS}, slots array<bigint>"
# What pooling takes for a row, however narrow: a few vectors as wide as all the levels.
_ROW_BYTES = 2**15


class _Group(NamedTuple):
    """`key` has one row."""

    key: pa.RecordBatch
    piece: Piece
    tally: Floats


@dataclass(frozen=True)
class SumPieces:
    """One row a key for each chunk of rows."""

    design: Design
    keys: tuple[str, ...]

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with working():
            for stack in _stacks(self._groups(batches)):
                keys, pieces, tally = _together(stack)
                moments = _uneven_lists([piece.moments.packed() for piece in pieces])
                slots = _uneven_lists([piece.slots for piece in pieces])
                yield keyed(keys, moments=moments, tally=as_lists(tally), slots=slots)

    def _groups(self, batches: Iterable[pa.RecordBatch]) -> Iterator[_Group]:
        decoder = Decoder(self.design)
        written_out = sum(f.width for f in self.design.features if f.levels is None)
        for chunk in keyed_rows.chunks(batches, 8 * written_out):
            groups, member = numbered_groups(chunk, self.keys)
            keys, decoded = chunk.select(self.keys).take(member), decoder(chunk)
            tally = keyed_rows.tally_by(decoded, groups, len(keys), self.design)
            for i, rows in enumerate(blocks_by(decoded.block, groups[decoded.usable], len(keys))):
                yield _Group(keys[i : i + 1], Piece.of_rows(rows), tally[i])


@dataclass(frozen=True)
class MergePieces:
    """As `MergeByKey`. It takes rows of pieces, and rows of whole moments too."""

    design: Design
    keys: tuple[str, ...]
    layouts: Sequence[Design] = ()
    settings: Settings | None = None

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        every_slot = np.arange(self.design.width + 1)
        with working():
            groups = _merged(self._rows(batches))
            if self.settings is None:
                for stack in _stacks(groups, least_width=len(every_slot)):
                    keys, pieces, tally = _together(stack)
                    packed = np.stack([piece.over(every_slot).packed() for piece in pieces])
                    yield keyed(keys, moments=as_lists(packed), tally=as_lists(tally))
            else:
                for keys, pieces, tally in map(_together, _stacks(groups)):
                    fits = fit_pieces(pieces, self.design, self.settings)
                    yield keyed_rows.fit_rows(keys, fits, tally)

    def _rows(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[bool, _Group]]:
        """Each row, and whether it is the first of its key."""

        @cache
        def slots_of(layout: int) -> Indices:
            return self.layouts[layout].slots_in(self.design)

        last: list[pa.RecordBatch] = []
        for batch in filter(len, batches):
            keys, tally = batch.select(self.keys), keyed_rows.as_matrix(batch["tally"])
            numbers = numbered_groups(joined([*last, keys]), self.keys)[0]
            starts = (np.diff(numbers, prepend=-1) != 0)[len(last) :]
            for i, packed in enumerate(batch["moments"]):
                if "slots" in batch.schema.names:
                    slots = batch["slots"][i].values.to_numpy()
                elif len(self.layouts) > 1:
                    slots = slots_of(batch["layout"][i].as_py())
                else:
                    slots = np.arange(self.design.width + 1)
                piece = Piece.unpacked(slots, packed.values.to_numpy())
                yield starts[i], _Group(keys[i : i + 1], piece, tally[i])
            last = [keys[-1:]]


def _merged(rows: Iterable[tuple[bool, _Group]]) -> Iterator[_Group]:
    """One for each run of rows. A long run is pooled on the way, which bounds the memory."""
    run: list[_Group] = []
    size = 0
    for starts, row in rows:
        if run and starts:
            yield _pooled(run)
            run, size = [], 0
        elif size > keyed_rows.CHUNK_BYTES:
            run, size = [_pooled(run)], 0
        run.append(row)
        size += row.piece.moments.scatter.nbytes + _ROW_BYTES
    if run:
        yield _pooled(run)


def _pooled(run: list[_Group]) -> _Group:
    tally = np.sum([row.tally for row in run], 0)
    return _Group(run[0].key, pooled([row.piece for row in run]), tally)


def _stacks(groups: Iterable[_Group], least_width: int = FEW_LEVELS) -> Iterator[list[_Group]]:
    """As many at a time as a stack holds, were each as wide as the widest."""
    stack: list[_Group] = []
    width = least_width
    for group in groups:
        if len(stack) >= stack_size(max(width, len(group.piece.slots))):
            yield stack
            stack, width = [], least_width
        stack.append(group)
        width = max(width, len(group.piece.slots))
    if stack:
        yield stack


def _together(stack: list[_Group]) -> tuple[pa.RecordBatch, tuple[Piece, ...], Floats]:
    keys, pieces, tallies = zip(*stack, strict=True)
    return joined(list(keys)), pieces, np.stack(tallies)


def _uneven_lists(arrays: Sequence[Floats | Indices]) -> pa.Array:
    offsets = np.cumsum([0, *map(len, arrays)], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, np.concatenate(arrays))
