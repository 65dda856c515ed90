"""Constrained MLLR for any structured precision: one affine map [A b] of the features, o → A o + b.

With z = [o; 1], frame weights γ and P = Σ_i λ_i S_i, the auxiliary function of the transform T = [A b] is

    Q(T) = β log |A| + tr(T Kᵀ) − ½ Σ_i tr(S_i T H_i Tᵀ)

    β    occupancy  Σ γ
    K    linear     Σ γ (Pμ) zᵀ
    H_i  quadratic  Σ γ λ_i z zᵀ

A few seconds of speech cannot determine all d(d + 1) parameters. As in basis fMLLR, T is therefore the identity plus a
weighted sum of basis matrices, the `directions` in which the training speakers' transforms vary. The weights are called
`amounts`, and have a zero-mean Gaussian prior whose variances are called `spreads`.
"""

from dataclasses import dataclass

import numpy as np

from streamunits.acoustic import Mixtures
from streamunits.acoustic.precision import Precision
from streamunits.acoustic.scoring import add_rows
from streamunits.kernels import Array
from streamunits.kernels.symmetric import from_triangles, upper_triangle
from streamunits.state import saved

_NEGLIGIBLE_GAIN = 1.0  # nats


@saved("transform_statistics", "occupancy linear quadratic")
@dataclass(frozen=True)
class TransformStatistics:
    """The sufficient statistics of Q(T): β, K of shape (d, d + 1), and H of shape (n, d + 1, d + 1)."""

    occupancy: float
    linear: Array
    quadratic: Array

    @classmethod
    def gather(
        cls, mixtures: Mixtures, frames: Array, adapted: Array, states: Array, weights: Array
    ) -> "TransformStatistics":
        """Accumulate (frames, d) features, given each frame's state and weight.

        The component posteriors are computed from `adapted`, the same frames after the current transform.
        """
        posteriors = mixtures.scorer.responsibilities(mixtures.scorer.expand(adapted), states)
        expected = np.zeros((len(frames), mixtures.scorer.linear_form.shape[1]), np.float32)
        add_rows(expected, posteriors.pairs, mixtures.scorer.linear_form, posteriors.components, posteriors.shares)
        expected *= weights[:, None].astype(np.float32)
        size = frames.shape[1]
        coefficients, precision_times_means = -2 * expected[:, : -size - 1], expected[:, -size - 1 : -1]
        extended = np.concatenate([frames, np.ones((len(frames), 1), np.float32)], axis=1)
        by_feature, (rows, columns) = np.ascontiguousarray(extended.T), upper_triangle(size + 1)
        quadratic = from_triangles(coefficients.T @ (by_feature[rows] * by_feature[columns]).T)
        return cls(float(weights.sum()), (precision_times_means.T @ extended).astype(float), quadratic)

    def __add__(self, other: "TransformStatistics") -> "TransformStatistics":
        return TransformStatistics(
            self.occupancy + other.occupancy, self.linear + other.linear, self.quadratic + other.quadratic
        )

    def capped(self, most: float) -> "TransformStatistics":
        """Scale the statistics down, if necessary, so that their occupancy is at most `most` frames."""
        if self.occupancy <= most:
            return self
        fade = most / self.occupancy
        return TransformStatistics(most, fade * self.linear, fade * self.quadratic)

    def objective(self, precision: Precision, transform: Array) -> float:
        """Return Q(T)."""
        fit = np.vdot(transform, self.linear - precision.sandwich(transform, self.quadratic) / 2)
        return float(fit + self.occupancy * np.linalg.slogdet(transform[:, :-1])[1])

    def gradient(self, precision: Precision, transform: Array) -> Array:
        """Return dQ/dT."""
        fit_gradient = self.linear - precision.sandwich(transform, self.quadratic)
        return _gradient(fit_gradient, self.occupancy, np.linalg.inv(transform[:, :-1]))


def _gradient(fit_gradient: Array, occupancy: float, inverse: Array) -> Array:
    """Add the gradient of β log |A| to that of the other terms."""
    return np.concatenate([fit_gradient[:, :-1] + occupancy * inverse.T, fit_gradient[:, -1:]], axis=1)


def apply_transform(transform: Array, frames: Array) -> Array:
    """Return A o + b for each row o of (frames, d) features, given the (d, d + 1) transform [A b]."""
    single = transform.astype(np.float32)
    return frames @ single[:, :-1].T + single[:, -1]


def transform_of(amounts: Array, directions: Array) -> Array:
    """Return the (d, d + 1) transform that is the identity plus `directions` weighted by `amounts`."""
    return np.eye(*directions.shape[1:]) + _weighted_sum(amounts, directions)


def _weighted_sum(amounts: Array, directions: Array) -> Array:
    flat = directions.reshape(len(directions), directions.shape[1] * directions.shape[2])
    return (amounts.astype(flat.dtype) @ flat).reshape(directions.shape[1:])


def estimate_transform(
    statistics: TransformStatistics,
    precision: Precision,
    directions: Array,
    spreads: Array,
    amounts: Array,
    steps: int = 4,
) -> Array:
    """Increase Q(T) − ½ Σ amounts² / spreads by up to `steps` conjugate-gradient steps, and return the new amounts."""
    flat = directions.reshape(len(directions), statistics.linear.size)
    transform, occupancy = transform_of(amounts, directions), statistics.occupancy
    search, last_slope = np.zeros(len(amounts)), np.inf
    fit_gradient = statistics.linear - precision.sandwich(transform, statistics.quadratic)
    for _ in range(steps):
        inverse = np.linalg.inv(transform[:, :-1])
        gradient = flat @ _gradient(fit_gradient, occupancy, inverse).ravel().astype(flat.dtype) - amounts / spreads
        # The directions are scaled so that, on average, each frame adds 1 to the curvature along each.
        newton = gradient / (occupancy + 1 / spreads)
        slope = gradient @ newton
        if slope < 2 * _NEGLIGIBLE_GAIN:
            break
        search = newton + slope / last_slope * search
        change, last_slope = _weighted_sum(search, directions), slope
        size, gradient_change = (
            np.linalg.norm(inverse @ change[:, :-1]),
            precision.sandwich(change, statistics.quadratic),
        )
        curvature = (
            np.vdot(change, gradient_change)
            + search @ (search / spreads)
            + occupancy * size**2  # bounds the curvature of β log |A|
        )
        # Moving by less than 1 / size keeps A invertible.
        step = gradient @ search / curvature
        step /= max(1.0, 2 * abs(step) * size)
        amounts, transform, fit_gradient = (
            amounts + step * search,
            transform + step * change,
            fit_gradient - step * gradient_change,
        )
    return amounts
