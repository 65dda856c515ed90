"""The sparse table of running sums that holds W in both factorisations.

Eq. 4 makes each entry of W a sum of shares of the data. `OnlineNMF` keeps a row of the table for each feature, with the
units as keys. The lexicon keeps a row for each column of each unit, with the phones as keys.
"""

from typing import Any, NamedTuple

import numpy as np

from streamunits.kernels import Array, inlined, ordered_kernel
from streamunits.state import saved

_RUN = np.dtype([("start", "i8"), ("size", "i4"), ("room", "i4")], align=True)
_FULL_SHARE = 4  # a row that needs room for more than a quarter of the keys gets an entry for every key


@saved("sparse_table", "runs keys values used width")
class SparseTable(NamedTuple):
    """A sparse matrix whose rows can grow in place.

    A row's entries form a run: they lie side by side in `keys` and `values`, in order of key. Some of the values may be
    0. In a full row each key is its own position, so no search is needed. A row that outgrows its room moves to the end
    of the arrays.
    """

    runs: Array  # where each row's entries are
    keys: Array
    values: Array
    used: Array  # one number: the end of the last run
    width: int  # every key is less than this

    @classmethod
    def empty(cls, n_rows: int, width: int, dtype: Any) -> "SparseTable":
        """Make a table in which every row can become full. Memory is taken only as it is used."""
        size = n_rows * _most_entries(width)
        return cls(
            np.zeros(n_rows, _RUN), np.zeros(size, np.uint16), np.zeros(size, dtype), np.zeros(1, np.int64), width
        )

    @classmethod
    def from_dense(cls, dense: Array) -> "SparseTable":
        """Make the table of a (rows, width) array."""
        table = cls.empty(len(dense), dense.shape[1], dense.dtype)
        table.set_rows(np.arange(len(dense)), dense)
        return table

    def set_rows(self, rows: Array, dense: Array) -> None:
        """Set those entries of some rows that are not 0 in a (rows, width) array."""
        _set_rows(self, rows, np.ascontiguousarray(dense))

    def dense(self, rows: Array) -> Array:
        """Return a copy of some rows, (rows, width)."""
        return _dense(self, rows)

    def scale(self, factor: float) -> None:
        """Multiply every value."""
        self.values[: self.used[0]] *= factor

    def with_room(self, n_rows: int, n_growing: int) -> "SparseTable":
        """Return a table of at least `n_rows`, of which any `n_growing` can become full."""
        table, needed = self, self.used.item() + n_growing * _most_entries(self.width)
        if n_rows > len(self.runs):
            table = table._replace(runs=np.append(self.runs, np.zeros(2 * n_rows - len(self.runs), _RUN)))
        if needed > len(self.keys):
            more = (0, 2 * needed - len(self.keys))
            table = table._replace(keys=np.pad(self.keys, more), values=np.pad(self.values, more))
        return table


def _most_entries(width: int) -> int:
    """Return the space that a row takes on its way to being full, counting the runs that it leaves behind."""
    return width + 2 * width // _FULL_SHARE


@inlined
def entries(runs: Array, row: int) -> range:
    """Return the places of a row's entries in `keys` and `values`, given the table's `runs`."""
    run = runs[np.uint64(row)]
    return range(np.uint64(run.start), np.uint64(run.start + run.size))


@inlined
def locate(table: SparseTable, row: int, key: int) -> Any:
    """Return the place of an entry, which is made with the value 0 if there is none."""
    run = table.runs[np.uint64(row)]
    if run.size == table.width:
        return np.uint64(run.start + key)
    return np.uint64(insert(table.runs, table.keys, table.values, table.used, table.width, row, key))


@inlined
def added(value: float, change: float, rounding: float) -> float:
    """Return `value + change`, or 0 if the result is negative or no more than a rounding error of the change."""
    return value + change if value + change > rounding * abs(change) else 0.0


@ordered_kernel
def insert(runs: Array, keys: Array, values: Array, used: Array, width: int, row: int, key: int) -> int:
    """Return the place of an entry, searching for it and creating it with the value 0 if it is absent.

    The table comes as separate fields, which spares numba some reference counting.
    """
    run = runs[row]
    later = run.size
    while later and keys[run.start + later - 1] >= key:
        later -= 1
    if later < run.size and keys[run.start + later] == key:
        return run.start + later
    if run.size == run.room:
        old, run.start, run.room = run.start, used[0], max(2 * run.size, 1)
        full = _FULL_SHARE * run.room > width
        run.room = width if full else run.room
        used[0] += run.room
        for i in range(run.room):
            keys[run.start + i], values[run.start + i] = i, 0
        for i in range(run.size):
            place = run.start + (keys[old + i] if full else i)
            keys[place], values[place], values[old + i] = keys[old + i], values[old + i], 0
        if full:
            run.size = width
            return run.start + key
    for place in range(run.start + run.size, run.start + later, -1):
        keys[place], values[place] = keys[place - 1], values[place - 1]
    keys[run.start + later], values[run.start + later], run.size = key, 0, run.size + 1
    return run.start + later


@ordered_kernel
def copy_row(source: SparseTable, row: int, target: SparseTable, into: int, factor: float) -> None:
    """Put a multiple of a row into an empty one."""
    for place in entries(source.runs, row):
        if source.values[place]:
            target.values[locate(target, into, source.keys[place])] = source.values[place] * factor


@ordered_kernel
def _set_rows(table: SparseTable, rows: Array, dense: Array) -> None:
    runs, keys, values, used, width = table
    for i, row in enumerate(rows):
        size = 0
        for key in range(width):
            size += dense[i, key] != 0
        if not runs[row].room and _FULL_SHARE * size > width:  # it would end up full, so it starts so
            runs[row].start, runs[row].size, runs[row].room = used[0], width, width
            used[0] += width
            for key in range(width):
                keys[runs[row].start + key], values[runs[row].start + key] = key, 0
        for key in range(width):
            if dense[i, key]:
                full = runs[row].size == width
                place = runs[row].start + key if full else insert(runs, keys, values, used, width, row, key)
                values[place] = dense[i, key]


@ordered_kernel
def _dense(table: SparseTable, rows: Array) -> Array:
    runs, keys, values, _, width = table
    dense = np.zeros((len(rows), width), values.dtype)
    for i, row in enumerate(rows):
        for place in entries(runs, row):
            dense[i, keys[place]] = values[place]
    return dense
