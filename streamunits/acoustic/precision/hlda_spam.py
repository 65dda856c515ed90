"""HLDA+SPAM (Sim & Gales 2004): SPAM inside the useful subspace of an HLDA transform.

The last basis matrix is the precision of the nuisance dimensions, and its coefficient is always 1. `size` is the
number of other matrices, which is the number of useful dimensions unless given.
"""

from typing import Self

import numpy as np

from streamunits.acoustic.precision.base import Samples
from streamunits.acoustic.precision.hlda import HLDA
from streamunits.acoustic.precision.spam import SPAM
from streamunits.kernels import Array


class HLDASPAM(SPAM):
    """SPAM precisions in HLDA's useful subspace, and one shared Gaussian in its nuisance subspace."""

    name = "hlda-spam"

    @classmethod
    def sizes(cls, d: int) -> tuple[int, int, int]:
        """Return the least, the default and the greatest number of basis matrices in the useful subspace."""
        return SPAM.sizes(HLDA.checked_size(d, None))

    @classmethod
    def initialise(cls, samples: Samples, size: int | None = None) -> Self:
        """Estimate an HLDA transform, and then a SPAM basis from the statistics in its useful subspace."""
        hlda = HLDA.initialise(samples)
        n_useful = len(hlda.basis) - hlda.n_nuisance
        useful = hlda.basis[:n_useful]
        inner = SPAM.initialise(
            Samples(samples.occupancy, samples.means @ useful.T, useful @ samples.covariances @ useful.T),
            size,
        )
        nuisance = np.tensordot(hlda.coefficients[0, n_useful:], hlda.matrices[n_useful:], 1)
        coefficients = np.pad(inner.coefficients, ((0, 0), (0, 1)), constant_values=1)
        return cls(np.array([*useful.T @ inner.basis @ useful, nuisance]), coefficients, n_nuisance=1)

    @property
    def _nuisance_projector(self) -> Array:
        return np.linalg.solve(self.basis[0] + self.basis[-1], self.basis[-1])

    @property
    def n_parameters(self) -> int:
        """The number of free parameters. Each component has its own only in the useful subspace."""
        n, d, _ = self.basis.shape
        n_useful = d - round(np.trace(self._nuisance_projector))
        shared = (n - 1) * n_useful * (n_useful + 1) // 2 + d * d + 2 * (d - n_useful)
        return len(self.coefficients) * (n_useful + n - 1) + shared

    def tie_means(self, means: Array, reference: Array) -> Array:
        """Set each mean equal to the `reference` mean in the nuisance subspace."""
        return means - (means - reference) @ self._nuisance_projector.T
