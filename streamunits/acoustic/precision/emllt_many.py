"""EMLLT with several transforms (Sim & Gales 2004): each class of components has a basis of its own.

`basis` is (classes, n, d), and a component's coefficients are zero outside its class. `size` is the number of
classes, 4 unless given.
"""

from collections.abc import Callable
from typing import Self

import numpy as np

from streamunits.acoustic.precision.base import Samples
from streamunits.acoustic.precision.emllt import EMLLT
from streamunits.acoustic.precision.rank_one import RankOne
from streamunits.kernels import Array

MOST_TRANSFORMS = 16  # scoring and adaptation cost grows with the total number of basis vectors


class ManyEMLLT(RankOne):
    """EMLLT with a separate basis for each class of components."""

    name = "emllt-many"

    @classmethod
    def sizes(cls, d: int) -> tuple[int, int, int]:
        """Return the least, the default and the greatest number of classes."""
        return 1, 4, MOST_TRANSFORMS

    @classmethod
    def initialise(cls, samples: Samples, size: int | None = None) -> Self:
        """Form classes by repeatedly halving the class of greatest occupancy along the main axis of its means."""
        n_classes = min(cls.checked_size(samples.means.shape[1], size), len(samples.means))
        classes = [np.arange(len(samples.means))]
        while len(classes) < n_classes:
            classes.sort(key=lambda members: samples.occupancy[members].sum() * (len(members) > 1))
            members = classes.pop()
            centred = samples.means[members] - samples.means[members].mean(axis=0)
            main_axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
            classes += np.array_split(members[np.argsort(centred @ main_axis)], 2)
        return cls._joined([(members, EMLLT.initialise(samples.select(members))) for members in classes])

    @classmethod
    def _joined(cls, parts: list[tuple[Array, EMLLT]]) -> Self:
        basis = np.array([part.basis for _, part in parts])
        coefficients = np.zeros((sum(len(members) for members, _ in parts), *basis.shape[:2]))
        for number, (members, part) in enumerate(parts):
            coefficients[members, number] = part.coefficients
        return cls(basis, coefficients.reshape(len(coefficients), -1))

    def _by_class(self, rows: Array) -> Array:
        return rows.reshape(len(rows), *self.basis.shape[:2])

    def _update_each_class(self, update: Callable[[EMLLT, Array, int], EMLLT]) -> Self:
        parts, coefficients = [], self._by_class(self.coefficients)
        for number, basis in enumerate(self.basis):
            members = np.flatnonzero(coefficients[:, number].any(axis=1))
            part = EMLLT(basis, coefficients[members, number])
            parts.append((members, update(part, members, number) if len(members) else part))
        return self._joined(parts)

    @property
    def n_parameters(self) -> int:
        """The number of free parameters. A component has coefficients only for its own class's basis."""
        return len(self.coefficients) * sum(self.basis.shape[1:]) + self.basis.size

    def update_basis(self, samples: Samples) -> Self:
        """Update each class's basis from the statistics of its own components."""
        return self._update_each_class(lambda part, members, _: part.update_basis(samples.select(members)))

    def update_coefficients(self, projected: Array, floor: Array, occupancy: Array | None = None) -> Self:
        """Update each component's coefficients within its own class, as `EMLLT` does."""
        own = self._by_class(projected)
        return self._update_each_class(
            lambda part, members, number: part.update_coefficients(own[members, number], floor)
        )
