"""The multiplicative updates (Stouten, Demuynck & Van hamme 2007, section 2), for batch and online alike.

The paper's V ≈ W H has utterances as columns. Here they are rows, as in scikit-learn:

    V  values       sparse rows, (rows, features)
    W  dictionary   (units, features); each unit sums to 1, so the denominator of eq. 3 is 1
    H  activations  (rows, units)

Both updates need only the non-zero entries of a row. The kernels take W transposed, and both factors `padded`, so
that one instruction serves many units.
"""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, inlined, kernel
from streamunits.kernels.simd import LANES, above, load, spread, store, total
from streamunits.state import saved

# Keeps every entry able to grow again, and products of two clear of float32's slow subnormal range.
TINY = np.float32(1e-16)


@saved("sparse_rows", "offsets features values")
class Rows(NamedTuple):
    """Compressed sparse rows: row r has `values` at `features`, from `offsets[r]` to `offsets[r + 1]`."""

    offsets: Array
    features: Array
    values: Array

    @classmethod
    def of(cls, offsets: Array, features: Array, values: Array) -> "Rows":
        """Make rows from arrays of any numeric types, converted to the types that the kernels take."""
        return cls(offsets.astype(np.int64), features.astype(np.uint32), values.astype(np.float32))

    @classmethod
    def stack(cls, parts: "list[Rows]") -> "Rows":
        """Join several sets of rows, one below another."""
        shifts = np.cumsum([0, *(len(part.values) for part in parts)]).tolist()
        offsets = np.concatenate([[0], *(part.offsets[1:] + shift for part, shift in zip(parts, shifts, strict=False))])
        features, values = (np.concatenate([part[field] for part in parts]) for field in (1, 2))
        return cls.of(offsets, features, values)


