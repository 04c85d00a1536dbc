"""Arrow batches of rows by key, as the tasks for groups read and write them.

A row of moments has the keys k0, k1, …, then `moments` (packed) and `tally`. A row of a
*piece* also has `slots`, the only ones that its moments cover.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdspark.core.blocks import Indices
from gdspark.core.design import Design, Floats
from gdspark.core.stacks import GroupFits
from gdspark.engine.decoding import Decoded

# Rows are gathered up to this size before grouping, which spreads the cost per group.
CHUNK_BYTES = 2**25


def fit_rows(keys: pa.RecordBatch, fits: GroupFits, tally: Floats) -> pa.RecordBatch:
    return keyed(
        keys,
        status=pa.array(fits.status, pa.string()),
        rows=pa.array(fits.count.astype(np.int64)),
        tally=as_lists(tally),
        theta=as_lists(fits.theta, nulls=True),
        estimates=as_lists(fits.estimates, nulls=True),
        errors=as_lists(fits.errors, nulls=True),
        r2=_nullable(fits.r2),
        rmse=_nullable(np.sqrt(fits.mean_square)),
        weight=pa.array(fits.weight),
    )


def tally_by(decoded: Decoded, groups: Indices, size: int, design: Design) -> Floats:
    tally = np.zeros((size, 2 + len(design.columns)))
    if decoded.flags is not None:
        rows, columns = decoded.flags.nonzero()
        np.add.at(tally, (groups[rows], columns), 1)
    return tally


def chunks(batches: Iterable[pa.RecordBatch], row_bytes: int) -> Iterator[pa.RecordBatch]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += max(batch.nbytes, batch.num_rows * row_bytes)
        if size >= CHUNK_BYTES:
            yield joined(held)
            held, size = [], 0
    if size:
        yield joined(held)


def joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.Table.from_batches(batches).combine_chunks().to_batches()[0]


def numbered_groups(batch: pa.RecordBatch, keys: Sequence[str]) -> tuple[Indices, Indices]:
    """Each row's group number, and one row of each group. Null is a key like any other."""

    def numbered(values: pa.Array) -> Any:
        return pc.dictionary_encode(values, null_encoding="encode").indices.to_numpy().astype(int)

    groups = numbered(batch[keys[0]])
    for key in keys[1:]:
        groups = numbered(pa.array(groups * batch.num_rows + numbered(batch[key])))
    member = np.empty(groups.max() + 1, int)
    member[groups] = np.arange(len(groups))
    return groups, member


def keyed(keys: pa.RecordBatch, **columns: pa.Array) -> pa.RecordBatch:
    return pa.record_batch([*keys.columns, *columns.values()], [*keys.schema.names, *columns])


def _nullable(values: Floats) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))


def as_lists(matrix: Floats, nulls: bool = False) -> pa.Array:
    offsets = np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1]
    values = matrix.ravel()
    return pa.ListArray.from_arrays(offsets, _nullable(values) if nulls else pa.array(values))


def as_matrix(lists: pa.Array) -> Floats:
    return np.asarray(lists.flatten().to_numpy(zero_copy_only=False)).reshape(len(lists), -1)
