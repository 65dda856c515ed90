"""SPAM (Sim & Gales 2004): the basis matrices are any symmetric matrices, and `basis` is (n, d, d).

`size` is n, which is d unless given.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from streamunits.acoustic.precision.base import Precision, Samples
from streamunits.kernels import Array
from streamunits.kernels.symmetric import upper_triangle

_STEPS = 5
_BASIS_ROUNDS = 3
_SHRINKAGE_FRAMES_PER_DIMENSION = 2.0


class SPAM(Precision):
    """The subspace for precision and mean model. Here only the precisions are confined to a subspace."""

    name = "spam"

    @classmethod
    def sizes(cls, d: int) -> tuple[int, int, int]:
        """Return the least, the default and the greatest number of basis matrices."""
        return 1, d, d * (d + 1) // 2

    @property
    def matrices(self) -> Array:
        """Every S_i, (n, d, d), which is the basis itself."""
        return self.basis

    @property
    def n_parameters(self) -> int:
        """The number of free parameters. Each symmetric basis matrix has d(d + 1)/2."""
        n, d, _ = self.basis.shape
        return super().n_parameters - n * d * (d - 1) // 2

    @classmethod
    def initialise(cls, samples: Samples, size: int | None = None) -> Self:
        """Take the average precision, then the top singular vectors of how the inverse covariances differ from it."""
        n_components, d = samples.means.shape
        n = cls.checked_size(d, size)
        pooled = samples.average(samples.covariances)
        whitener = np.linalg.inv(np.linalg.cholesky(pooled))
        whitened = whitener @ samples.covariances @ whitener.T
        # The inverse of a covariance from few frames is unstable, so each is shrunk towards the average. Its overall
        # scale is divided out, because the first basis matrix models that.
        scales = np.trace(whitened, axis1=1, axis2=2) / d
        shrinkage = (_SHRINKAGE_FRAMES_PER_DIMENSION * d / (samples.occupancy + 1e-9))[:, None, None]
        inverses = np.linalg.inv((whitened / scales[:, None, None] + shrinkage * np.eye(d)) / (1 + shrinkage))
        inverses /= np.trace(inverses, axis1=1, axis2=2)[:, None, None]
        rows, columns = upper_triangle(d)
        lengths = np.where(rows == columns, 1, np.sqrt(2))
        packed = (inverses - np.eye(d) / d)[:, rows, columns] * lengths * np.sqrt(samples.occupancy)[:, None]
        identity = (rows == columns) / np.sqrt(d)
        scatter = packed.T @ packed
        vectors = np.linalg.eigh(scatter + (1 + np.trace(scatter)) * np.outer(identity, identity))[1].T[::-1][:n]
        vectors[0] = identity * np.sqrt(d)
        basis = np.zeros((n, d, d))
        basis[:, rows, columns] = basis[:, columns, rows] = vectors / lengths
        coefficients = np.zeros((n_components, n))
        coefficients[:, 0] = 1 / scales
        return cls(whitener.T @ basis @ whitener, coefficients)._refitted(samples).update_basis(samples)

    def update_basis(self, samples: Samples) -> Self:
        """Improve the basis matrices by preconditioned gradient ascent, and re-estimate the coefficients."""

        def direction(current: Self, gradients: Array) -> Array:
            free = len(current.basis) - current.n_nuisance
            relative = current.coefficients[:, :free] / current.coefficients[:, :1]
            gram = relative.T * samples.occupancy @ relative
            gram += 1e-6 * gram[0, 0] * np.eye(free)
            # The first matrix is the typical precision. It also keeps HLDA+SPAM inside its subspace.
            natural = current.basis[0] @ gradients[:free] @ current.basis[0]
            change = np.zeros_like(current.basis)
            change[:free] = np.tensordot(np.linalg.inv(gram), natural, 1)
            return (change + change.swapaxes(1, 2)) / 2

        return self._gradient_ascent(samples, direction, _BASIS_ROUNDS)

    def update_coefficients(self, projected: Array, floor: Array, occupancy: Array | None = None) -> Self:
        """Take conjugate-gradient steps, each short enough to stay positive definite."""
        free = len(self.basis) - self.n_nuisance
        # Under SPAM, tr(S_i W) is not a variance and cannot be floored. Adding the floor to W works for any basis.
        projected = projected + self.traces(floor[None])
        typical = np.linalg.solve(self.basis[0] + self.basis[free:].sum(axis=0), self.basis[:free])
        preconditioner = np.linalg.pinv(np.tensordot(typical, typical, ([1, 2], [2, 1])), hermitian=True)
        current, last_slope = self, np.ones((len(projected), 1))
        search = last_newton = np.zeros((len(projected), free))
        for _ in range(_STEPS):
            covariances = current.covariances()
            gradient = (current.traces(covariances) - projected)[:, :free]
            newton = gradient @ preconditioner
            search = newton + np.maximum(0, _dot(gradient, newton - last_newton) / last_slope) * search
            last_newton, last_slope = newton, _dot(gradient, newton) + 1e-300
            relative = covariances @ np.tensordot(search, self.basis[:free], 1)
            curvature = np.einsum("mab,mba->m", relative, relative)[:, None] + 1e-300
            slope = _dot(gradient, search)
            step = slope / curvature / (1 + np.abs(slope) / np.sqrt(curvature))
            change = np.pad(step * search, ((0, 0), (0, self.n_nuisance)))
            current = replace(current, coefficients=current.coefficients + change)
        return current


def _dot(a: Array, b: Array) -> Array:
    return (a * b).sum(axis=1, keepdims=True)
