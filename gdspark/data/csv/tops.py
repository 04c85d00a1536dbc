"""The records above the data. Each file has the same kind, and has them at its top only."""

from collections.abc import Sequence

from gdspark.data.csv.dialect import Record
from gdspark.data.csv.head import Head
from gdspark.data.csv.layout import Layout, is_figure, tidy
from gdspark.errors import InputError

TWO_TABLES = ". The file seems to hold a second table: save each table as a file of its own."


def above_the_data(head: Head, layout: Layout) -> list[Record]:
    """The titles, headers and subheaders of all the files. One scan, or two for several files."""
    if not (above := layout.top):
        return []
    height = above[-1].line + above[-1].text.count("\n") + 1
    if not head.listing.single:
        above += _of_every_file(head, layout, height)
    # These are left out by their content, which would also hide a second table's header, or a
    # row of data that is the same as a title.
    unique = {
        r.text for r in above if len(r.cells) == layout.width and any(map(is_figure, r.cells))
    }
    unique |= {layout.header.text} if layout.header else set()
    if unique and (found := head.recurrence(sorted(unique), height)):
        path, line = found
        raise InputError(f"Line {line} of {path} repeats a line from above the data{TWO_TABLES}")
    return above


def _of_every_file(head: Head, layout: Layout, height: int) -> list[Record]:
    found = []
    for path, start in head.starts(height):
        records = [r for r in layout.dialect.records(head.lines(start)) if not r.blank]
        if records and (pair := _difference(layout, records)):
            ours, theirs = pair
            raise InputError(
                f"The files' headers differ: line {ours.line + 1} is {ours.text[:200]!r} in "
                f"{head.path}, but {theirs.text[:200]!r} in {path}. Make them the same, or "
                "choose files with a glob."
            )
        found += records
    return found


def _difference(layout: Layout, records: Sequence[Record]) -> tuple[Record, Record] | None:
    """A record of the layout's, and the one of another file's top that fails to stand for it."""
    if not layout.header:
        agree = [len(r.cells) for r in records] == [len(r.cells) for r in layout.preamble]
        return None if agree else (layout.preamble[-1], records[-1])
    count = 1 + len(layout.subheaders)
    header, *subheaders = records[-count:]
    if [*map(tidy, header.cells)] != [*map(tidy, layout.header.cells)]:
        return layout.header, header
    for ours, theirs in zip(layout.subheaders, subheaders, strict=False):
        # The words may differ, as a ticker does, but a row of data must not pass for them.
        if [*map(is_figure, ours.cells)] != [*map(is_figure, theirs.cells)]:
            return ours, theirs
    return None
