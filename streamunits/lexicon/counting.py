"""A bounded hash table of counts under integer keys, for n-grams of phones."""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, inlined, ordered_kernel
from streamunits.state import saved

ENTRY = np.dtype(
    [
        ("key", "i8"),  # 0 where the entry is free
        ("count", "f4"),
        ("kinds", "f4"),  # for a context, the number of different phones that have followed it
        ("sum_n_log_n", "f4"),  # for a context, Σ n log n over those phones' counts, which gives the entropy
    ],
    align=True,
)

_SMALLEST, _LARGEST = 1 << 12, 1 << 19  # the bounds on the size of the table, in entries
_HEADROOM = 1536  # more entries than one episode can add


@saved("count_table", "entries used")
class CountTable(NamedTuple):
    """A hash table with open addressing and linear probing. An absent key leads to a free entry, with counts of 0."""

    entries: Array
    used: Array  # a single number: how many entries are in use

    @classmethod
    def empty(cls, size: int = _SMALLEST) -> "CountTable":
        """Make a table whose size is a power of two."""
        return cls(np.zeros(size, ENTRY), np.zeros(1, np.int64))

    def with_room(self) -> "CountTable":
        """Return a table with room for another episode. At the largest size, the rarest entries are dropped.

        Entries with equal counts are dropped together, so an n-gram is never kept without its context.
        """
        if self.used.item() + _HEADROOM < 0.75 * len(self.entries):
            return self
        kept = self.entries[self.entries["count"] > 1e-4]
        if len(kept) > _LARGEST // 2:
            kept = kept[kept["count"] > np.sort(kept["count"])[-_LARGEST // 2]]
        table = self.empty(min(_LARGEST, 1 << (2 * (len(kept) + _HEADROOM)).bit_length()))
        _fill(table, kept)
        return table


@inlined
def scatter(key: int, size: int) -> int:
    """Hash a key to a number below `size`, which is a power of two."""
    return ((key * 0x2545F4914F6CDD1D) >> 32) & (size - 1)


@ordered_kernel
def find(entries: Array, key: int) -> int:
    """Return the position of a key, or that of the free entry where it would go."""
    position = scatter(key, len(entries))
    while entries[position].key and entries[position].key != key:
        position = (position + 1) & (len(entries) - 1)
    return position


@ordered_kernel
def claim(table: CountTable, key: int) -> int:
    """Return the position of a key, inserting the key if it is absent."""
    position = find(table.entries, key)
    table.used[0] += table.entries[position].key == 0
    table.entries[position].key = key
    return position


@ordered_kernel
def _fill(table: CountTable, entries: Array) -> None:
    for entry in entries:
        table.entries[claim(table, entry.key)] = entry
