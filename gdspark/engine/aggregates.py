"""Passes as SQL aggregates. They run in the JVM, and need nothing on the workers."""

import math
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from gdspark.core import sql
from gdspark.core.design import Design, Feature, Floats
from gdspark.core.formulas import Formula, Sums, products
from gdspark.core.moments import Moments
from gdspark.engine import plans

# Up to here, a pass is quicker as one task with no shuffle.
ONE_TASK_ROWS = 100_000
# From this many rows a core, compiling θ into each pass's code takes less time than reading it.
LITERAL_ROWS = 7_500_000


@dataclass(frozen=True)
class Expression:
    text: str

    def __mul__(self, other: "Expression") -> "Expression":
        if ONE in (self, other):
            return other if self == ONE else self
        return Expression(f"({self.text} * {other.text})")

    def __abs__(self) -> "Expression":
        return Expression(f"abs({self.text})")


ONE = Expression("1D")


def elements(feature: Feature, value: str) -> list[str]:
    """SQL for each slot of a value, a vector being an array by now. Missing gives null or NaN."""
    if feature.levels is not None:
        return [f"CAST({value} = {sql.text(level)} AS DOUBLE)" for level in feature.levels]
    return [value] if feature.size is None else [f"{value}[{j}]" for j in range(feature.size)]


@dataclass
class Query:
    """The projections that lead to one aggregate, and the numbers that they read."""

    literals: bool
    stages: list[list[str]] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)

    def number(self, value: float) -> str:
        """The label's coefficient is −1 in every pass, so it may always be a literal."""
        if math.isfinite(value) and (self.literals or value == -1):
            return sql.number(value)
        # Spark pastes a literal into its generated code, so each new θ would be compiled and
        # warmed afresh. An array read by an index that cannot be folded keeps the code the same.
        self.numbers.append(value)
        return f"coalesce(p[zero + {len(self.numbers) - 1}], 0D)"

    def named(self, values: list[str]) -> list[str]:
        """Compute each value once a row."""
        names = [f"s{len(self.stages)}_{i}" for i in range(len(values))]
        self.stages.append([f"{v} AS {name}" for v, name in zip(values, names, strict=True)])
        return names

    def run(self, frame: DataFrame, sums: Sums) -> Sums:
        """Replace each aggregate in `sums` with its value. One pass."""
        if self.numbers:
            numbers = f"{sql.numbers(self.numbers)} AS p"
            frame = frame.selectExpr("*", numbers, "spark_partition_id() * 0 AS zero")
        for stage in self.stages:
            frame = frame.selectExpr("*", *stage)
        arrays = {key: np.array(value, object) for key, value in sums.items()}
        distinct = list(dict.fromkeys(text for a in arrays.values() for text in a.flat))
        row = frame.selectExpr(f"array({', '.join(distinct)})").collect()[0][0]
        found = {text: value or 0.0 for text, value in zip(distinct, row, strict=True)}
        return {
            key: np.array([found[text] for text in a.flat], float).reshape(a.shape)
            for key, a in arrays.items()
        }


@dataclass(frozen=True)
class SqlRows:
    """`formulas.Rows` as SQL. Where `skip` holds, every per-row value is 0.

    Skipping is no filter, since Spark would push a filter down and convert each column twice.
    """

    query: Query
    columns: list[str]
    weight: Expression
    skip: str | None

    def count(self) -> str:
        return f"sum(IF({self.skip}, 0D, 1D))" if self.skip else "count(1)"

    def dot(self, coefficients: Floats, constant: float) -> Expression:
        total = f"{self._combination(coefficients)} + {self.query.number(constant)}"
        return Expression(*self.query.named([self.masked(total)]))

    def clip(self, values: Expression, limit: float) -> Expression:
        v, edge = values.text, self.query.number(limit)
        return Expression(*self.query.named([f"IF(abs({v}) <= {edge}, {v}, sign({v}) * {edge})"]))

    def within(self, values: Expression, limit: float) -> Expression:
        return Expression(
            self.masked(f"IF(abs({values.text}) <= {self.query.number(limit)}, 1D, 0D)")
        )

    def sum(self, values: Expression) -> str:
        return self.count() if values == ONE else f"sum({values.text})"

    def sum_along(self, values: Expression) -> list[str]:
        return [self.sum(values * Expression(column)) for column in self.columns]

    def sum_across(self, values: Expression) -> Any:
        result = np.empty((len(self.columns),) * 2, object)
        for (i, a), (j, b) in combinations_with_replacement(enumerate(self.columns), 2):
            result[i, j] = result[j, i] = self.sum(values * Expression(a) * Expression(b))
        return result

    def transformed(self, matrix: Floats) -> "SqlRows":
        return replace(self, columns=self.query.named([self._combination(c) for c in matrix.T]))

    def masked(self, value: str) -> str:
        return f"IF({self.skip}, 0D, {value})" if self.skip else value

    def _combination(self, coefficients: Floats) -> str:
        pairs = zip(self.columns, coefficients, strict=True)
        return " + ".join(f"{column} * {self.query.number(c)}" for column, c in pairs)


