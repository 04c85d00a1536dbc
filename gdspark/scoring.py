"""Applying a model to a DataFrame, whether its θ is one vector or a row per group."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gdspark import unscorable
from gdspark.core import inference, sql
from gdspark.core.design import Design, Feature
from gdspark.core.moments import Moments
from gdspark.core.result import RowCounts, Sample
from gdspark.core.settings import Settings
from gdspark.data import columns
from gdspark.data.failures import translated
from gdspark.engine.assemblers import with_inputs
from gdspark.engine.plans import is_classic
from gdspark.engine.prediction import UNROLLED, Coefficients, incomplete, prediction, with_dot
from gdspark.errors import InputError
from gdspark.scanning import scanning


@dataclass(frozen=True)
class Errors:
    """The moments of the prediction, the residual, its size, an unused column and the label."""

    moments: Moments
    rows: RowCounts

    @property
    def mean_square(self) -> float:
        return float(self.moments.spread(False)[1])

    @property
    def mean_absolute(self) -> float:
        return float(self.moments.mean[2])

    def r_squared(self, intercept: bool) -> float:
        return float(inference.r_squared(self.moments, intercept, self.mean_square))


class Scoring(ABC):
    design: Design
    settings: Settings

    @abstractmethod
    def _with_theta(self, df: DataFrame) -> tuple[DataFrame, Coefficients]:
        """`df` with whatever columns θ is read from. Their names begin with _gdspark_."""

    def _scored(self, df: DataFrame) -> tuple[DataFrame, list[Feature], list[str], str]:
        """A DataFrame, the features as it has them, and SQL for each and for the prediction."""
        features, values, lists, ready = [], [], {}, {}
        as_found = columns.as_found(df, self.design.features)
        scalars = columns.scalars(df, self.design.features, as_found)
        for i, found in enumerate(as_found):
            features.append(columns.as_array(found, UNROLLED))
            values.append(scalars[i] if found.size is None else f"_gdspark_{i}")
            short_vector = found.type == "vector" and features[i].type == "array"
            wider = with_inputs(df, found.name, values[i], found.size) if short_vector else None
            if wider is not None:
                df = wider
            elif found.size is not None:
                lists[values[i]] = (found, features[i], sql.name(found.name))
        source, theta = self._with_theta(df)
        source = columns.with_lists(source, lists)
        for i, (_, span) in enumerate(self.design.spans):
            if features[i].type == "vector" and theta.values is not None and is_classic(source):
                ready[i] = f"_gdspark_dot_{i}"
                b = theta.values[1:][span]
                source = with_dot(source, features[i].name, values[i], b, ready[i])
        return source, features, values, prediction(features, values, theta, ready)

    def _predicted(self, df: DataFrame, output: str) -> DataFrame:
        refuse_clash(output, df.columns)
        source, *_, value = self._scored(df)
        result = source.withColumn(output, F.expr(value))
        return result if source is df else result.drop(*set(source.columns) - set(df.columns))

    def errors(self, df: DataFrame) -> Errors:
        """One pass, or two if the label is far from 0 beside its spread."""
        source, features, values, value = self._scored(df)
        label, *weight = columns.outcomes(df, self.design)
        frame = source.selectExpr("*", f"{value} AS _gdspark_p").selectExpr(
            "_gdspark_p AS prediction",
            f"IF(_gdspark_p IS NULL AND {incomplete(features, values)}, NULL, 0D) AS features",
            f"_gdspark_p - {label} AS residual",
            f"abs(_gdspark_p - {label}) AS error",
            f"{label} AS label",
            *(f"{w} AS weight" for w in weight),
        )
        settings = Settings(weight="weight" if weight else None, one_pass=True)
        names = ["prediction", "residual", "error", "features"]
        try:
            with scanning(frame, "label", names, settings) as scanner:
                summary = scanner.summary("drop")
        except InputError as error:
            # The scanner knows only the columns above, which mean nothing to the user.
            used = [*values, label, *weight]
            raise unscorable.cause(source, self.design, features, used, value) or error from None
        return Errors(summary.moments, summary.rows)

    def evaluate(self, df: DataFrame) -> dict[str, float | None]:
        """rmse, mae and r2 on `df`, weighted as in training, with its row counts. One pass.

        `rows_unseen` are those of `rows_dropped` whose level or group has no coefficient.
        """
        errors = self.errors(df)
        r2, gaps = errors.r_squared(self.settings.intercept), errors.rows.missing
        return {
            "rmse": math.sqrt(errors.mean_square),
            "mae": errors.mean_absolute,
            "r2": None if math.isnan(r2) else r2,
            "rows_used": errors.rows.used,
            "rows_dropped": errors.rows.dropped,
            "rows_unseen": gaps.get("prediction", 0) - gaps.get("features", 0),
        }

    def sample(self, df: DataFrame, size: int = 2000, rows: int = 0) -> Sample:
        """Up to `size` scored rows, drawn evenly from all of `df`. One pass.

        Given the number of `rows` that can be scored, it thins them before scoring.
        """
        if rows > 2 * size:
            df = df.sample(fraction=2 * size / rows, seed=1)
        source, _, values, value = self._scored(df)
        label, *weight = columns.outcomes(df, self.design)
        feature = self.design.features[0]
        x = values[:1] if not values[1:] and feature.levels is None and feature.size is None else []
        frame = source.selectExpr(
            f"nanvl({label}, NULL) AS label",
            f"{value} AS prediction",
            *(f"{v} AS x" for v in x),
            f"{f'nanvl({weight[0]}, 0) > 0' if weight else 'true'} AS counts",
            "rand(0) AS draw",
        )
        frame = frame.where("counts AND label IS NOT NULL AND prediction IS NOT NULL")
        with translated():
            drawn = np.array(frame.orderBy("draw").head(size), float).reshape(-1, 4 + len(x))
        return Sample(drawn[:, 0], drawn[:, 1], drawn[:, 2] if x else None)


def refuse_clash(output: str, present: list[str]) -> None:
    if output.lower() in (str(name).lower() for name in present):
        raise InputError(f"There is already a column {output!r}. Choose another output name.")
