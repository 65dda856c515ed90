"""Diagonal precision matrices: the basis is the coordinate axes."""

from typing import Self

from streamunits.acoustic.precision.base import Samples
from streamunits.acoustic.precision.rank_one import Square


class Diagonal(Square):
    """Gaussians with diagonal covariance matrices."""

    name = "diagonal"

    @classmethod
    def initialise(cls, samples: Samples, size: int | None = None) -> Self:
        """Invert the sample variances. `size` is ignored."""
        return cls.from_variances(samples.covariances.diagonal(axis1=1, axis2=2))

    def update_basis(self, samples: Samples) -> Self:
        """Re-estimate only the coefficients, since the basis is fixed."""
        return self._refitted(samples)

    @property
    def n_parameters(self) -> int:
        """The number of free parameters, which excludes the fixed basis."""
        return super().n_parameters - self.basis.size
