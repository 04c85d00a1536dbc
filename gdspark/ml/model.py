"""The Model."""

from dataclasses import replace
from typing import Any, Self

from pyspark.ml.linalg import DenseVector, Vector, Vectors
from pyspark.ml.regression import RegressionModel
from pyspark.sql import DataFrame

from gdspark.core.design import Design, Feature
from gdspark.errors import InputError
from gdspark.ml.params import RegressionParams
from gdspark.ml.persistence import Persistent
from gdspark.ml.summary import LinearRegressionSummary, LinearRegressionTrainingSummary
from gdspark.model import Model
from gdspark.storage import documents, results


class LinearRegressionModel(RegressionModel[Vector], RegressionParams, Persistent):
    """`model` is the `gdspark.Model` underneath, with its table of statistics and `to_sql`."""

    summary: LinearRegressionTrainingSummary
    hasSummary = True

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    @property
    def coefficients(self) -> DenseVector:
        return Vectors.dense(self.model.theta[1:].copy())

    @property
    def intercept(self) -> float:
        return self.model.intercept

    @property
    def scale(self) -> float:
        return 1.0 if self.model.scale is None else self.model.scale

    @property
    def numFeatures(self) -> int:
        return self.model.design.width

    def predict(self, value: Vector) -> float:
        if len(value) != self.numFeatures:
            raise InputError(
                f"The vector has {len(value)} elements; the model has {self.numFeatures}."
            )
        vector: Any = value if isinstance(value, Vector) else Vectors.dense(value)
        return float(vector.dot(self.model.theta[1:])) + self.intercept

    def evaluate(self, dataset: DataFrame) -> LinearRegressionSummary:
        return LinearRegressionSummary.evaluated(self._bound(), dataset, *self._names())

    def __repr__(self) -> str:
        return f"LinearRegressionModel: uid={self.uid}, numFeatures={self.numFeatures}"

    def _transform(self, dataset: DataFrame) -> DataFrame:
        if not self.getPredictionCol():
            return dataset
        return self._bound().predict(dataset, self.getPredictionCol())

    def _bound(self) -> Model:
        """The model, reading the columns that the Params now name."""
        trained, names = self.model.design.features, self._features()
        if len(names) == len(trained):
            features = tuple(replace(f, name=n) for f, n in zip(trained, names, strict=True))
        elif len(names) == 1:
            features = (Feature(names[0], "vector", size=self.numFeatures),)
        elif len(names) == self.numFeatures:
            features = tuple(map(Feature, names))
        else:
            raise InputError(
                f"featuresCols names {len(names)} columns; the model has {self.numFeatures}."
            )
        return replace(self.model, design=Design(self.getLabelCol(), features, self._weight()))

    def _names(self) -> tuple[str, str]:
        return self.getFeaturesCol(), self.getPredictionCol() or f"prediction_{self.uid}"

    def _with_summary(self, dataset: DataFrame, mean: float, history: list[float]) -> Self:
        figures = {"label_mean": mean, "objective_history": history}
        self.summary = LinearRegressionTrainingSummary.trained(
            self.model, dataset, *self._names(), figures
        )
        return self

    def _content(self) -> documents.Document:
        return {"model": results.from_fit(self.model), "summary": self.summary._saved()}

    @classmethod
    def _from_content(cls, content: documents.Document) -> Self:
        self = cls(results.to_fit(content["model"], Model))
        self.summary = LinearRegressionTrainingSummary(self.model, None, **content["summary"])
        return self
