"""W as a sparse table that grows as features arrive."""

from typing import NamedTuple

import numpy as np

from streamunits.nmf.updates import TINY
from streamunits.numerics import Array, kernel

_ROUNDING = 1e-9  # the most that it leaves of an entry whose shares have all been taken back


class Table(NamedTuple):
    """Feature f has `sizes[f]` entries from `starts[f]` on, with room for `rooms[f]`."""

    starts: Array
    sizes: Array
    rooms: Array
    units: Array
    masses: Array
    totals: Array  # for each unit


class SparseDictionary:
    """How much of each feature each unit has explained. A unit's masses over their total are its column of W.

    Entries are listed by feature, so the work for one vector follows the entries that it touches.
    """

    def __init__(self, masses: Array) -> None:
        """Start from a dense (units, features) array, with any number of units."""
        features, units = np.nonzero(masses.T)
        sizes = np.bincount(features, minlength=masses.shape[1])
        self.table = Table(
            np.cumsum(sizes) - sizes,
            sizes,
            sizes.copy(),
            units.astype(np.int32),
            masses[units, features],
            masses.sum(axis=1),
        )
        self._used = len(units)

    @property
    def totals(self) -> Array:
        return self.table.totals

    def reserve(self, n_features: int) -> None:
        """Make room for features numbered below `n_features`."""
        table = self.table
        if n_features > len(table.starts):
            starts, sizes, rooms = (np.pad(column, (0, 2 * n_features - len(column))) for column in table[:3])
            self.table = table._replace(starts=starts, sizes=sizes, rooms=rooms)

    def block(self, features: Array, smoothing: float) -> Array:
        """Return W at these features, (units, features), with `smoothing` added to every mass."""
        return _block(self.table, features, smoothing)

    def add(self, features: Array, shares: Array, factor: float) -> None:
        """Add `factor` times a (units, features) block. A negative factor takes shares back."""
        needed = self._used + 4 * shares.size  # the most that moving every feature's run could take
        if needed > len(self.table.units):
            units, masses = (np.pad(column, (0, 2 * needed - len(column))) for column in self.table[3:5])
            self.table = self.table._replace(units=units, masses=masses)
        self._used = _add(self.table, self._used, features, shares, factor)

    def dense(self, n_features: int) -> Array:
        """Return the masses, (units, features)."""
        return _dense(self.table, n_features)


@kernel
def _block(table: Table, features: Array, smoothing: float) -> Array:
    starts, sizes, _, units, masses, totals = table
    scales = np.empty(len(totals))
    block = np.empty((len(totals), len(features)), np.float32)
    for unit in range(len(totals)):
        scales[unit] = 1 / (max(totals[unit], 0.0) + smoothing * len(features) + 1e-300)
        block[unit, :] = max(smoothing * scales[unit], TINY)
    for i, feature in enumerate(features):
        for entry in range(starts[feature], starts[feature] + sizes[feature]):
            block[units[entry], i] += masses[entry] * scales[units[entry]]
    return block


@kernel
def _add(table: Table, used: int, features: Array, shares: Array, factor: float) -> int:
    starts, sizes, rooms, units, masses, totals = table
    places = np.full(len(totals), -1)
    for i, feature in enumerate(features):
        for place in range(sizes[feature]):
            places[units[starts[feature] + place]] = place
        for unit in range(len(totals)):
            share = factor * shares[unit, i]
            if places[unit] >= 0:
                entry = starts[feature] + places[unit]
                share = share if masses[entry] + share > _ROUNDING * abs(share) else -masses[entry]
                masses[entry] += share
                totals[unit] += share
                places[unit] = -1
            elif share > 0:
                if sizes[feature] == rooms[feature]:  # move to a larger run at the end
                    for place in range(sizes[feature]):
                        units[used + place] = units[starts[feature] + place]
                        masses[used + place] = masses[starts[feature] + place]
                    starts[feature], rooms[feature] = used, min(2 * sizes[feature] + 2, len(totals))
                    used += rooms[feature]
                entry = starts[feature] + sizes[feature]
                units[entry], masses[entry] = unit, share
                sizes[feature] += 1
                totals[unit] += share
    return used


@kernel
def _dense(table: Table, n_features: int) -> Array:
    dense = np.zeros((len(table.totals), n_features))
    for feature in range(n_features):
        for entry in range(table.starts[feature], table.starts[feature] + table.sizes[feature]):
            dense[table.units[entry], feature] = table.masses[entry]
    return dense
