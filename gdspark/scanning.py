"""Wires a user's DataFrame to the passes over it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from pyspark.sql import DataFrame

from gdspark.core.design import Design, Feature
from gdspark.core.settings import Settings
from gdspark.data import columns, survey
from gdspark.data.failures import translated
from gdspark.engine import plans
from gdspark.engine.assemblers import unassembled
from gdspark.engine.scanner import SQL_WIDTH, SQL_WIDTH_AT_NEED, Scanner

Names = str | Sequence[str]


@contextmanager
def scanning(df: DataFrame, label: str, features: Names, settings: Settings) -> Iterator[Scanner]:
    """Whatever is cached for the passes is released at the end."""
    with translated(), ExitStack() as cleanup:
        frame, design = _prepared(df, label, features, settings)
        # Only an assembler that has recorded its size is looked through.
        sized = all(f.size != 0 for f in design.features)
        if sized and any(f.type == "vector" for f in design.features):
            df = frame = unassembled(frame)
        reading = plans.reading(df)
        costly = reading.costly or any(map(_is_parsed, design.features))
        hold = _worth_caching(df, settings, costly)
        if hold and settings.categorical:
            # Finding the levels is a pass too.
            frame = plans.cached(frame, cleanup)
        design = survey.completed(frame, design)
        frame = columns.finished(frame, design, SQL_WIDTH_AT_NEED)
        resident = design.width > SQL_WIDTH and plans.is_classic(df)
        if hold and not (settings.categorical or resident):
            frame = plans.cached(frame, cleanup)
        # A wide design has no moments to iterate on, so its rows are always read again.
        keep = (design.wide or not settings.one_pass) if settings.cache is None else settings.cache
        held = hold and plans.is_classic(df)
        reading = replace(reading, costly=costly and not hold, whole=reading.whole or held)
        many = settings.many_passes and not costly
        scanner = Scanner(frame, design, cleanup, reading, keep=keep, many=many)
        scanner.passes += bool(settings.categorical)
        yield scanner


def surveyed(
    df: DataFrame, label: str, features: Names, settings: Settings, keys: Sequence[str]
) -> tuple[DataFrame, Design]:
    """The prepared columns with the SQL `keys`, for work that makes one pass of its own."""
    with translated():
        frame, design = _prepared(df, label, features, settings, keys)
        design = survey.completed(frame, design)
    return columns.finished(frame, design), design


def _prepared(
    df: DataFrame, label: str, features: Names, settings: Settings, keys: Sequence[str] = ()
) -> tuple[DataFrame, Design]:
    design = survey.with_times(df, columns.outline(df, label, features, settings))
    return columns.prepared(df, design, keys), design


def _worth_caching(df: DataFrame, settings: Settings, costly: bool) -> bool:
    if settings.cache is not None:
        return settings.cache
    if settings.one_pass:
        return False
    # Spark Connect does not show its plan, so there any fit of more than two passes is cached.
    several_passes = not settings.automatic or settings.loss == "huber"
    return costly or (several_passes and not plans.is_classic(df))


def _is_parsed(feature: Feature) -> bool:
    return feature.type in ("string", "time_string") and feature.levels is None
