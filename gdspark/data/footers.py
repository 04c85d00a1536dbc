"""What Parquet files say of their own columns, for the cases that Spark does not report."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from gdspark.core.sessions import has_jvm
from gdspark.data.listing import Listing, path_of

# A file ends with its footer, the footer's length in four bytes, and PAR1.
_TRAILER = 8
_THREADS = 8


@dataclass(frozen=True)
class Footer:
    """Files with equal footers have the same columns. Each field holds the columns' paths."""

    types: tuple[tuple[str, str, str], ...]
    nanoseconds_utc: frozenset[str]
    nanoseconds_local: frozenset[str]
    untyped: frozenset[str]


def footers(listing: Listing) -> dict[str, Footer | None]:
    """The footer of each file; None where it cannot be read.

    Spark Connect cannot fetch the end of a file alone, so there this costs a scan.
    """
    ends = dict(_ends_by_seeking(listing) if has_jvm(listing.spark) else _ends_by_scanning(listing))
    return {path: _parsed(ends.get(path, b"")) for path in listing.paths}


def _parsed(end: bytes) -> Footer | None:
    try:
        schema = pq.read_metadata(pa.BufferReader(end)).schema
    except (pa.ArrowException, OSError):
        return None
    columns = [schema.column(i) for i in range(len(schema))]
    meanings = {column.path: json.loads(column.logical_type.to_json()) for column in columns}
    nanoseconds = {
        path: meaning["isAdjustedToUTC"]
        for path, meaning in meanings.items()
        if meaning["Type"] == "Timestamp" and meaning["timeUnit"] == "nanoseconds"
    }
    return Footer(
        types=tuple((c.path, c.physical_type, str(c.logical_type)) for c in columns),
        nanoseconds_utc=frozenset(path for path, utc in nanoseconds.items() if utc),
        nanoseconds_local=frozenset(path for path, utc in nanoseconds.items() if not utc),
        untyped=frozenset(path for path, meaning in meanings.items() if meaning["Type"] == "Null"),
    )


def _ends_by_seeking(listing: Listing) -> Iterator[tuple[str, bytes]]:
    configuration = listing.spark._jsparkSession.sessionState().newHadoopConf()
    hadoop_path = getattr(listing.spark._jvm, "org.apache.hadoop.fs.Path")
    system = hadoop_path(listing.paths[0]).getFileSystem(configuration)

    def end(path: str) -> tuple[str, bytes]:
        file = hadoop_path(path)
        size = system.getFileStatus(file).getLen()
        with closing(system.open(file)) as stream:

            def last(count: int) -> bytes:
                stream.seek(size - count)
                return bytes(stream.readNBytes(count))

            trailer = last(min(_TRAILER, size))
            length = int.from_bytes(trailer[:4], "little") + _TRAILER
            return path, last(length) if trailer.endswith(b"PAR1") and length <= size else b""

    with ThreadPoolExecutor(_THREADS) as pool:
        yield from pool.map(end, listing.paths)


def _ends_by_scanning(listing: Listing) -> Iterator[tuple[str, bytes]]:
    digits = ", ".join(f"substring(content, {i - _TRAILER}, 1)" for i in (3, 2, 1, 0))
    length = f"CAST(conv(hex(concat({digits})), 16, 10) AS BIGINT) + {_TRAILER}"
    end = f"substring(content, -CAST(least({length}, length) AS INT))"
    files = listing.contents().where("substring(content, -4) = CAST('PAR1' AS BINARY)")
    for path, content in files.selectExpr("_metadata.file_path", end).collect():
        yield path_of(path), bytes(content)
