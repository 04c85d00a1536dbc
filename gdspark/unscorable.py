"""Why a model's errors cannot be summed over some rows, in the names of the user's columns."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from gdspark.core import sql
from gdspark.core.design import Design, Feature
from gdspark.core.summary import too_large
from gdspark.data.failures import translated
from gdspark.data.text.patterns import one_of
from gdspark.engine.prediction import incomplete
from gdspark.errors import InputError

_LARGEST = 1e150
_SHOWN = 10


def cause(
    source: DataFrame, design: Design, found: Sequence[Feature], values: Sequence[str], value: str
) -> InputError | None:
    """One pass. `values` is SQL for each of `design.columns`, and `value` for the prediction."""
    columns = [*found, *map(Feature, design.columns[len(found) :])]
    names = [f"c{i}" for i in range(len(columns))]
    selected = (f"{v} AS {name}" for v, name in zip(values, names, strict=True))
    rows = source.selectExpr(*selected, f"{value} AS p")
    pairs = list(zip(columns, names, strict=True))
    lacks = {f"{c.name!r} is missing": incomplete([c], [name]) for c, name in pairs}
    strange = {
        c.name: f"IF({one_of(name, c.levels)}, NULL, {name})"
        for c, name in pairs
        if c.levels is not None
    }
    explained = " OR ".join(
        [incomplete(found, names[: len(found)]), *(f"{v} IS NOT NULL" for v in strange.values())]
    )
    lacks["the group has no fitted model"] = f"p IS NULL AND NOT ({explained})"
    if design.weight:
        lacks[f"{design.weight!r} is 0"] = f"{names[-1]} = 0"
    sizes = {c.name: name for c, name in pairs if c.levels is None and c.size is None}
    sums = {
        "total": ["count(1)"],
        "lacking": [f"count_if({test})" for test in lacks.values()],
        "unseen": [f"struct(count({v}) AS n, min({v}) AS example)" for v in strange.values()],
        "largest": [f"max(abs(nanvl({name}, 0D)))" for name in (*sizes.values(), "p")],
        "usable": [f"count_if(p IS NOT NULL AND NOT {sql.joined('OR', list(lacks.values()))})"],
    }
    with translated():
        (row,) = rows.selectExpr(
            *(f"array({', '.join(parts)}) AS {key}" for key, parts in sums.items())
        ).collect()

    subjects = [*(f"Column {name!r}" for name in sizes), "A prediction"]
    for subject, largest in zip(subjects, row.largest, strict=True):
        if (largest or 0) > _LARGEST:
            return too_large(subject)
    if row.usable[0]:
        return None
    if not row.total[0]:
        return InputError("There are no rows to score. Check the input and any filter.")
    reasons = [
        f"{name!r} has a level that the model lacks, such as {unseen.example!r}, in {unseen.n:,}"
        for name, unseen in zip(strange, row.unseen, strict=True)
        if unseen.n
    ]
    reasons += [f"{what} in {n:,}" for what, n in zip(lacks, row.lacking, strict=True) if n]
    return InputError(
        f"None of the {row.total[0]:,} rows can be scored: {'; '.join(reasons[:_SHOWN])}. "
        "Check the input and any filter, or fit the model on rows like these."
    )
