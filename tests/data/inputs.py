"""Writing an input's files, and reading its rows back."""

import pandas as pd

from gdspark.data.failures import translated
from gdspark.data.reading import read
from gdspark.data.source import Source


def write(folder, files):
    """Each file's content is text, bytes, or the columns of a Parquet or ORC file."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, dict):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif path.suffix == ".orc":
            pd.DataFrame(content).to_orc(path)
        else:
            pd.DataFrame(content).to_parquet(path)
    return folder


def frame_of(spark, path, wanted=(), **flags):
    return read(spark, Source(str(path), **flags), wanted).frame


def collected(frame):
    with translated():
        return sorted(map(tuple, frame.collect()), key=str)


def rows(spark, path, wanted=(), **flags):
    return collected(frame_of(spark, path, wanted, **flags))


def typed_sql(table, numeric, text=(), either=()):
    """The SQL that reads each of these columns, with no model to go by."""
    return {name: column.sql for name, column in table.read(numeric, text, either, {}).items()}
