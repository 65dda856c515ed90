"""EMLLT (Sim & Gales 2004): more basis vectors than dimensions, so coefficients may be negative.

`size` is the number of vectors, one and a half times d unless given.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from streamunits.acoustic.precision.base import Samples
from streamunits.acoustic.precision.hlda import HLDA
from streamunits.acoustic.precision.rank_one import RankOne
from streamunits.acoustic.precision.stc import STC
from streamunits.kernels import Array, kernel

_SWEEPS = 3
_BASIS_ROUNDS = 6


class EMLLT(RankOne):
    """The extended maximum likelihood linear transform, with from d to 2d basis vectors."""

    name = "emllt"

    @classmethod
    def sizes(cls, d: int) -> tuple[int, int, int]:
        """Return the least, the default and the greatest number of basis vectors."""
        return d, d + d // 2, 2 * d

    @classmethod
    def initialise(cls, samples: Samples, size: int | None = None) -> Self:
        """Stack an STC transform on the HLDA transform of the components that it fits worst."""
        d = samples.means.shape[1]
        n_extra = cls.checked_size(d, size) - d
        stc = STC.initialise(samples)
        # An HLDA of all components would repeat most of the STC rows, and so add nothing.
        misfit = -np.linalg.slogdet(samples.covariances)[1] - stc.log_determinants()
        extra = HLDA.initialise(samples.select(misfit >= np.quantile(misfit, 0.7))).basis[:n_extra]
        stacked = cls(np.vstack([stc.basis, extra]), np.pad(stc.coefficients, ((0, 0), (0, n_extra))))
        return stacked.update_basis(samples)

    def update_basis(self, samples: Samples) -> Self:
        """Improve all the basis vectors together by gradient ascent, and re-estimate the coefficients."""

        def direction(current: Self, gradients: Array) -> Array:
            # Each row follows its own gradient, scaled by the curvature that it would have under STC.
            weights = samples.occupancy[:, None] * (np.abs(current.coefficients) + 1e-9)
            grams = np.tensordot(weights, samples.covariances, (0, 0))
            return np.linalg.solve(grams, gradients @ current.basis[:, :, None])[:, :, 0]

        return self._gradient_ascent(samples, direction, _BASIS_ROUNDS)

    def update_coefficients(self, projected: Array, floor: Array, occupancy: Array | None = None) -> Self:
        """Maximise Q in one coefficient at a time, for a few sweeps over the basis."""
        coefficients = self.coefficients.copy()
        _coordinate_ascent(coefficients, self.covariances(), self.basis, self._floored(projected, floor))
        return replace(self, coefficients=coefficients)


@kernel
def _coordinate_ascent(coefficients: Array, covariances: Array, basis: Array, projected: Array) -> None:
    """λ_i += 1 / (a_i W a_iᵀ) − 1 / (a_i P⁻¹ a_iᵀ), the exact maximum in λ_i, which keeps P positive definite."""
    n, d = basis.shape
    covariance_times_vector = np.empty(d)
    for component in range(len(coefficients)):
        covariance = covariances[component]
        for step in range(_SWEEPS * n):
            vector, sample_variance, variance = basis[step % n], projected[component, step % n], 0.0
            for a in range(d):
                total, row = 0.0, covariance[a]
                for b in range(d):
                    total += row[b] * vector[b]
                covariance_times_vector[a] = total
                variance += total * vector[a]
            coefficients[component, step % n] += 1 / sample_variance - 1 / variance
            gain = (sample_variance - variance) / variance**2  # Sherman–Morrison
            for a in range(d):
                row, scaled = covariance[a], gain * covariance_times_vector[a]
                for b in range(d):
                    row[b] += scaled * covariance_times_vector[b]
