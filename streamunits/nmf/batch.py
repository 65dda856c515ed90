"""The paper's batch algorithm: iterate eq. 3 and 4 from several random starts, and keep the lowest divergence."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamunits.errors import InputError, require_count
from streamunits.kernels import Array, kernel
from streamunits.nmf.updates import TINY, Rows, divergence, iterate, padded

MOST_UNITS = 4096
_CHECK_EVERY = 20
_STEPS_AROUND_EXTRAPOLATION = 5  # the iterations before each extrapolation, and again after it
_EXTRAPOLATION = 8.0  # an extrapolation goes this many times the latest change; the factor is halved after a failure


@dataclass(frozen=True)
class Factorization:
    """The result of a factorisation, in which V ≈ activations @ dictionary."""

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
    leaps: bool = True,
) -> Factorization:
    """Factorise a non-negative (utterances, features) array or SciPy sparse matrix.

    Each start runs for `iterations`, or until an iteration lowers the divergence by less than `tolerance` of its value.
    A tolerance of 0 runs them all. With `leaps`, the factors are regularly extrapolated in the direction in which they
    are moving, which saves about half the iterations. Without it, this is exactly the paper's recipe.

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
    scale = matrix.data.max()  # rescaled, so that V may have any magnitude although the kernels work in float32
    rows = Rows.of(matrix.indptr, matrix.indices, matrix.data / scale)
    rng = np.random.default_rng(seed)
    fits = (
        descend(rows, *random_start(matrix.shape, n_units, rng), iterations, tolerance, leaps) for _ in range(starts)
    )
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


def descend(
    rows: Rows, dictionary: Array, activations: Array, iterations: int, tolerance: float, leaps: bool = False
) -> Factorization:
    """Apply the multiplicative updates from these initial factors. The other arguments are those of `factorize`."""
    W, H, n_units = padded(dictionary.T), padded(activations), len(dictionary)
    done, current, length = 0, np.inf, _EXTRAPOLATION
    while done < iterations:
        previous, stride = current, min(_CHECK_EVERY, iterations - done)
        if leaps and done and stride >= 2 * _STEPS_AROUND_EXTRAPOLATION:
            earlier, stride = (W.copy(), H.copy()), 2 * _STEPS_AROUND_EXTRAPOLATION
            iterate(rows, W, H, n_units, _STEPS_AROUND_EXTRAPOLATION)
            far_w, far_h = (_extrapolate(*pair, length) for pair in zip(earlier, (W, H), strict=True))
            iterate(rows, far_w, far_h, n_units, _STEPS_AROUND_EXTRAPOLATION)
            if (current := divergence(rows, far_w, far_h)) < previous:
                W, H = far_w, far_h
            else:
                current, length = divergence(rows, W, H), max(length / 2, 2**-24)
        else:
            iterate(rows, W, H, n_units, stride)
            current = divergence(rows, W, H)
        done += stride
        if tolerance and previous - current <= tolerance * stride * abs(current):
            break
    return Factorization(W[:, :n_units].T.copy(), H[:, :n_units].copy(), max(0.0, current), done)


@kernel
def _extrapolate(earlier: Array, now: Array, length: float) -> Array:
    """Extrapolate each entry by its latest ratio of change, raised to the power `length`. Padding stays 0.

    `length` is a power of two, so the power needs only squares or square roots, which can be vectorised.
    """
    before, after, far = earlier.ravel(), now.ravel(), np.empty(now.size, np.float32)
    for i in range(len(far)):
        far[i] = min(max(after[i] / max(before[i], TINY), np.float32(0.5)), np.float32(2))
    for _ in range(abs(round(np.log2(length)))):
        for i in range(len(far)):
            far[i] = far[i] * far[i] if length > 1 else np.sqrt(far[i])
    for i in range(len(far)):
        far[i] = max(after[i] * far[i], TINY) if after[i] > 0 else np.float32(0)
    return far.reshape(now.shape)
