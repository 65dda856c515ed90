"""Symmetric matrices, packed as their upper triangles."""

import math
from functools import cache

import numpy as np

from streamunits.kernels import Array


@cache
def upper_triangle(size: int) -> tuple[Array, Array]:
    """Return the rows and columns of the entries on or above the diagonal, in row-major order."""
    rows, columns = np.triu_indices(size)
    return rows, columns


def from_triangles(triangles: Array) -> Array:
    """Unpack (n, d (d + 1) / 2) upper triangles into (n, d, d) symmetric matrices."""
    return triangles.take(_places(math.isqrt(2 * triangles.shape[1])), axis=1)


@cache
def _places(size: int) -> Array:
    rows, columns = upper_triangle(size)
    places = np.empty((size, size), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return places
