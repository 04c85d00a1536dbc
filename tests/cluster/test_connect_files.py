"""Accounting for an input's files where there is no JVM to ask."""

import pandas as pd
import pytest

from gdspark.errors import InputError
from tests.cluster.test_connect import remote, shared, url  # noqa: F401
from tests.data.inputs import collected, frame_of, rows, write

# ruff: noqa: F811


def test_footers_are_read_through_the_server(remote, shared):
    times = pd.to_datetime(["2024-03-01 10:00"]).as_unit("ns")
    files = {"k=007/a.parquet": {"x": [1], "at": times}, "k=7/a.parquet": {"x": [2.5]}}
    write(shared / "a[1]", files)
    frame = frame_of(remote, "viewfs://shared/data/a[1]").selectExpr("k", "x", "string(at)")
    assert collected(frame) == [("007", 1, "2024-03-01 10:00:00"), ("7", 2.5, None)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"_delta_log/0.json": "{}", "a.parquet": {"x": [1]}}, "Delta table"),
        ({"a.parquet": {"x": [1]}, "b.parquet": b""}, r"b\.parquet is empty"),
        ({"a.csv": "x\n1", "old/b.csv": "x\n2"}, r"b\.csv is in a subfolder"),
        ({"a.csv": "Sales\nx,y\n1,2\n3,4\nx,y\n5,6"}, "Line 5 of"),
    ],
)
def test_what_spark_would_pass_over_is_refused(remote, tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        rows(remote, write(tmp_path, files))
