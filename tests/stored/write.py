"""Store one of each format: `python -m tests.stored.write FOLDER`, with a release installed."""

import sys
import tempfile
from datetime import date
from pathlib import Path

from pyspark.ml import Pipeline
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession

import gdspark
from gdspark.app.cli import main
from gdspark.daily import store_days
from gdspark.ml import LinearRegression
from tests.stored.rows import FIT, FLAGS, rows

FIRST, LAST, END = (date(2024, 3, day) for day in (1, 2, 3))


def from_python(spark, folder):
    df = spark.createDataFrame(rows(1, 3))
    gdspark.fit(df, **FIT).save(folder / "model", LAST)
    gdspark.moments(df, **FIT).save(folder / "moments", LAST)
    gdspark.fit_groups(df, **FIT, by="store").save(folder / "groups", LAST)
    for name, by in {"days": (), "days-by": "store"}.items():
        store_days(df, **FIT, day="day", start=FIRST, end=END, uri=folder / name, by=by)
    assembler = VectorAssembler(inputCols=["price", "size"], outputCol="features")
    pipeline = Pipeline(stages=[assembler, LinearRegression(labelCol="units")])
    pipeline.save(str(folder / "pipeline"))
    pipeline.fit(df).save(str(folder / "pipeline-model"))


def from_commands(folder, scratch):
    def run(*words):
        assert main(list(map(str, words))) == 0

    rows(1, 3).to_csv(scratch / "in.csv", index=False)
    window = ("--input", scratch / "in.csv", "--date-column", "day", "--start", FIRST, "--end", END)
    train = ("train", *window, *FLAGS, "--no-report")
    run(*train, "--output", folder / "csv-model")
    derived = ("--derive", "ln(price) AS lp", "--features", "lp", "day")
    run(*train, *derived, "--output", folder / "derived-model")
    for name, flags in {
        "days-filtered": ("--filter", "price > 2"),
        "days-held": ("--holdout", 0.25),
        "days-held-by-key": ("--holdout", 0.25, "--holdout-key", "id"),
    }.items():
        run(*train, *flags, "--moments", folder / name, "--output", scratch / name)
    run("predict", *window, "--model", folder / "csv-model", "--output", folder / "predictions")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    builder = SparkSession.builder.master("local[2]").config("spark.sql.shuffle.partitions", 2)
    from_python(builder.getOrCreate(), target)
    with tempfile.TemporaryDirectory() as temporary:
        from_commands(target, Path(temporary))
    # Diagnostics are no stored format, and a run's record names the folders of its machine.
    for pattern in ("*run.json", "*.png", "history.csv", "coefficients.csv", ".*.crc"):
        for file in list(target.rglob(pattern)):
            file.unlink()
