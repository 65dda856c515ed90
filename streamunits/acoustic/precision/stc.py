"""Semi-tied covariances (Sim & Gales 2004, "STC"): d basis vectors, learned row by row."""

from dataclasses import replace
from typing import Self

import numpy as np

from streamunits.acoustic.precision.base import Samples
from streamunits.acoustic.precision.rank_one import Square
from streamunits.kernels import Array

_ROUNDS = 10
_UPDATES_FROM_SCRATCH = 4


class STC(Square):
    """Gaussians whose covariances are diagonal after one shared linear transform."""

    name = "stc"

    @classmethod
    def initialise(cls, samples: Samples, size: int | None = None) -> Self:
        """Start from the structure's first guess, which for STC is the identity, and update the basis a few times."""
        precision = cls._first_guess(samples, size)
        for _ in range(_UPDATES_FROM_SCRATCH):
            precision = precision.update_basis(samples)
        return precision

    @classmethod
    def _first_guess(cls, samples: Samples, size: int | None) -> Self:
        return cls.from_variances(samples.covariances.diagonal(axis1=1, axis2=2))

    def update_basis(self, samples: Samples) -> Self:
        """Alternate the closed-form update of each basis row with that of the coefficients."""
        current = self._refitted(samples)
        for _ in range(_ROUNDS):
            basis = current.basis.copy()
            for row, gram in enumerate(current._grams(samples)):
                cofactors = np.linalg.inv(basis)[:, row]
                direction = np.linalg.solve(gram, cofactors)
                basis[row] = direction * np.sqrt(samples.occupancy.sum() / (cofactors @ direction))
            current = replace(current, basis=basis)._refitted(samples)
        return current

    def _grams(self, samples: Samples) -> Array:
        """G_i = Σ_m β_m λ_mi W_m."""
        return np.tensordot(samples.occupancy[:, None] * self.coefficients, samples.covariances, (0, 0))
