"""What a worker does with batches of keyed rows."""

import numpy as np
import pyarrow as pa
import pytest

from gdspark.core import stacks
from gdspark.core.design import Design, Feature
from gdspark.core.moments import Moments
from gdspark.engine import group_tasks, keyed_rows

DESIGN = Design("y", (Feature("x"),))


@pytest.mark.parametrize(("stack", "one_row_a_key"), [(100, True), (5, False)])
def test_moments_carry_over_from_chunk_to_chunk(monkeypatch, stack, one_row_a_key):
    monkeypatch.setattr(keyed_rows, "CHUNK_BYTES", 1)
    monkeypatch.setattr(stacks, "STACK_ENTRIES", 4 * stack)
    random = np.random.default_rng(0)
    keys, values = random.integers(0, 12, 300), random.normal(size=(300, 2)) + 1e6
    values[::7, 0] = np.nan
    table = pa.table({"k0": keys, "scalars": values.tolist()})
    summed = group_tasks.SumByKey(DESIGN, ("k0",))(table.to_batches(6))
    partial = pa.Table.from_batches(summed).sort_by("k0")
    assert (len(partial) == 12) == one_row_a_key
    merged = group_tasks.MergeByKey(DESIGN, ("k0",))(partial.to_batches())
    rows = pa.Table.from_batches(merged).to_pylist()
    assert [row["k0"] for row in rows] == list(range(12))
    for row in rows:
        own = values[keys == row["k0"]]
        usable, moments = own[~np.isnan(own[:, 0])], Moments.unpacked(np.array(row["moments"]), 2)
        assert (moments.count, row["tally"][0]) == (len(usable), len(own) - len(usable))
        np.testing.assert_allclose(moments.covariance(True), np.cov(usable.T, ddof=0), atol=1e-9)
