"""Groups and days that each have a few of a category's many levels."""

import numpy as np
import pyarrow as pa
import pytest

import gdspark
from gdspark.core.design import Design, Feature
from gdspark.core.moments import Moments
from gdspark.core.settings import Settings
from gdspark.engine import grouping, keyed_rows, parcels
from gdspark.engine.decoding import Decoder
from gdspark.engine.group_tasks import MergeByKey, SumByKey
from gdspark.engine.piece_tasks import MergePieces, SumPieces

KEYS = ("k0",)


def design_of(levels):
    names = tuple(f"{level:04}" for level in sorted(set(levels)))
    return Design("y", (Feature("c", "string", levels=names), Feature("x"), Feature("zero")), "w")


def table_of(keys, levels, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=len(keys)) + 1e6
    y = 2 * x + levels + random.normal(size=len(keys))
    x[::17] = np.nan
    return pa.table(
        {
            "k0": keys,
            "scalars": np.column_stack([x, 0 * y, y]).tolist(),
            "weight": random.uniform(0.5, 2, len(keys)),
            "c0": [f"{level:04}" for level in levels],
        }
    )


def through(summing, merging, table, design, settings=None):
    partial = pa.Table.from_batches(summing(design, KEYS)(table.to_batches(100))).sort_by("k0")
    merged = merging(design, KEYS, (), settings)(partial.to_batches(3))
    return pa.Table.from_batches(merged).to_pydict()


def assert_same_moments(packed, expected, k):
    found = Moments.unpacked(np.array(packed), k)
    np.testing.assert_allclose(found.arrays[:3], expected.arrays[:3])
    np.testing.assert_allclose(found.mean, expected.mean, rtol=1e-12)
    np.testing.assert_allclose(found.scatter, expected.scatter, atol=1e-6)


@pytest.mark.parametrize("settings", [None, {}, {"intercept": False}, {"l2": 0.1}])
def test_pieces_give_what_whole_moments_give(monkeypatch, settings):
    monkeypatch.setattr(keyed_rows, "CHUNK_BYTES", 1)
    random = np.random.default_rng(1)
    keys = np.append([-2, -1], random.integers(0, 8, 600))
    levels = 3 * (keys + 2) + random.integers(0, 2 + keys % 5)
    design, settings = design_of(levels), None if settings is None else Settings(**settings)
    found = through(SumPieces, MergePieces, table_of(keys, levels), design, settings)
    expected = through(SumByKey, MergeByKey, table_of(keys, levels), design, settings)
    assert list(found) == list(expected)
    if settings is None:
        k = design.width + 1
        assert_same_moments(
            found.pop("moments"), Moments.unpacked(np.array(expected["moments"]), k), k
        )
    else:
        assert found.pop("status") == ["no_rows", expected["status"][1], *expected["status"][2:]]
    for name, values in found.items():
        np.testing.assert_allclose(np.array(values, float), np.array(expected[name], float), 1e-5)


def test_a_group_costs_what_its_own_levels_do():
    keys = np.arange(10_000) // 20
    levels = (2 * keys + np.arange(10_000) % 4) % 1000
    partial = SumPieces(design_of(levels), KEYS)(table_of(keys, levels).to_batches())
    assert sum(batch.nbytes for batch in partial) < 500 * 1000


@pytest.mark.parametrize("settings", [None, Settings()])
def test_a_thousand_days_whose_levels_differ(settings):
    days = np.arange(12_000) // 12
    levels = (days + np.arange(12_000) % 4) % 1000
    table, design = table_of(0 * days, levels), design_of(levels)
    layouts = [design_of(levels[12 * day : 12 * day + 12]) for day in range(1000)]
    stored = [
        Decoder(layout)(table.slice(12 * day, 12).to_batches()[0]).block.moments().packed()
        for day, layout in enumerate(layouts)
    ]
    rows = {"k0": [0] * 1000, "moments": stored, "tally": [[0.0]] * 1000, "layout": range(1000)}
    merged = MergePieces(design, KEYS, layouts, settings)(pa.table(rows).to_batches(300))
    (row,) = pa.Table.from_batches(merged).to_pylist()
    if settings:
        assert row["status"] == "ok"
        np.testing.assert_allclose(row["theta"][1000:], [999, 2, 0], rtol=0.02)
    else:
        whole = Decoder(design)(table.to_batches()[0]).block.moments()
        assert_same_moments(row["moments"], whole, design.width + 1)


@pytest.mark.slow
def test_five_hundred_groups_with_a_thousand_levels(spark):
    df = spark.range(0, 100_000, 1, 4).selectExpr(
        "id % 500 AS g", "pmod(hash(id % 500, id div 2000), 1000) AS c", "sin(id) AS x"
    )
    df = df.selectExpr("*", "g * x + c AS y")
    model = gdspark.fit_groups(df, "y", ["x", "c"], by="g", categorical="c")
    scores = model.evaluate(df)
    assert model.overview.statuses == {"ok": 500} and model.design.width == 1001
    assert scores["rmse"] < 1e-8 and scores["rows_unseen"] == 0
    model.unpersist()
    assert gdspark.cross_validate(df, "c", "g", categorical="g").model.rows_used == 100_000


def test_many_levels_take_that_path_on_spark(spark):
    df = spark.range(0, 600, 1, 2).selectExpr("id % 3 AS g", "id % 150 AS c", "id % 150 * 2 AS y")
    model = gdspark.fit_groups(df, "y", "c", by="g", categorical="c", cache=False)
    assert grouping.has_many_levels(model.design)
    theta = model.fits.where("k0 = 1").first().theta
    assert theta[:7] == pytest.approx([2, None, 0, None, None, 6, None])


def test_sums_travel_in_small_parcels_and_half_a_matrix():
    half = np.random.default_rng(0).normal(size=(600, 600))
    sums = [{"second": half + half.T, "count": n} for n in range(2)]
    one, other = (list(parcels.packed(each, sender)) for sender, each in enumerate(sums))
    assert max(len(parcel.data) for parcel in one) <= parcels.PARCEL_BYTES
    assert sum(len(parcel.data) for parcel in one) < 0.51 * half.nbytes
    mixed = [parcel for pair in zip(one, other, strict=True) for parcel in pair]
    np.testing.assert_equal(list(parcels.unpacked(mixed)), sums)
