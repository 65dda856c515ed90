"""Diagonal precision matrices: the basis is the coordinate axes."""

from typing import Self

from streamunits.acoustic.precision.base import Samples
from streamunits.acoustic.precision.rank_one import Square


class Diagonal(Square):
    name = "diagonal"

    @classmethod
    def initialise(cls, samples: Samples, size: int | None = None) -> Self:
        return cls.from_variances(samples.covariances.diagonal(axis1=1, axis2=2))

    def update_basis(self, samples: Samples) -> Self:
        return self._refitted(samples)

    @property
    def n_parameters(self) -> int:
        return super().n_parameters - self.basis.size
