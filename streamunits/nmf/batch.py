"""The paper's batch algorithm: random starts, eq. 3 and 4 until they settle, and the lowest divergence wins."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamunits.errors import InputError, require_count
from streamunits.nmf.updates import Rows, divergence, iterate, padded
from streamunits.numerics import Array

MOST_UNITS = 4096
_CHECK_EVERY = 20


@dataclass(frozen=True)
class Factorization:
    """V ≈ activations @ dictionary."""

    dictionary: Array  # (units, features); each row sums to 1
    activations: Array  # (rows, units)
    divergence: float
    iterations: int


def factorize(
    V: Any,
    n_units: int,
    starts: int = 7,
    seed: int | None = 0,
    iterations: int = 1500,
    tolerance: float = 1e-6,
) -> Factorization:
    """Factorise a non-negative (utterances, features) array or SciPy sparse matrix.

    Each start runs for `iterations`, or until an iteration lowers the divergence by less than `tolerance` of its
    value. A tolerance of 0 runs them all.

    >>> fit = factorize([[2, 2, 0], [0, 0, 3], [1, 1, 3]], n_units=2)
    >>> (fit.activations @ fit.dictionary).round(2).tolist()
    [[2.0, 2.0, 0.0], [0.0, 0.0, 3.0], [1.0, 1.0, 3.0]]
    """
    import scipy.sparse  # slow to import, and the online learner has no use for it

    require_count("n_units", n_units, 1, MOST_UNITS)
    require_count("starts", starts, 1, 10**6)
    require_count("iterations", iterations, 1, 10**9)
    try:
        matrix = scipy.sparse.csr_array(V if scipy.sparse.issparse(V) else np.asarray(V), dtype=float, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError("V must be a matrix of numbers, (utterances, features)") from error
    matrix.sum_duplicates()
    if matrix.ndim != 2 or not (np.isfinite(matrix.data) & (matrix.data >= 0)).all() or not matrix.data.any():
        raise InputError("V must be a matrix of finite, non-negative numbers that are not all zero")
    scale = matrix.data.max()  # any units will do for V, though the kernels work in float32
    rows = Rows.of(matrix.indptr, matrix.indices, matrix.data / scale)
    rng = np.random.default_rng(seed)
    fits = (descend(rows, *random_start(matrix.shape, n_units, rng), iterations, tolerance) for _ in range(starts))
    best = min(fits, key=lambda fit: fit.divergence)
    return Factorization(
        best.dictionary.astype(float),
        best.activations.astype(float) * scale,
        best.divergence * scale,
        best.iterations,
    )


def random_start(shape: tuple[int, int], n_units: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return a strictly positive dictionary and activations for a matrix of this shape."""
    dictionary = 1 - rng.random((n_units, shape[1]), np.float32)
    return dictionary / dictionary.sum(axis=1, keepdims=True), 1 - rng.random((shape[0], n_units), np.float32)


def descend(rows: Rows, dictionary: Array, activations: Array, iterations: int, tolerance: float) -> Factorization:
    """Improve the two factors."""
    W, H, n_units = padded(dictionary.T), padded(activations), len(dictionary)
    done, current = 0, np.inf
    while done < iterations:
        stride = min(_CHECK_EVERY, iterations - done)
        iterate(rows, W, H, n_units, stride)
        done, previous, current = done + stride, current, divergence(rows, W, H)
        if tolerance and previous - current <= tolerance * stride * abs(current):
            break
    return Factorization(W[:, :n_units].T.copy(), H[:, :n_units].copy(), max(0.0, current), done)
