"""How the columns of a DataFrame were read, carried with it from the reader to a fit or a score.

The descriptions are the metadata of one constant column, which outlives filters and caches.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gdspark.core.design import Feature
from gdspark.core.notation import KINDS, kind_of

DESCRIPTIONS = "gdspark_columns"


def attached(df: DataFrame, columns: Iterable[Feature]) -> DataFrame:
    """Of each column, the name, the notation and the fingerprint are kept."""
    rows = [
        (c.name, c.fingerprint, c.notation and (kind_of(c.notation), asdict(c.notation)))
        for c in columns
    ]
    return df.select("*", F.lit(True).alias(DESCRIPTIONS, metadata={"columns": json.dumps(rows)}))


def descriptions(df: DataFrame) -> dict[str, Feature] | None:
    """By name. None for a DataFrame that gdspark did not read."""
    carriers = [field for field in df.schema.fields if field.name == DESCRIPTIONS]
    if not carriers or "columns" not in (carriers[0].metadata or {}):
        return None
    columns = {}
    for name, fingerprint, written in json.loads(carriers[0].metadata["columns"]):
        notation = None
        if written:
            kind, fields = written
            notation = KINDS[kind](**fields | {"missing": tuple(fields["missing"])})
        columns[name] = Feature(name, notation=notation, fingerprint=fingerprint)
    return columns