class SqlPasses:
    """Passes over the columns of `data.columns.finished`."""

    def __init__(self, frame: DataFrame, design: Design, reading: plans.Reading) -> None:
        frame = frame if reading.costly else plans.planned_once(frame)
        self._one_task, self._literals = reading.small, False
        # One task would also do the whole scan, however few rows a filter leaves of it.
        self._rows_show_cost = not reading.costly and (reading.small or reading.whole)
        described = [*design.features, *map(Feature, design.columns[len(design.features) :])]
        slots: list[str] = []
        self._gaps = []
        for i, feature in enumerate(described):
            values = elements(feature, f"c{i}")
            tests = [f"isnan(v{len(slots) + j})" for j in range(len(values))]
            self._gaps.append(sql.joined("OR", tests or ["true"]))
            slots += values
        # NaN for null spares every later operation its null check.
        self._frame = frame.selectExpr(
            *(f"coalesce({value}, {sql.NAN}) AS v{j}" for j, value in enumerate(slots))
        )
        self._width = design.width + 1
        self._weight = f"v{self._width}" if design.weight else None
        self._skips = True

    def summarize(self, origin: Floats) -> Sums:
        rows = self._rows(origin)
        tally = (
            ["count(1)", f"sum(IF({self._weightless}, 1D, 0D))"]
            if self._weight
            else ["count(1)", "0D"]
        )
        tally += [f"sum(IF({gap}, 1D, 0D))" for gap in self._gaps]
        sums = self._run(rows, products(rows) | {"tally": tally})
        self._one_task = self._rows_show_cost and sums["tally"][0] <= ONE_TASK_ROWS
        self._literals = sums["count"] >= LITERAL_ROWS * plans.cores(self._frame)
        sums["tally"][0] -= sums["count"] + sums["tally"][1]
        self._skips = bool(sums["tally"].any())
        return {"moments": Moments.from_sums(origin, sums), "tally": sums["tally"]}

    def total(self, formula: Formula, centre: Floats) -> Sums:
        rows = self._rows(centre)
        sums = self._run(rows, formula(rows))
        if not self._skips and any(np.isnan(value).any() for value in sums.values()):
            # Either θ overflowed, or the input has gained a gap, which counting will now show.
            self._skips = True
            return self.total(formula, centre)
        return sums

    def over_sample(self, share: float, cleanup: ExitStack) -> "SqlPasses":
        """These passes over a random share of the rows, cached until `cleanup` closes."""
        sampled = copy(self)
        sampled._frame = plans.cached(self._frame.sample(fraction=share, seed=0), cleanup)
        sampled._one_task = sampled._literals = False
        return sampled

    @property
    def _weightless(self) -> str:
        return f"{self._weight} = 0 AND NOT {sql.joined('OR', self._gaps)}"

    def _run(self, rows: SqlRows, sums: Sums) -> Sums:
        return rows.query.run(self._frame.coalesce(1) if self._one_task else self._frame, sums)

    def _rows(self, centre: Floats) -> SqlRows:
        query, skip = Query(self._literals), None
        if self._skips:
            tests = [*self._gaps, *([f"{self._weight} = 0"] if self._weight else [])]
            (skip,) = query.named([sql.joined("OR", tests)])
        rows = SqlRows(query, [], ONE, skip)
        values = [f"v{j}" for j in range(self._width)]
        if centre.any():
            values = [f"{v} - {query.number(c)}" for v, c in zip(values, centre, strict=True)]
        if self._weight:
            values.append(self._weight)
        if skip or centre.any():
            values = query.named([rows.masked(value) for value in values])
        weight = Expression(values.pop()) if self._weight else ONE
        return replace(rows, columns=values, weight=weight)
