"""HLDA (Sim & Gales 2004): in the nuisance dimensions, all components share one mean and one variance."""

from typing import Self

import numpy as np

from streamunits.acoustic.precision.base import Samples
from streamunits.acoustic.precision.hlda_pmm import HLDAPMM, between
from streamunits.kernels import Array


class HLDA(HLDAPMM):
    """Heteroscedastic linear discriminant analysis. The last `n_nuisance` basis vectors are the nuisance dimensions."""

    name = "hlda"

    @property
    def _nuisance(self) -> slice:
        return slice(len(self.basis) - self.n_nuisance, None)

    @property
    def n_parameters(self) -> int:
        """The number of free parameters. The shared nuisance means count once."""
        return super().n_parameters - (len(self.coefficients) - 1) * self.n_nuisance

    def tie_means(self, means: Array, reference: Array) -> Array:
        """Set each mean equal to the `reference` mean along the nuisance dimensions."""
        nuisance = self._nuisance
        return means - (means - reference) @ self.basis[nuisance].T @ np.linalg.inv(self.basis).T[nuisance]

    def _refitted(self, samples: Samples) -> Self:
        projected = self.traces(samples.covariances)
        projected[:, self._nuisance] += self.traces(between(samples)[None])[:, self._nuisance]
        return self.update_coefficients(projected, np.zeros_like(self.basis), samples.occupancy)

    def _grams(self, samples: Samples) -> Array:
        # The nuisance rows see the covariance of all the data, and not just that within components.
        grams = super()._grams(samples)
        grams[self._nuisance] += (samples.occupancy @ self.coefficients)[self._nuisance, None, None] * between(samples)
        return grams
