"""HLDA as a precision-matrix model (Sim & Gales 2004): STC whose last, nuisance coefficients are tied globally.

Means keep all d dimensions. `size` is the number of useful dimensions, three quarters of d unless given.
"""

from typing import Self

import numpy as np

from streamunits.acoustic.precision.base import Samples
from streamunits.acoustic.precision.stc import STC
from streamunits.kernels import Array


class HLDAPMM(STC):
    """STC in which all components share their variances, but not their means, along the nuisance dimensions."""

    name = "hlda-pmm"

    @classmethod
    def sizes(cls, d: int) -> tuple[int, int, int]:
        """Return the least, the default and the greatest number of useful dimensions."""
        return 1, max(1, 3 * d // 4), d

    @classmethod
    def _first_guess(cls, samples: Samples, size: int | None) -> Self:
        """Start from LDA, whose least discriminating directions are the nuisance."""
        d = samples.means.shape[1]
        n_useful = cls.checked_size(d, size)
        whitener = np.linalg.inv(np.linalg.cholesky(samples.average(samples.covariances)))
        _, directions = np.linalg.eigh(whitener @ between(samples) @ whitener.T)
        return cls(directions.T[::-1] @ whitener, np.ones(samples.means.shape), d - n_useful)


def between(samples: Samples) -> Array:
    """Return the covariance of the components' means."""
    centred = samples.means - samples.average(samples.means)
    return centred.T * (samples.occupancy / samples.occupancy.sum()) @ centred
