"""An opened input, and the SQL that gives its columns their types."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame

from gdspark.core import sql
from gdspark.core.names import resolve
from gdspark.core.notation import Notation
from gdspark.data.csv.columns import Columns, Typed


@dataclass(frozen=True)
class Table:
    """`format` is "table" for a catalog table. The columns of a CSV `frame` are strings."""

    frame: DataFrame
    format: str
    headerless: bool = False
    _strings: Columns | None = None
    _resolve: Callable[[Sequence[str]], list[str]] | None = None

    def read(
        self,
        numeric: Sequence[str],
        text: Sequence[str],
        either: Sequence[str],
        known: Mapping[str, Notation],
    ) -> dict[str, Typed]:
        """SQL over `frame` for each of these columns, keyed by the table's spelling.

        `numeric` ones become double, boolean, date or timestamp, and a value that is none of
        these fails the job. A name given twice is `text` before `numeric` before `either`.
        `known` is how a model read them.
        """
        if self._strings is None:
            return {n: Typed(sql.name(n)) for n in self.resolve([*either, *numeric, *text])}
        strings = self._strings.knowing(known)
        kinds = ((either, strings.either), (numeric, strings.numeric), (text, strings.text))
        readers = {name: reader for names, reader in kinds for name in self.resolve(names)}
        return {name: reader(name) for name, reader in readers.items()}

    def resolve(self, names: Sequence[str]) -> list[str]:
        """Each name as the table spells it."""
        return self._resolve(names) if self._resolve else resolve(names, self.frame.columns)
