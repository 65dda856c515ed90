"""The multiplicative updates (Stouten, Demuynck & Van hamme 2007, section 2), for batch and online alike.

The paper's V ≈ W H has utterances as columns. Here they are rows, as in scikit-learn:

    V  values       sparse rows, (rows, features)
    W  dictionary   (units, features); each unit sums to 1, so the denominator of eq. 3 is 1
    H  activations  (rows, units)

Both updates need only the non-zero entries of a row, and the block of W at those features.
"""

from typing import NamedTuple

import numpy as np

from streamunits.numerics import Array, kernel

# Keeps every entry able to grow again, and products of two clear of float32's slow subnormal range.
TINY = np.float32(1e-16)


class Rows(NamedTuple):
    """Compressed sparse rows: row r has `values` at `features`, from `offsets[r]` to `offsets[r + 1]`."""

    offsets: Array
    features: Array
    values: Array

    @classmethod
    def of(cls, offsets: Array, features: Array, values: Array) -> "Rows":
        return cls(offsets.astype(np.int64), features.astype(np.uint32), values.astype(np.float32))

    @classmethod
    def stack(cls, parts: "list[Rows]") -> "Rows":
        offsets = np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)]))
        features, values = (np.concatenate([part[field] for part in parts]) for field in (1, 2))
        return cls.of(offsets, features, values)


@kernel
def compare(values: Array, block: Array, activations: Array, ratios: Array) -> None:
    """Set `ratios` to V / WH for one row."""
    length = len(values)
    for i in range(length):
        ratios[i] = 0
    for unit in range(len(activations)):
        weights, activation = block[unit], activations[unit]
        for i in range(length):
            ratios[i] += activation * weights[i]
    for i in range(length):
        ratios[i] = values[i] / ratios[i]


@kernel
def fit_row(values: Array, block: Array, activations: Array, ratios: Array, steps: int) -> None:
    """Apply eq. 3 `steps` times to one row's activations, and leave V / WH in `ratios`."""
    for _ in range(steps):
        compare(values, block, activations, ratios)
        for unit in range(len(activations)):
            weights, support = block[unit], np.float32(0)
            for i in range(len(values)):
                support += weights[i] * ratios[i]
            activations[unit] = max(activations[unit] * support, TINY)
    compare(values, block, activations, ratios)


@kernel
def _scratch(rows: Rows, n_units: int) -> tuple[Array, Array]:
    longest = 0
    for row in range(len(rows.offsets) - 1):
        longest = max(longest, rows.offsets[row + 1] - rows.offsets[row])
    return np.empty((n_units, longest), np.float32), np.empty(longest, np.float32)


@kernel
def _gather(dictionary: Array, features: Array, block: Array) -> None:
    for unit in range(len(dictionary)):
        weights, gathered = dictionary[unit], block[unit]
        for i in range(len(features)):
            gathered[i] = weights[features[i]]


@kernel
def iterate(rows: Rows, dictionary: Array, activations: Array, iterations: int) -> None:
    """Apply eq. 3 and then eq. 4, in place. Each unit's scale is moved into its activations."""
    n_units, n_features = dictionary.shape
    block, ratios = _scratch(rows, n_units)
    # Padding lets one vector instruction add a value's support for many units.
    width = (n_units + 15) // 16 * 16
    support, padded = np.empty((n_features, width), np.float32), np.zeros(width, np.float32)
    for _ in range(iterations):
        support[:] = 0
        for row in range(len(activations)):
            first, last = rows.offsets[row], rows.offsets[row + 1]
            features, own = rows.features[first:last], activations[row]
            _gather(dictionary, features, block)
            fit_row(rows.values[first:last], block, own, ratios, 1)
            for unit in range(n_units):
                padded[unit] = own[unit]
            for i in range(len(features)):
                feature, ratio = features[i], ratios[i]
                for start in range(0, width, 16):
                    for lane in range(16):
                        column = np.uint64(start + lane)
                        support[feature, column] += ratio * padded[column]
        for unit in range(n_units):
            weights, mass, used = dictionary[unit], 0.0, 0.0
            for feature in range(n_features):
                weights[feature] *= support[feature, unit]
                mass += weights[feature]
            for row in range(len(activations)):
                used += activations[row, unit]
            if mass > 0:
                shrink, stretch = np.float32(1 / mass), np.float32(mass / used)
                for row in range(len(activations)):
                    activations[row, unit] *= stretch
            else:
                shrink = np.float32(0)
            for feature in range(n_features):
                weights[feature] = max(weights[feature] * shrink, TINY)


@kernel
def divergence(rows: Rows, dictionary: Array, activations: Array) -> float:
    """Eq. 2."""
    block, ratios = _scratch(rows, len(dictionary))
    masses = np.zeros(len(dictionary))
    for unit in range(len(dictionary)):
        for weight in dictionary[unit]:
            masses[unit] += weight
    total = 0.0
    for row in range(len(activations)):
        first, last = rows.offsets[row], rows.offsets[row + 1]
        values = rows.values[first:last]
        _gather(dictionary, rows.features[first:last], block)
        compare(values, block, activations[row], ratios)
        for i in range(len(values)):
            total += np.float64(values[i]) * (np.log(max(ratios[i], TINY)) - 1.0)
        for unit in range(len(masses)):
            total += activations[row, unit] * masses[unit]
    return total


@kernel
def share(offsets: Array, values: Array, block: Array, activations: Array, steps: int) -> Array:
    """Fit each row by eq. 3, then return its terms of eq. 4: each unit's share of each value, (units, values).

    `block` is W at the features of all the values. Slivers go to the other units, which keeps sums of shares sparse.
    """
    shares, sliver = np.empty(block.shape, np.float32), np.float32(0.01 / len(block))
    for row in range(len(activations)):
        first, last = offsets[row], offsets[row + 1]
        own, weights = values[first:last], block[:, first:last].copy()
        ratios, kept = np.empty(len(own), np.float32), np.zeros(len(own), np.float32)
        fit_row(own, weights, activations[row], ratios, steps)
        for unit in range(len(block)):
            for i in range(len(own)):
                part = activations[row, unit] * weights[unit, i] * ratios[i]
                weights[unit, i] = part if part > sliver * own[i] else np.float32(0)
                kept[i] += weights[unit, i]
        for unit in range(len(block)):
            out = shares[unit, first:]
            for i in range(len(own)):
                out[i] = weights[unit, i] * own[i] / max(kept[i], np.float32(1e-30))
    return shares