def padded(table: Array) -> Array:
    """Return a (rows, units) table in float32, padded with empty units to a whole number of SIMD vectors."""
    out = np.zeros((len(table), (table.shape[1] + LANES - 1) // LANES * LANES), np.float32)
    out[:, : table.shape[1]] = table
    return out


@inlined
def _compare(rows: Rows, W: Array, H: Array, row: int, ratios: Array) -> None:
    """Set one row's `ratios` to V / WH."""
    width, first, last = W.shape[1], np.uint64(rows.offsets[row]), np.uint64(rows.offsets[row + 1])
    for lane in range(0, width, LANES):
        own = load(H, row * width + lane)
        for i in range(first, last):
            ratios[i] = total(own * load(W, rows.features[i] * width + lane)) + (ratios[i] if lane else np.float32(0))
    for i in range(first, last):
        ratios[i] = rows.values[i] / ratios[i]


@inlined
def _fit_row(rows: Rows, W: Array, H: Array, row: int, ratios: Array) -> None:
    """Apply eq. 3 to one row's activations, and leave V / WH in `ratios`."""
    width, first, last = W.shape[1], np.uint64(rows.offsets[row]), np.uint64(rows.offsets[row + 1])
    _compare(rows, W, H, row, ratios)
    for lane in range(0, width, LANES):
        support = spread(0)
        for i in range(first, last):
            support = support + spread(ratios[i]) * load(W, rows.features[i] * width + lane)
        store(H, row * width + lane, above(load(H, row * width + lane) * support, spread(TINY), spread(TINY)))
    _compare(rows, W, H, row, ratios)


@kernel
def iterate(rows: Rows, W: Array, H: Array, n_units: int, iterations: int) -> None:
    """Apply eq. 3 and then eq. 4, in place. Each unit's scale is moved into its activations."""
    width, ratios, support = W.shape[1], np.empty(len(rows.values), np.float32), np.zeros(W.shape, np.float32)
    masses, used = np.empty(width, np.float32), np.empty(width, np.float32)
    shrink, stretch, floor = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.float32)
    for _ in range(iterations):
        for row in range(len(H)):
            _fit_row(rows, W, H, row, ratios)
            for lane in range(0, width, LANES):
                own = load(H, row * width + lane)
                for i in range(np.uint64(rows.offsets[row]), np.uint64(rows.offsets[row + 1])):
                    place = rows.features[i] * width + lane
                    store(support, place, load(support, place) + spread(ratios[i]) * own)
        for lane in range(0, width, LANES):
            mass = use = spread(0)
            for place in range(lane, W.size, width):
                store(W, place, load(W, place) * load(support, place))
                store(support, place, spread(0))
                mass = mass + load(W, place)
            for place in range(lane, H.size, width):
                use = use + load(H, place)
            store(masses, lane, mass)
            store(used, lane, use)
            for unit in range(lane, min(lane + LANES, n_units)):
                alive, floor[unit] = masses[unit] > 0, TINY
                shrink[unit], stretch[unit] = (1 / masses[unit], masses[unit] / used[unit]) if alive else (0.0, 1.0)
            for place in range(lane, W.size, width):
                store(W, place, above(load(W, place) * load(shrink, lane), load(floor, lane), load(floor, lane)))
            for place in range(lane, H.size, width):
                store(H, place, load(H, place) * load(stretch, lane))


@kernel
def divergence(rows: Rows, W: Array, H: Array) -> float:
    """Return the generalised KL divergence between V and WH (eq. 2)."""
    ratios, masses, result = np.empty(len(rows.values), np.float32), np.zeros(W.shape[1]), 0.0
    for feature in range(len(W)):
        for unit in range(len(masses)):
            masses[unit] += W[feature, unit]
    for row in range(len(H)):
        _compare(rows, W, H, row, ratios)
        for unit in range(len(masses)):
            result += H[row, unit] * masses[unit]
    for i in range(len(ratios)):
        result += np.float64(rows.values[i]) * (np.log(max(ratios[i], TINY)) - 1.0)
    return result


@kernel
def share(rows: Rows, W: Array, H: Array, n_units: int, steps: int) -> Array:
    """Fit each row by eq. 3, then return its terms of eq. 4: each unit's share of each value, (values, units).

    A very small share goes to the other units, which keeps sums of shares sparse. Each row's part of W is first
    transposed, so that the loops run along its values.
    """
    width = W.shape[1]
    shares, least = np.zeros((len(rows.values), width), np.float32), np.float32(0.01 / width)
    for row in range(len(H)):
        first, last = rows.offsets[row], rows.offsets[row + 1]
        values, features, size, own = rows.values[first:last], rows.features[first:last], last - first, H[row]
        block, ratios = np.empty((n_units, size), np.float32), np.empty(size, np.float32)
        for i in range(size):
            for unit in range(n_units):
                block[unit, i] = W[features[i], unit]
        for step in range(steps + 1):
            for i in range(size):
                ratios[i] = 0
            for unit in range(n_units):
                activation = own[unit]
                for i in range(size):
                    ratios[i] += activation * block[unit, i]
            for i in range(size):
                ratios[i] = values[i] / ratios[i]
            for unit in range(n_units if step < steps else 0):
                support = np.float32(0)
                for i in range(size):
                    support += ratios[i] * block[unit, i]
                own[unit] = max(own[unit] * support, TINY)
        kept, out = np.zeros(size, np.float32), shares[first:last]
        for unit in range(n_units):
            activation = own[unit]
            for i in range(size):
                part = activation * block[unit, i] * ratios[i]
                block[unit, i] = part if part > least * values[i] else np.float32(0)
                kept[i] += block[unit, i]
        for i in range(size):
            factor = values[i] / max(kept[i], np.float32(1e-30))
            for unit in range(n_units):
                out[i, unit] = block[unit, i] * factor
    return shares


def explain(values: Array, block: Array) -> Array:
    """Return how much of one vector each unit explains, given W at the vector's features, (units, features)."""
    if not (size := values.sum()):
        return np.zeros(len(block))
    row = Rows.of(np.array([0, len(values)]), np.arange(len(values)), values / size)
    shares = share(row, padded(np.maximum(block.T, TINY)), padded(np.ones((1, len(block)))), len(block), 100)
    return size * shares.sum(axis=0, dtype=float)[: len(block)]
