"""A model per group, held as a DataFrame."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from gdspark import keys
from gdspark.core import sql
from gdspark.core.design import Design
from gdspark.core.result import GroupOverview, RowCounts
from gdspark.core.settings import Settings
from gdspark.core.summary import check_rows, row_counts
from gdspark.data.failures import opening, translated
from gdspark.engine import grouping, plans
from gdspark.engine.prediction import Coefficients
from gdspark.engine.scanner import needing_workers
from gdspark.errors import InputError, SettingsError, StorageError
from gdspark.report import table
from gdspark.saving import Saving
from gdspark.scoring import Scoring
from gdspark.storage import designs, documents, results
from gdspark.storage.locations import Location
from gdspark.storage.versions import GROUPS


@dataclass(frozen=True, eq=False, repr=False)
class GroupModel(Scoring, Saving):
    """`fits` is the output of `engine.grouping.merged`; `table` is its readable form."""

    design: Design
    settings: Settings
    by: tuple[str, ...]
    fits: DataFrame
    _cleanup: ExitStack = field(default_factory=ExitStack)

    @classmethod
    def fitted(
        cls,
        partial: DataFrame,
        design: Design,
        settings: Settings,
        by: tuple[str, ...],
        layouts: Sequence[Design] = (),
    ) -> Self:
        """Runs the one pass that `partial` stands for, and caches the fits."""
        if settings.initial is not None:
            raise SettingsError("Groups share no starting θ. Leave out initial.")
        with translated(), needing_workers(), ExitStack() as cleanup:
            fits = grouping.merged(keys.settled(partial, design, by), design, layouts, settings)
            if settings.cache is not False:
                fits = plans.cached(fits, cleanup)
            model = cls(design, settings, by, fits)
            check_rows(model.rows, settings.missing)
            keys.check_distinct(fits, design, by)
            model._cleanup.push(cleanup.pop_all())
        return model

    def unpersist(self) -> None:
        """Release the cached fits. Using the model afterwards scans the input again."""
        self._cleanup.close()

    @cached_property
    def table(self) -> DataFrame:
        """A row a group. The coefficients and standard errors are maps by term name."""
        terms = self.design.terms(self.settings.intercept)

        def by_term(array: str, first: int) -> str:
            pairs = (f"{sql.text(name)}, {array}[{i}]" for name, i in terms.items() if i >= first)
            return f"map({', '.join(pairs)})"

        values = ["status", "rows", "CAST(tally[0] AS BIGINT)", "estimates[0]"]
        values += [by_term("estimates", 1), by_term("errors", 0), "r2", "rmse"]
        named = zip(values, keys.TABLE_COLUMNS, strict=True)
        return self.fits.selectExpr(
            *(f"k{i} AS {sql.name(name)}" for i, name in enumerate(self.by)),
            *(f"{value} AS {name}" for value, name in named),
        )

    @cached_property
    def _by_status(self) -> list[Row]:
        sums = ["count(1) AS groups", "sum(rows) AS rows", "count(rmse) AS measured"]
        sums += ["sum(IF(rmse IS NULL, 0D, weight)) AS weight"]
        sums += ["sum(weight * rmse * rmse) AS squares", grouping.tally_sums(self.design)]
        return self.fits.groupBy("status").agg(*map(F.expr, sums)).collect()

    @property
    def rows(self) -> RowCounts:
        tally = [
            sum(row.tally[i] for row in self._by_status)
            for i in range(2 + len(self.design.columns))
        ]
        return row_counts(self.design, sum(row.rows for row in self._by_status), tally)

    @cached_property
    def overview(self) -> GroupOverview:
        """Its rmse is over all rows of the fitted groups, and its r2 is the median group's."""
        terms = list(self.design.terms(self.settings.intercept).items())[:100]
        values = {name: f"estimates[{i}]" for name, i in terms} | {"r2": "r2"}
        spreads = [f"percentile_approx({v}, array(0, .25, .5, .75, 1))" for v in values.values()]
        found = self.fits.selectExpr(*spreads).collect()[0]
        quantiles = {name: tuple(q) for name, q in zip(values, found, strict=True) if q}
        unfitted = self.table.where("status != 'ok'").select(
            *map(sql.name, self.by), "status", "rows"
        )
        ok = [row for row in self._by_status if row.status == "ok"]
        measured = ok[0].measured if ok else 0
        return GroupOverview(
            self.by,
            {row.status: row.groups for row in sorted(self._by_status, key=lambda r: -r.groups)},
            quantiles,
            tuple(row.asDict() for row in (unfitted.head(20) if self._by_status != ok else [])),
            self.rows,
            {
                "rmse": math.sqrt(ok[0].squares / ok[0].weight) if measured else None,
                "r2": quantiles["r2"][2] if "r2" in quantiles else None,
            },
            unmeasured=ok[0].groups - measured if ok else 0,
        )

    def summary(self) -> str:
        return table.groups_table(self.overview)

    def predict(self, df: DataFrame, output: str = "prediction") -> DataFrame:
        """`df` joined to its groups' models. A row of an unknown or unfitted group gets null."""
        return self._predicted(df, output)

    def write(self, folder: Location) -> None:
        parts, groups = folder / GROUPS, sum(row.groups for row in self._by_status)
        with translated():
            self.fits.write.parquet(parts.uri)
        found = self.fits.sparkSession.read.schema(self.fits.schema).parquet(parts.pattern).count()
        if found != groups:
            raise StorageError(
                f"Spark wrote {groups:,} groups, but {parts} holds {found:,}. "
                "Use a URI that the driver and the executors share."
            )
        content = {
            "design": designs.from_design(self.design),
            "settings": results.from_settings(self.settings),
            "by": self.by,
        }
        documents.write(folder / documents.MODEL_FILE, "groups", content)

    @classmethod
    def read(cls, spark: SparkSession, folder: Location, content: documents.Document) -> Self:
        design = designs.to_design(content["design"])
        settings = results.to_settings(content["settings"])
        try:
            with opening(str(folder / GROUPS)):
                fits = spark.read.parquet((folder / GROUPS).pattern)
                fits.columns  # noqa: B018 - Spark Connect looks at a file only when asked.
        except InputError as error:
            raise StorageError(f"The model in {folder} is damaged. {error}") from None
        return cls(design, settings, tuple(content["by"]), fits)

    def _with_theta(self, df: DataFrame) -> tuple[DataFrame, Coefficients]:
        return keys.with_theta(df, self.fits, self.design, self.by)
