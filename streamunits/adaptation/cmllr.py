"""Constrained MLLR for any structured precision: one affine map [A b] of the features, o → A o + b.

With z = [o; 1], frame weights γ and P = Σ_i λ_i S_i, the auxiliary function of the transform T = [A b] is

    Q(T) = β log |A| + tr(T Kᵀ) − ½ Σ_i tr(S_i T H_i Tᵀ)

    β    occupancy  Σ γ
    K    linear     Σ γ (Pμ) zᵀ
    H_i  quadratic  Σ γ λ_i z zᵀ

A few seconds of speech cannot settle all d(d + 1) numbers. So T is the identity plus a mixture of the
directions in which the training voices' transforms vary, with a Gaussian prior on the amount of each.
"""

from dataclasses import dataclass

import numpy as np

from streamunits.acoustic import Mixtures
from streamunits.acoustic.precision import Precision
from streamunits.acoustic.scoring import add_rows
from streamunits.kernels import Array
from streamunits.state import saved

_NEGLIGIBLE_GAIN = 1.0  # nats


@saved("transform_statistics", "occupancy linear quadratic")
@dataclass(frozen=True)
class TransformStatistics:
    occupancy: float
    linear: Array
    quadratic: Array

    @classmethod
    def gather(
        cls, mixtures: Mixtures, frames: Array, adapted: Array, states: Array, weights: Array
    ) -> "TransformStatistics":
        """Sum over aligned `frames`. Their `adapted` form decides which components they belong to."""
        shared = mixtures.scorer.responsibilities(mixtures.scorer.expand(adapted), states)
        expected = np.zeros((len(frames), mixtures.scorer.linear_form.shape[1]), np.float32)
        add_rows(expected, shared.pairs, mixtures.scorer.linear_form, shared.components, shared.shares)
        expected *= weights[:, None].astype(np.float32)
        size = frames.shape[1]
        coefficients, pulled = -2 * expected[:, : -size - 1], expected[:, -size - 1 : -1]
        extended = np.concatenate([frames, np.ones((len(frames), 1), np.float32)], axis=1)
        outer = np.einsum("ta,tb->tab", extended, extended).reshape(len(frames), (size + 1) ** 2)
        quadratic = (coefficients.T @ outer).reshape(-1, size + 1, size + 1)
        return cls(float(weights.sum()), (pulled.T @ extended).astype(float), quadratic)

    def __add__(self, other: "TransformStatistics") -> "TransformStatistics":
        return TransformStatistics(
            self.occupancy + other.occupancy, self.linear + other.linear, self.quadratic + other.quadratic
        )

    def capped(self, most: float) -> "TransformStatistics":
        """Fade the statistics until they weigh no more than `most` frames."""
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
        pull = self.linear - precision.sandwich(transform, self.quadratic)
        return _gradient(pull, self.occupancy, np.linalg.inv(transform[:, :-1]))


def _gradient(pull: Array, occupancy: float, inverse: Array) -> Array:
    """Add the gradient of β log |A| to that of the other terms."""
    return np.concatenate([pull[:, :-1] + occupancy * inverse.T, pull[:, -1:]], axis=1)


def apply_transform(transform: Array, frames: Array) -> Array:
    single = transform.astype(np.float32)
    return frames @ single[:, :-1].T + single[:, -1]


def transform_of(amounts: Array, directions: Array) -> Array:
    return np.eye(*directions.shape[1:]) + _mixture(amounts, directions)


def _mixture(amounts: Array, directions: Array) -> Array:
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
    """Raise Q(T) − ½ Σ amounts² / spreads by conjugate gradients, and return the new amounts."""
    flat = directions.reshape(len(directions), statistics.linear.size)
    transform, occupancy = transform_of(amounts, directions), statistics.occupancy
    search, last_slope = np.zeros(len(amounts)), np.inf
    pull = statistics.linear - precision.sandwich(transform, statistics.quadratic)
    for _ in range(steps):
        inverse = np.linalg.inv(transform[:, :-1])
        gradient = flat @ _gradient(pull, occupancy, inverse).ravel().astype(flat.dtype) - amounts / spreads
        # The directions are scaled so that, on average, each frame adds 1 to the curvature along each.
        newton = gradient / (occupancy + 1 / spreads)
        slope = gradient @ newton
        if slope < 2 * _NEGLIGIBLE_GAIN:
            break
        search = newton + slope / last_slope * search
        change, last_slope = _mixture(search, directions), slope
        size, resistance = np.linalg.norm(inverse @ change[:, :-1]), precision.sandwich(change, statistics.quadratic)
        curvature = (
            np.vdot(change, resistance)
            + search @ (search / spreads)
            + occupancy * size**2  # bounds the curvature of β log |A|
        )
        # Moving by less than 1 / size keeps A invertible.
        step = gradient @ search / curvature
        step /= max(1.0, 2 * abs(step) * size)
        amounts, transform, pull = amounts + step * search, transform + step * change, pull - step * resistance
    return amounts
