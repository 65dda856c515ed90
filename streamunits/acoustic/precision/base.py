"""The interface of a precision structure (Sim & Gales 2004, "Structured Precision Matrix Approximations").

    P_m = Σ_i λ_mi S_i
    Q   = ½ Σ_m β_m (log |P_m| − Σ_i λ_mi tr(S_i W_m))

    λ    coefficients  (components, n)
    S_i  the i-th basis matrix, held in `basis` in the structure's own form
    β    occupancy     (components,)
    W    covariances   (components, d, d)

Scoring, training and adaptation use nothing but these methods. The bodies given here work on dense matrices and
suit any structure; a structure overrides those for which it has something faster.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from streamunits.errors import require_count
from streamunits.kernels import Array
from streamunits.kernels.symmetric import upper_triangle

_MAX_STEP_HALVINGS = 8


@dataclass(frozen=True)
class Samples:
    """Each component's occupancy, sample mean, and full sample covariance about that mean."""

    occupancy: Array
    means: Array
    covariances: Array

    def floored(self, floor: Array) -> "Samples":
        """Raise each covariance until it is at least the (d, d) `floor` in every direction."""
        root = np.linalg.cholesky(floor)
        whitener = np.linalg.inv(root)
        values, vectors = np.linalg.eigh(whitener @ self.covariances @ whitener.T)
        vectors = root @ vectors
        return replace(self, covariances=vectors * np.maximum(values, 1)[:, None, :] @ vectors.swapaxes(1, 2))

    def select(self, components: Array) -> "Samples":
        """Return the statistics of the components given by an index array or a mask."""
        return Samples(self.occupancy[components], self.means[components], self.covariances[components])

    def average(self, values: Array) -> Array:
        """Return the occupancy-weighted mean of `values`, whose first axis runs over the components."""
        return np.tensordot(self.occupancy / self.occupancy.sum(), values, 1)


@dataclass(frozen=True)
class Precision(ABC):
    """The precision matrices of a set of Gaussians. Updates return a new set, always positive definite."""

    name: ClassVar[str]

    basis: Array
    coefficients: Array
    n_nuisance: int = 0  # the last basis matrices, whose coefficients all components share

    @classmethod
    @abstractmethod
    def initialise(cls, samples: Samples, size: int | None = None) -> Self:
        """Build the structure from floored full statistics. `size` is the structure's one free dimension."""

    @classmethod
    def sizes(cls, d: int) -> tuple[int, int, int]:
        """Return the least, the default and the greatest `size` for d features."""
        return d, d, d

    @classmethod
    def checked_size(cls, d: int, size: int | None) -> int:
        """Return `size`, or the default if it is None. Raises `InputError` if it is out of range for d features."""
        least, default, greatest = cls.sizes(d)
        size = default if size is None else size
        require_count(f"the size of {cls.name} for {d} features", size, least, greatest)
        return size

    @abstractmethod
    def update_basis(self, samples: Samples) -> Self:
        """Increase Q by updating both the basis and the coefficients, given floored full statistics."""

    @abstractmethod
    def update_coefficients(self, projected: Array, floor: Array, occupancy: Array | None = None) -> Self:
        """Increase Q given only the projected statistics tr(S_i W_m), under a (d, d) variance floor.

        Shared coefficients are updated only if `occupancy` is given, which says that the statistics represent the
        whole model.
        """

    @property
    @abstractmethod
    def matrices(self) -> Array:
        """Every S_i, (n, d, d)."""

    @property
    def rank_one_basis(self) -> Array | None:
        """The rows a_i, if every S_i is a_iᵀ a_i."""
        return None

    @property
    def n_parameters(self) -> int:
        """The number of free parameters in the means, the coefficients and the basis."""
        n_components, n = self.coefficients.shape
        return n_components * (self.matrices.shape[1] + n - self.n_nuisance) + self.n_nuisance + self.basis.size

    def tie_means(self, means: Array, reference: Array) -> Array:
        """Set each mean equal to the `reference` mean along the nuisance directions, if the structure ties any."""
        return means

    def project(self, vectors: Array) -> Array:
        """Return xᵀ S_i x for each row x, (rows, n)."""
        rows, columns = upper_triangle(vectors.shape[1])
        packed = self._packed.astype(vectors.dtype)
        blocks = np.array_split(vectors, len(vectors) // 512 + 1)
        return np.concatenate([(packed @ (block.T[rows] * block.T[columns])).T for block in blocks])

    @cached_property
    def _packed(self) -> Array:
        rows, columns = upper_triangle(self.matrices.shape[1])
        return self.matrices[:, rows, columns] * np.where(rows == columns, 1, 2)

    def traces(self, covariances: Array) -> Array:
        """Return tr(S_i W) for each W, (components, n)."""
        return np.tensordot(covariances, self.matrices, ([1, 2], [1, 2]))

    def dense(self) -> Array:
        """Return every P_m, (components, d, d)."""
        return np.tensordot(self.coefficients, self.matrices, 1)

    def covariances(self) -> Array:
        """Return every covariance matrix P_m⁻¹, (components, d, d)."""
        return np.linalg.inv(self.dense())

    def projected_covariances(self) -> Array:
        """Return the projected statistics that the model itself expects, tr(S_i P_m⁻¹)."""
        return self.traces(self.covariances())

    def times(self, vectors: Array) -> Array:
        """Return P_m x_m, given one row x_m for each component."""
        return np.matmul(self.dense(), vectors[:, :, None])[:, :, 0]

    def sandwich(self, middle: Array, rights: Array) -> Array:
        """Return Σ_i S_i · middle · rights[i], the quadratic term of a feature transform's gradient."""
        return np.matmul(self.matrices, middle.astype(rights.dtype) @ rights).sum(axis=0)

    def log_determinants(self) -> Array:
        """Return log |P_m|. Raises `LinAlgError` unless all are positive definite."""
        return 2 * np.log(np.linalg.cholesky(self.dense()).diagonal(axis1=1, axis2=2)).sum(axis=1)

    def objective(self, samples: Samples) -> float:
        """Return the maximum-likelihood auxiliary function Q of the module's docstring."""
        fit = (self.coefficients * self.traces(samples.covariances)).sum(axis=1)
        return float(samples.occupancy @ (self.log_determinants() - fit)) / 2

    def select(self, components: Array) -> Self:
        """Return the precisions of the given components, which may repeat, with the same basis."""
        return replace(self, coefficients=self.coefficients[components])

    def _refitted(self, samples: Samples) -> Self:
        """Re-estimate the coefficients from full statistics that are already floored, keeping the basis."""
        no_floor = np.zeros(samples.covariances.shape[1:])
        return self.update_coefficients(self.traces(samples.covariances), no_floor, samples.occupancy)

    def _gradient_ascent(self, samples: Samples, direction: Callable[[Self, Array], Array], rounds: int) -> Self:
        """Improve the basis by gradient ascent, shortening any step that lowers Q or loses definiteness.

        `direction` turns the gradients Σ_m β_m λ_mi (P_m⁻¹ − W_m) into a change of `basis`.
        """
        current, length = self._refitted(samples), 1.0
        for _ in range(rounds):
            weights = samples.occupancy[:, None] * current.coefficients
            change = direction(current, np.tensordot(weights, current.covariances() - samples.covariances, (0, 0)))
            to_beat = current.objective(samples)
            for _ in range(_MAX_STEP_HALVINGS):
                trial = replace(current, basis=current.basis + length * change)
                try:
                    if trial.objective(samples) > to_beat:
                        current = trial
                        break
                except np.linalg.LinAlgError:
                    pass
                length /= 2
        return current._refitted(samples)
