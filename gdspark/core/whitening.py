"""Decorrelating the columns, and finding those that earlier ones explain."""

from dataclasses import dataclass, replace

import numpy as np

from gdspark.core.design import Floats, Mask
from gdspark.core.formulas import Total, TransformedProducts
from gdspark.core.moments import MARGIN, Moments

# Above this relative error, moments are summed again where there are rows to sum.
DOUBTFUL = 1e-9
# Above this one they cannot carry six digits of the answer.
UNUSABLE = 1e-6


@dataclass(frozen=True, eq=False)
class Whitening:
    """A triangular factor of the columns' covariance. Arrays may be stacked, one per group.

    `root` covers the slots and the label: rootᵀ·root is their covariance (about 0, without an
    intercept). x·`transform` has uncorrelated columns of variance 1. An aliased slot has a zero
    row in both. `doubt` estimates the relative error that rounding has left in them.
    """

    root: Floats
    transform: Floats
    doubt: Floats

    @property
    def aliased(self) -> Mask:
        mask: Mask = self.transform.diagonal(0, -2, -1) == 0
        return mask

    @property
    def solution(self) -> Floats:
        """The coefficients that one whitened step from 0 reaches, at α = 1."""
        return (self.transform @ self.root[..., :-1, -1:])[..., 0]

    def mean_square(self, coefficients: Floats) -> Floats:
        """The mean of r² for these coefficients, given the best intercept."""
        error = (self.root[..., :-1] @ coefficients[..., None])[..., 0] - self.root[..., -1]
        return np.asarray((error**2).sum(-1))

    def folded(self, coefficients: Floats) -> Floats:
        """Coefficients with the same effect, and none of it in an aliased slot."""
        return self.transform @ (self.root[:-1, :-1] @ coefficients)


def factor(matrix: Floats, error: Floats) -> tuple[Floats, Floats]:
    """Cholesky's upper factor and its inverse, taking columns in order.

    `error` is the rounding error of each diagonal entry. A column is left out, with a zero row,
    when what earlier columns leave unexplained is no more than the error that they pass on.
    """
    k = matrix.shape[-1]
    if k == 1:
        kept = matrix > MARGIN * error[..., None]
        pivot = np.sqrt(np.where(kept, matrix, 1))
        return pivot * kept, kept / pivot
    a, b = slice(k // 2), slice(k // 2, k)
    root, inverse = np.zeros_like(matrix), np.zeros_like(matrix)
    root[..., a, a], inverse[..., a, a] = upper, undo = factor(matrix[..., a, a], error[..., a])
    shared = _t(undo) @ matrix[..., a, b]
    # Multiplying by an inverse is less exact than substituting. One correction makes up for it.
    shared += _t(undo) @ (matrix[..., a, b] - _t(upper) @ shared)
    explained = undo @ shared
    passed_on = (error[..., None, a] @ explained**2)[..., 0, :]
    rest = factor(matrix[..., b, b] - _t(shared) @ shared, error[..., b] + passed_on)
    root[..., a, b], root[..., b, b] = shared, rest[0]
    inverse[..., a, b], inverse[..., b, b] = -explained @ rest[1], rest[1]
    return root, inverse


def whiten(moments: Moments, intercept: bool, excluded: Mask) -> Whitening:
    """From the moments alone. `excluded` slots are treated as columns of zeros."""
    matrix, error = _covariance(moments, intercept, excluded)
    # The label is never left out for being well explained.
    root, inverse = factor(matrix, error * (np.arange(error.shape[-1]) < excluded.shape[-1]))
    transform = inverse[..., :-1, :-1]
    doubt = (error[..., None, :-1] @ transform**2)[..., 0, :].max(-1, initial=0)
    rough = Whitening(root, transform, doubt)
    if not (suspect := rough.aliased & (matrix.diagonal(0, -2, -1)[..., :-1] > 0)).any():
        return rough
    # A column can be too nearly collinear for its own variance to show, yet still explain some of
    # the label. A truly collinear one leaves only rounding error there.
    shares = (transform @ root[..., :-1, :]) ** 2
    summing, value = (
        e + (e[..., None, :-1] @ shares)[..., 0, :] for e in (error, moments.value_error)
    )
    left = np.abs(matrix[..., :-1, -1] - (root[..., -1][..., None, :] @ root)[..., 0, :-1])
    noise = np.sqrt(summing[..., :-1] * summing[..., -1:]) + np.sqrt(
        value[..., :-1] * matrix[..., -1:, -1]
    )
    return replace(
        rough, doubt=np.where((suspect & (left > MARGIN * noise)).any(-1), np.inf, doubt)
    )


def whiten_exactly(moments: Moments, intercept: bool, excluded: Mask, total: Total) -> Whitening:
    """As `whiten`, with one more pass if the moments leave any doubt (shifted CholeskyQR2).

    Cross-products square the condition number. Summed again in roughly whitened coordinates,
    they tell a nearly collinear column from an exactly collinear one.
    """
    rough = whiten(moments, intercept, excluded)
    matrix, error = _covariance(moments, intercept, excluded)
    varies = matrix.diagonal() > 0
    if rough.doubt <= DOUBTFUL and not (rough.aliased & varies[:-1]).any():
        return rough
    k = len(matrix)
    rough_root, change = factor(matrix + np.diag(MARGIN * error * varies), np.zeros(k))
    centre = moments.mean if intercept else np.zeros(k)
    again = Moments.from_sums(np.zeros(k), total(TransformedProducts(change), centre))
    error = again.summing_error + moments.value_error @ change**2
    error[-1] = 0
    root = factor(again.covariance(intercept), error)[0] @ rough_root
    kept = root.diagonal()[:-1] != 0
    return Whitening(root, inverse_of_kept(root[:-1, :-1][np.ix_(kept, kept)], kept), np.zeros(()))


def inverse_of_kept(triangle: Floats, kept: Mask) -> Floats:
    """The inverse of the kept slots' upper triangle, with zeros for the other slots."""
    inverse = np.zeros((len(kept), len(kept)))
    inverse[np.ix_(kept, kept)] = np.triu(np.linalg.inv(triangle))
    return inverse


def _covariance(moments: Moments, intercept: bool, excluded: Mask) -> tuple[Floats, Floats]:
    """The covariance with empty and excluded columns zeroed, and its diagonal's error."""
    used = moments.spread(intercept) > 0
    used[..., :-1] &= ~excluded
    matrix = moments.covariance(intercept) * (used[..., :, None] & used[..., None, :])
    return matrix, moments.spread_error(intercept)


def _t(matrix: Floats) -> Floats:
    return matrix.swapaxes(-1, -2)
