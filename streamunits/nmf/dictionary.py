"""W as a sparse table that grows as features arrive."""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, kernel
from streamunits.kernels.simd import LANES, load, store
from streamunits.nmf.updates import TINY, Rows, divergence, share
from streamunits.state import saved

_STEPS = 10
_SMOOTHING = 1e-4  # of a vector's total; lets any unit take up any feature
_NO_SHARES = np.zeros((0, LANES), np.float32)
_ROUNDING = 1e-9  # the most that it leaves of an entry whose shares have all been taken back


@saved("sparse_table", "starts sizes rooms units masses totals")
class Table(NamedTuple):
    """Feature f has `sizes[f]` entries from `starts[f]` on, with room for `rooms[f]`."""

    starts: Array
    sizes: Array
    rooms: Array
    units: Array
    masses: Array
    totals: Array  # for each unit


@saved("sparse_dictionary", "table", used="_used")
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

    def block(self, features: Array) -> Array:
        """Return W at these features, (units, features)."""
        return _block(self.table, features, 0.0)[:, : len(self.totals)].T

    def absorb(self, rows: Rows, activations: Array, size: float, earlier: Array = _NO_SHARES) -> tuple[Array, float]:
        """Divide rows that sum to 1 among the units, and add `size` times their shares.

        Any `earlier` shares are taken back first, so that the rows cannot vouch for their own earlier division.
        Return the new shares and the divergence.
        """
        needed = self._used + 4 * len(rows.values) * len(self.totals)  # the most that moving every run could take
        if needed > len(self.table.units):
            units, masses = (np.pad(column, (0, 2 * needed - len(column))) for column in self.table[3:5])
            self.table = self.table._replace(units=units, masses=masses)
        shares, misfit, self._used = _absorb(*self.table, self._used, *rows, activations, size, earlier)
        return shares, misfit

    def scale(self, factor: float) -> None:
        self.table.masses[: self._used] *= factor
        self.table.totals[:] *= factor

    def dense(self, n_features: int) -> Array:
        """Return the masses, (units, features)."""
        return _dense(self.table, n_features)


@kernel
def _absorb(
    starts: Array,
    sizes: Array,
    rooms: Array,
    units: Array,
    masses: Array,
    totals: Array,
    used: int,
    offsets: Array,
    features: Array,
    values: Array,
    activations: Array,
    size: float,
    earlier: Array,
) -> tuple[Array, float, int]:
    table = Table(starts, sizes, rooms, units, masses, totals)
    if len(earlier):
        used = _add(table, used, features, earlier, -size)
        for own in activations:  # lifted off zero, where multiplicative updates would take too long to move them
            lift = 0.0
            for unit in range(len(totals)):
                lift += 0.1 * own[unit] / len(totals)
            for unit in range(len(totals)):
                own[unit] += lift
    rows, block = (
        Rows(offsets, np.arange(len(values), dtype=np.uint32), values),
        _block(table, features, _SMOOTHING * size),
    )
    shares = share(rows, block, activations, _STEPS)
    return shares, divergence(rows, block, activations), _add(table, used, features, shares, size)


@kernel
def _block(table: Table, features: Array, smoothing: float) -> Array:
    """Return W at these features, transposed and padded, with `smoothing` added to every mass."""
    starts, sizes, _, units, masses, totals = table
    scales, width = np.empty(len(totals)), (len(totals) + LANES - 1) // LANES * LANES
    block, floor = np.empty((len(features), width), np.float32), np.zeros(width, np.float32)
    for unit in range(len(totals)):
        scales[unit] = 1 / (max(totals[unit], 0.0) + smoothing * len(features) + 1e-300)
        floor[unit] = max(smoothing * scales[unit], TINY)
    for i, feature in enumerate(features):
        for lane in range(0, width, LANES):
            store(block, i * width + lane, load(floor, lane))
        for entry in range(starts[feature], starts[feature] + sizes[feature]):
            block[i, units[entry]] += masses[entry] * scales[units[entry]]
    return block


@kernel
def _add(table: Table, used: int, features: Array, shares: Array, factor: float) -> int:
    starts, sizes, rooms, units, masses, totals = table
    places = np.full(len(totals), -1)
    for i, feature in enumerate(features):
        for place in range(sizes[feature]):
            places[units[starts[feature] + place]] = place
        for unit in range(len(totals)):
            share = factor * shares[i, unit]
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
