"""A fitted model: the result of `core`, with what needs Spark, storage or a report."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pyspark.sql import DataFrame

from gdspark.core.result import Fit
from gdspark.data import conversion
from gdspark.engine.prediction import Coefficients, prediction
from gdspark.report import plots, table
from gdspark.saving import Saving
from gdspark.scoring import Scoring, refuse_clash
from gdspark.storage import documents, results
from gdspark.storage.locations import Location

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Frame = TypeVar("Frame", DataFrame, "pd.DataFrame")


class Model(Fit, Scoring, Saving):
    @classmethod
    def of(cls, fit: Fit, passes: int) -> Self:
        members = {f.name: getattr(fit, f.name) for f in fields(fit)}
        members["passes"] = passes
        return cls(**members)

    def predict(self, df: Frame, output: str = "prediction") -> Frame:
        """`df` with one more column, null where a feature is missing or a level is unseen.

        A Spark DataFrame gets a Column expression, and no pass is made. pandas needs no JVM.
        """
        if isinstance(df, DataFrame) or type(df).__module__.startswith("pyspark.sql."):
            return self._predicted(df, output)  # type: ignore[arg-type, return-value]
        from gdspark.data.local import predictions

        refuse_clash(output, list(df.columns))
        result = df.copy()
        result[output] = predictions(df, self.design, self.theta)
        return result

    def to_sql(self) -> str:
        """The prediction as a Spark SQL expression, over columns of the types it was fitted on.

        A column that was read from CSV may also be the file's text.
        """
        values = list(map(conversion.portable, self.design.features))
        return prediction(self.design.features, values, Coefficients.literal(self.theta))

    def summary(self) -> str:
        return table.summary(self)

    def plot_cost(self, axes: Axes | None = None) -> Axes:
        return plots.plot_cost(self.history, axes)

    def plot_path(self, axes: Axes | None = None) -> Axes:
        """θ's path over the contours of J, for a model of one feature."""
        return plots.plot_path(self, axes)

    def write(self, folder: Location) -> None:
        documents.write(folder / documents.MODEL_FILE, "model", results.from_fit(self))

    def _with_theta(self, df: DataFrame) -> tuple[DataFrame, Coefficients]:
        return df, Coefficients.literal(self.theta)


def split_warm_start(keywords: dict[str, Any]) -> dict[str, float] | None:
    """Take `initial` out of the keywords if it is a model, and give its estimates by term."""
    if not isinstance(keywords.get("initial"), Fit):
        return None
    fit: Fit = keywords.pop("initial")
    return {
        name: float(fit.theta[i]) for name, i in fit.design.terms(fit.settings.intercept).items()
    }
