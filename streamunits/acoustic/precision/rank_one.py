"""Structures whose basis matrices are S_i = a_iᵀ a_i, with the vectors a_i as the rows of `basis`."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from streamunits.acoustic.precision.base import Precision
from streamunits.kernels import Array


class RankOne(Precision):
    @property
    def rank_one_basis(self) -> Array:
        return self.basis.reshape(-1, self.basis.shape[-1])

    @cached_property
    def matrices(self) -> Array:
        return self.rank_one_basis[:, :, None] * self.rank_one_basis[:, None, :]

    def project(self, vectors: Array) -> Array:
        return np.square(vectors @ self.rank_one_basis.T.astype(vectors.dtype))

    def times(self, vectors: Array) -> Array:
        return (vectors @ self.rank_one_basis.T * self.coefficients) @ self.rank_one_basis

    def sandwich(self, middle: Array, rights: Array) -> Array:
        rows = (self.rank_one_basis @ middle).astype(rights.dtype)
        return self.rank_one_basis.T @ np.matmul(rows[:, None, :], rights)[:, 0]

    def _floored(self, projected: Array, floor: Array) -> Array:
        return np.maximum(projected, (self.rank_one_basis @ floor * self.rank_one_basis).sum(axis=1))


class Square(RankOne):
    """With d basis vectors, each coefficient is the inverse of a variance."""

    @classmethod
    def from_variances(cls, variances: Array) -> Self:
        return cls(np.eye(variances.shape[1]), 1 / variances)

    def projected_covariances(self) -> Array:
        return 1 / self.coefficients

    def log_determinants(self) -> Array:
        return np.log(self.coefficients).sum(axis=1) + 2 * np.linalg.slogdet(self.basis)[1]

    def update_coefficients(self, projected: Array, floor: Array, occupancy: Array | None = None) -> Self:
        variances = self._floored(projected, floor)
        if self.n_nuisance:
            shared = np.s_[:, -self.n_nuisance :]
            variances[shared] = (
                1 / self.coefficients[shared] if occupancy is None else np.average(variances[shared], 0, occupancy)
            )
        return replace(self, coefficients=1 / variances)
