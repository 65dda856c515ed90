"""W for count vectors: how much of each feature each unit has explained."""

import numpy as np

from streamunits.kernels import Array, kernel
from streamunits.kernels.simd import LANES, load, store
from streamunits.nmf.sparse import SparseTable, added, entries, insert
from streamunits.nmf.updates import TINY, Rows, divergence, share
from streamunits.state import saved

_STEPS = 10
_SMOOTHING = 1e-4  # a fraction of a vector's total that is added to every mass, so any unit can take up any feature
_NO_SHARES = np.zeros((0, LANES), np.float32)
_ROUNDING = 1e-9


@saved("sparse_dictionary", "table totals")
class SparseDictionary:
    """W as unnormalised masses. A unit's masses, divided by their total, are its column of W.

    The table has a row for each feature, so the work for one vector depends only on the features that it has.
    """

    def __init__(self, masses: Array) -> None:
        """Start from a dense (units, features) array."""
        self.table, self.totals = SparseTable.from_dense(masses.T), masses.sum(axis=1)

    def reserve(self, n_features: int) -> None:
        """Make room for features numbered below `n_features`."""
        self.table = self.table.with_room(n_features, 0)

    def block(self, features: Array) -> Array:
        """Return W at these features, (units, features)."""
        return _block(self.table, self.totals, features, 0.0)[:, : len(self.totals)].T

    def absorb(
        self, rows: Rows, activations: Array, size: float, earlier: Array = _NO_SHARES, scored: bool = False
    ) -> tuple[Array, float]:
        """Divide rows that sum to 1 among the units, and add `size` times their shares.

        Any `earlier` shares are taken back first, so that the rows' earlier division does not bias the new one.
        Return the new shares, and the divergence if it is to be `scored`.
        """
        self.table = self.table.with_room(0, len(rows.values))
        return _absorb(*self.table, self.totals, *rows, activations, size, earlier, scored)

    def scale(self, factor: float) -> None:
        """Multiply all the masses."""
        self.table.scale(factor)
        self.totals *= factor

    def dense(self, n_features: int) -> Array:
        """Return the masses, (units, features)."""
        return self.table.dense(np.arange(n_features)).T


@kernel
def _absorb(
    runs: Array,
    units: Array,
    masses: Array,
    used: Array,
    n_units: int,
    totals: Array,
    offsets: Array,
    features: Array,
    values: Array,
    activations: Array,
    size: float,
    earlier: Array,
    scored: bool,
) -> tuple[Array, float]:
    """Do the work of `absorb`. The table and rows come as separate fields, which numba passes faster than tuples."""
    table = SparseTable(runs, units, masses, used, n_units)
    if len(earlier):
        _add(table, totals, features, earlier, -size)
        for own in activations:  # lifted off zero, where multiplicative updates would take too long to move them
            lift = 0.0
            for unit in range(n_units):
                lift += 0.1 * own[unit] / n_units
            for unit in range(n_units):
                own[unit] += lift
    rows = Rows(offsets, np.arange(len(values), dtype=np.uint32), values)
    block = _block(table, totals, features, _SMOOTHING * size)
    shares = share(rows, block, activations, n_units, _STEPS)
    _add(table, totals, features, shares, size)
    return shares, divergence(rows, block, activations) if scored else 0.0


@kernel
def _block(table: SparseTable, totals: Array, features: Array, smoothing: float) -> Array:
    """Return W at these features, transposed and padded, with `smoothing` added to every mass."""
    runs, units, masses = table.runs, table.keys, table.values
    scales, width = np.empty(len(totals)), (len(totals) + LANES - 1) // LANES * LANES
    block, floor = np.empty((len(features), width), np.float32), np.zeros(width, np.float32)
    for unit in range(len(totals)):
        scales[unit] = 1 / (max(totals[unit], 0.0) + smoothing * len(features) + 1e-300)
        floor[unit] = max(smoothing * scales[unit], TINY)
    for i in range(len(features)):
        for lane in range(0, width, LANES):
            store(block, i * width + lane, load(floor, lane))
        for place in entries(runs, features[i]):
            unit = units[place]
            block[i, unit] = floor[unit] + masses[place] * scales[unit]
    return block


@kernel
def _add(table: SparseTable, totals: Array, features: Array, shares: Array, factor: float) -> None:
    runs, units, masses, used, n_units = table
    for i in range(len(features)):
        if runs[features[i]].size < n_units:
            for unit in range(len(totals)):
                if shares[i, unit] > 0 and factor > 0:
                    insert(runs, units, masses, used, n_units, features[i], unit)
        for place in entries(runs, features[i]):
            unit, old = units[place], masses[place]
            masses[place] = new = added(old, factor * shares[i, unit], _ROUNDING)
            totals[unit] += new - old
