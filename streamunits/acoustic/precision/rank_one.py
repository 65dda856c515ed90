"""Structures whose basis matrices are S_i = a_iᵀ a_i, with the vectors a_i as the rows of `basis`."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from streamunits.acoustic.precision.base import Precision
from streamunits.kernels import Array


class RankOne(Precision):
    """The base of structures with rank-one basis matrices, for which most products need only the vectors."""

    @property
    def rank_one_basis(self) -> Array:
        """The basis vectors a_i as rows, (n, d)."""
        return self.basis.reshape(-1, self.basis.shape[-1])

    @cached_property
    def matrices(self) -> Array:
        """Every S_i = a_iᵀ a_i, (n, d, d)."""
        return self.rank_one_basis[:, :, None] * self.rank_one_basis[:, None, :]

    def project(self, vectors: Array) -> Array:
        """Return (a_i · x)² for each row x, (rows, n)."""
        return np.square(vectors @ self.rank_one_basis.T.astype(vectors.dtype))

    def times(self, vectors: Array) -> Array:
        """Return P_m x_m for each component, without forming P_m."""
        return (vectors @ self.rank_one_basis.T * self.coefficients) @ self.rank_one_basis

    def sandwich(self, middle: Array, rights: Array) -> Array:
        """Return Σ_i S_i · middle · rights[i], without forming S_i."""
        rows = (self.rank_one_basis @ middle).astype(rights.dtype)
        return self.rank_one_basis.T @ np.matmul(rows[:, None, :], rights)[:, 0]

    def _floored(self, projected: Array, floor: Array) -> Array:
        return np.maximum(projected, (self.rank_one_basis @ floor * self.rank_one_basis).sum(axis=1))


class Square(RankOne):
    """With d basis vectors, each coefficient is the inverse of a variance."""

    @classmethod
    def from_variances(cls, variances: Array) -> Self:
        """Return the diagonal precisions of (components, d) variances, with the identity as their basis."""
        return cls(np.eye(variances.shape[1]), 1 / variances)

    def projected_covariances(self) -> Array:
        """Return each component's variance along each basis vector, (components, d)."""
        return 1 / self.coefficients

    def log_determinants(self) -> Array:
        """Return log |P_m| = Σ_i log λ_mi + 2 log |det A|, where A is the basis."""
        return np.log(self.coefficients).sum(axis=1) + 2 * np.linalg.slogdet(self.basis)[1]

    def update_coefficients(self, projected: Array, floor: Array, occupancy: Array | None = None) -> Self:
        """Invert the floored variances. Nuisance variances are pooled given `occupancy`, and otherwise kept."""
        variances = self._floored(projected, floor)
        if self.n_nuisance:
            shared = np.s_[:, -self.n_nuisance :]
            variances[shared] = (
                1 / self.coefficients[shared] if occupancy is None else np.average(variances[shared], 0, occupancy)
            )
        return replace(self, coefficients=1 / variances)
