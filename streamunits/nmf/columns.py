"""W as sparse columns that come and go."""

import numpy as np

from streamunits.numerics import Array, inlined, kernel

ROOM = 384  # entries in a column; when it is full the smallest makes way

_ROUNDING = 1e-9


class Columns:
    """How much of each feature each unit has explained. A unit's masses over their total are its column of W.

    Features are any non-negative integers. Unit k has `sizes[k]` of them, in ascending order.
    """

    def __init__(self) -> None:
        self.features: Array = np.zeros((0, ROOM), np.int32)
        self.masses: Array = np.zeros((0, ROOM))
        self.sizes = np.zeros(0, np.int64)

    def reserve(self, n_units: int) -> None:
        more = n_units - len(self.sizes)
        self.features, self.masses = (np.pad(table, ((0, more), (0, 0))) for table in (self.features, self.masses))
        self.sizes = np.pad(self.sizes, (0, more))

    def __getitem__(self, unit: int) -> tuple[Array, Array]:
        return self.features[unit, : self.sizes[unit]], self.masses[unit, : self.sizes[unit]]

    def add(self, units: Array, features: Array, shares: Array) -> None:
        """Add each share to its unit, unless that is negative. A negative share takes one back."""
        _add(self.features, self.masses, self.sizes, units, features, shares)

    def scale(self, units: Array, factors: Array) -> None:
        self.masses[units] *= factors[:, None]
        self.sizes[units[factors == 0]] = 0

    def block(self, units: Array, features: Array) -> Array:
        """Return W at these units and features."""
        return _block(self.features, self.masses, self.sizes, units, features)


@inlined
def _place(own: Array, size: int, feature: int) -> int:
    place, high = 0, size
    while place < high:
        middle = (place + high) // 2
        place, high = (middle + 1, high) if own[middle] < feature else (place, middle)
    return place


@kernel
def _block(table: Array, masses: Array, sizes: Array, units: Array, features: Array) -> Array:
    block = np.zeros((len(units), len(features)))
    for row, unit in enumerate(units):
        total = masses[unit, : sizes[unit]].sum()
        for column, feature in enumerate(features):
            place = _place(table[unit], sizes[unit], feature)
            if place < sizes[unit] and table[unit, place] == feature and total:
                block[row, column] = masses[unit, place] / total
    return block


@kernel
def _add(table: Array, masses: Array, sizes: Array, units: Array, features: Array, shares: Array) -> None:
    for i, unit in enumerate(units):
        if unit < 0:
            continue
        own, weights, size, feature, share = table[unit], masses[unit], sizes[unit], features[i], shares[i]
        place = _place(own, size, feature)
        if place < size and own[place] == feature:
            weights[place] = weights[place] + share if weights[place] + share > _ROUNDING * abs(share) else 0.0
        elif share > 0:
            free = size
            if size == ROOM:
                free, least = 0, weights[0]
                for entry in range(size):
                    if weights[entry] < least:
                        free, least = entry, weights[entry]
                place -= free < place
            step = 1 if free < place else -1
            for entry in range(free, place, step):
                own[entry], weights[entry] = own[entry + step], weights[entry + step]
            own[place], weights[place], sizes[unit] = feature, share, min(size + 1, ROOM)
