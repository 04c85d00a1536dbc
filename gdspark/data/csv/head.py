"""The first lines of an input, fetched through Spark so that any URI and compression will do."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal, Self

from pyspark.sql import functions as F

from gdspark.core import sql
from gdspark.data.listing import LINE, Listing, path_of
from gdspark.data.source import Source
from gdspark.errors import InputError

HEAD_LINES = 1000
LONGEST_LINE = 10_000_000
_BYTES = f"CAST({LINE} AS BINARY)"
_JAVA_CHARSETS = {
    "ascii": "US-ASCII",
    "iso8859-1": "ISO-8859-1",
    "utf-8-sig": "utf-8",
    "utf-16-be": "UTF-16BE",
    "utf-16-le": "UTF-16LE",
}


def charset(source: Source) -> str:
    """The encoding by the name that Spark knows."""
    name = codecs.lookup(source.encoding).name
    return _JAVA_CHARSETS.get(name, name)


def wide_characters(source: Source) -> bool:
    """Whether a line break is several bytes, so that Hadoop cannot split the file at one."""
    return charset(source).lower().startswith(("utf-16", "utf-32"))


@dataclass(frozen=True)
class Head:
    """`start` is how the file at `path` begins. `others` begin more files, where it is short."""

    source: Source
    listing: Listing
    path: str
    start: bytes
    others: tuple[bytes, ...] = ()

    @classmethod
    def of(cls, listing: Listing, source: Source, whole_lines: bool = False) -> Self:
        """One job, which stops after the first lines. It cuts them just past LONGEST_LINE."""
        line = _BYTES if whole_lines else f"substring({_BYTES}, 1, {LONGEST_LINE + 1})"
        columns = ("_metadata.file_path", "_metadata.file_block_start", line)
        rows = listing.text.selectExpr(*columns).limit(HEAD_LINES).collect()
        last_break = b"" if wide_characters(source) else b"\n"
        files = [
            (path_of(uri), b"\n".join(row[2] for row in lines) + last_break)
            for (uri, offset), lines in groupby(rows, lambda row: (row[0], row[1]))
            if offset == 0
        ]
        files = [(path, start) for path, start in files if start.strip()]
        if not files:
            raise InputError(f"{source.input} is empty.")
        return cls(source, listing, *files[0], tuple(start for _, start in files[1:]))

    @property
    def partition_values(self) -> dict[str, list[str]]:
        return {f.name: self.listing.folder_values(f.name) for f in self.listing.partitions}

    @cached_property
    def replacements(self) -> Literal["written", "undecodable", "unknown"]:
        """Why a value may hold U+FFFD, which Spark also puts for bytes that it cannot decode.

        It is "unknown" where the first lines have none. Where they have one, this costs a scan.
        """
        starts = (self.start, *self.others)
        decoder = codecs.getincrementaldecoder(self.source.encoding)
        try:
            # The head may end inside a character, which an incremental decoder lets pass.
            written = ["\ufffd" in decoder().decode(start) for start in starts]
        except UnicodeError:
            return "undecodable"
        if not any(written):
            return "unknown"
        # Bytes that are not UTF-8 are changed by the trip through a regular expression.
        changed = self.listing.text.where(f"regexp_replace({LINE}, '^', '') != {LINE}")
        sound = charset(self.source) != "utf-8" or changed.isEmpty()
        return "written" if sound else "undecodable"

    def lines(self, start: bytes) -> list[str]:
        text = start.decode(self.source.encoding, "replace").removeprefix("\ufeff")
        return re.split(r"\r\n|\r|\n", text)

    def starts(self, count: int) -> list[tuple[str, bytes]]:
        """Each different way in which the files begin, with a file that does. One scan."""
        numbered = self.listing.text.where("_metadata.file_block_start = 0").selectExpr(
            "_metadata.file_path AS path",
            f"{_BYTES} AS line",
            "monotonically_increasing_id() AS id",
        )
        first = numbered.selectExpr(
            "*", "row_number() OVER (PARTITION BY path ORDER BY id) AS place"
        ).where(f"place <= {count}")
        files = first.selectExpr("path", "struct(place, line) AS line").groupBy("path")
        starts = files.agg({"line": "collect_list"}).toDF("path", "lines")
        kinds = starts.selectExpr("path", "array_sort(lines).line AS lines").groupBy("lines")
        examples = kinds.agg({"path": "min"}).collect()
        return [(path_of(uri), b"\n".join(lines)) for lines, uri in examples]

    def recurrence(self, texts: Iterable[str], top: int) -> tuple[str, int] | None:
        """A file that has one of these lines below its `top` ones, and its number. One scan."""
        # Wide characters are split at one byte of the line break, which leaves the others behind.
        line, debris = LINE, (b"\0", b"\r") if wide_characters(self.source) else ()
        mark = len("".encode(self.source.encoding))
        wanted = [text.encode(self.source.encoding, "replace")[mark:] for text in texts]
        for byte in debris:
            line = f"replace({line}, {sql.text(byte.decode())}, '')"
            wanted = [text.replace(byte, b"") for text in wanted]
        literals = ", ".join(f"X'{text.hex()}'" for text in wanted)
        lines = self.listing.text.selectExpr(
            "_metadata.file_path AS uri",
            "_metadata.file_block_start AS start",
            "monotonically_increasing_id() AS id",
            f"CAST({line} AS BINARY) IN ({literals}) AS found",
        )
        places = f"slice(array_sort(collect_list(IF(found, id, NULL))), 1, {top + 1})"
        totals = map(F.expr, ("count(1)", "min(id)", places))
        above: Counter[str] = Counter()
        for uri, _, count, first, ids in sorted(
            lines.groupBy("uri", "start").agg(*totals).collect()
        ):
            for number in (above[uri] + id - first + 1 for id in ids):
                if number > top:
                    return path_of(uri), number
            above[uri] += count
        return None
