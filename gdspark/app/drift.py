"""How far each coefficient has moved from the published model's."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gdspark.core.design import INTERCEPT, Floats
from gdspark.core.result import Fit

# A coefficient near 0 moves by many times its size on sampling noise alone. The noise is judged
# by the published model, since bad rows would widen the new one's errors and so excuse themselves.
NOISE_ERRORS = 5


@dataclass(frozen=True)
class Drift:
    """`error` is the published standard error, and 0 where there is none."""

    term: str
    published: float
    new: float
    error: float = 0.0

    def exceeds(self, share: float) -> bool:
        move = abs(self.new - self.published)
        return move > share * abs(self.published) and move > NOISE_ERRORS * self.error


class _Estimate(NamedTuple):
    name: str
    value: float
    error: float


def drifts(new: Fit, published: Fit) -> list[Drift]:
    """For each term that both have. Levels are measured from a baseline that both have too."""
    mine, theirs = _against_shared_levels(new, published), _against_shared_levels(published, new)
    return [
        Drift(theirs[key].name, theirs[key].value, mine[key].value, theirs[key].error)
        for key in theirs
        if key in mine
    ]


def _against_shared_levels(fit: Fit, other: Fit) -> dict[str, _Estimate]:
    """Each slot's estimate, by its name with the column's part in lower case.

    A new level that sorts first becomes the baseline, and shifts the others with no real change.
    """
    theta = fit.theta.copy()
    errors: Floats = np.zeros_like(theta)
    if fit.standard_errors is not None:
        errors[:] = fit.standard_errors
    levels = {feature.name.lower(): set(feature.levels or ()) for feature in other.design.features}
    # Without an intercept, the first category's levels stand in for one.
    carrier = slice(0, 1) if fit.settings.intercept else None
    for feature, span in fit.design.spans:
        slots = slice(span.start + 1, span.stop + 1)
        if feature.levels is not None and carrier is None:
            carrier = slots
        elif shared := [
            v for v in feature.levels or () if v in levels.get(feature.name.lower(), ())
        ]:
            assert feature.levels is not None and carrier is not None
            base = slots.start + feature.levels.index(shared[0])
            shift, doubt = theta[base], errors[base]
            theta[slots] -= shift
            theta[carrier] += shift
            for moved in (slots, carrier):
                errors[moved] = np.hypot(errors[moved], doubt)
    names = [INTERCEPT, *fit.design.slot_names]
    folded = (replace(f, name=f.name.lower()) for f in fit.design.features)
    keys = [INTERCEPT, *(name for feature in folded for name in feature.slot_names)]
    return dict(zip(keys, map(_Estimate, names, theta.tolist(), errors.tolist()), strict=True))
