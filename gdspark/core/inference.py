"""Standard errors and measures of fit, as R's `lm` gives them.

Arrays may be stacked, one per group. NaN marks a figure that is not defined.
"""

import numpy as np

from gdspark.core.design import Floats, Mask
from gdspark.core.formulas import Total, TransformedProducts
from gdspark.core.moments import Moments
from gdspark.core.objective import Frame
from gdspark.core.whitening import Whitening


def ratio(top: Floats | float, bottom: Floats | float) -> Floats:
    return top / np.where(np.asarray(bottom) > 0, bottom, np.nan)


def r_squared(moments: Moments, intercept: bool, mean_square: Floats | float) -> Floats:
    """Without an intercept it is measured about 0, not about the mean."""
    return 1 - ratio(mean_square, moments.spread(intercept)[..., -1])


def shown_by_moments(
    moments: Moments, intercept: bool, theta: Floats, aliased: Mask, mean_square: Floats | float
) -> Mask:
    """Whether a mean of r² that came from the moments is more than their rounding error."""
    # With as many terms as rows, a fit is exact whatever the data.
    saturated = moments.count <= intercept + (~aliased).sum(-1)
    return np.asarray(saturated | (mean_square >= moments.resolution(theta[..., 1:], intercept)))


def classical_errors(
    moments: Moments, whitening: Whitening, intercept: bool, mean_square: Floats | float
) -> Floats:
    """The square roots of the diagonal of σ²(XᵀWX)⁻¹, with σ² = Σw·r² / (n − p)."""
    freedom = moments.count - intercept - (~whitening.aliased).sum(-1)
    spread = (_unwhitening(moments, whitening, intercept) ** 2).sum(-1)
    return np.asarray(np.sqrt(spread * ratio(mean_square, freedom)[..., None]))


def robust_errors(
    moments: Moments, whitening: Whitening, intercept: bool, theta: Floats, total: Total
) -> tuple[Floats, float]:
    """HC1 errors, and Wald's F for all coefficients being 0. Makes one pass."""
    frame, kept = Frame.of(moments, intercept, centred=True), ~whitening.aliased
    formula = TransformedProducts(
        np.pad(whitening.transform, (0, 1)), frame.from_user(theta), float(1 / moments.weight)
    )
    sums = total(formula, frame.centre)
    edge = sums["first"][None, :-1]
    meat = np.block(
        [[np.reshape(sums["weight"], (1, 1)), edge], [edge.T, sums["second"][:-1, :-1]]]
    )
    meat *= ratio(moments.count, moments.count - intercept - kept.sum())
    bread = _unwhitening(moments, whitening, intercept)
    errors = np.sqrt(np.maximum(((bread @ meat) * bread).sum(-1), 0))
    effect = (whitening.root[:-1, :-1] @ theta[1:])[kept]
    solved, _, rank, _ = np.linalg.lstsq(meat[1:, 1:][np.ix_(kept, kept)], effect, rcond=None)
    return errors, float(effect @ solved / rank) if rank == len(effect) > 0 else np.nan


def _unwhitening(moments: Moments, whitening: Whitening, intercept: bool) -> Floats:
    """The matrix that takes θ from whitened coordinates to the user's."""
    transform = whitening.transform
    result = np.zeros_like(whitening.root)
    result[..., 1:, 1:] = transform
    if intercept:
        result[..., 0, 0] = 1
        result[..., :1, 1:] = -moments.mean[..., None, :-1] @ transform
    return result
