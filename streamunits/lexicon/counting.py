"""A bounded hash table of counts under integer keys, for n-grams of phones."""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, inlined, ordered_kernel
from streamunits.state import saved

ENTRY = np.dtype(
    [
        ("key", "i8"),  # 0 where the slot is free
        ("count", "f4"),
        ("kinds", "f4"),  # of a context: how many different phones have followed it
        ("sum_n_log_n", "f4"),  # and Σ n log n over their counts, which gives the entropy
    ],
    align=True,
)

_SMALLEST, _LARGEST = 1 << 12, 1 << 19  # slots
_HEADROOM = 1536  # more entries than one episode can add


@saved("count_table", "entries used")
class CountTable(NamedTuple):
    """Open addressing with linear probing. A key that is absent leads to a free slot, whose counts are 0."""

    entries: Array
    used: Array  # one number

    @classmethod
    def empty(cls, size: int = _SMALLEST) -> "CountTable":
        """Make a table whose size is a power of two."""
        return cls(np.zeros(size, ENTRY), np.zeros(1, np.int64))

    def with_room(self) -> "CountTable":
        """Return a table with room for another episode. At the largest size, the rarest entries go.

        All that have the same count go or stay together, so no n-gram outlives its context.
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
    """Return the slot that has this key, or would."""
    slot = scatter(key, len(entries))
    while entries[slot].key and entries[slot].key != key:
        slot = (slot + 1) & (len(entries) - 1)
    return slot


@ordered_kernel
def claim(table: CountTable, key: int) -> int:
    """Return the slot of this key, giving it one if need be."""
    slot = find(table.entries, key)
    table.used[0] += table.entries[slot].key == 0
    table.entries[slot].key = key
    return slot


@ordered_kernel
def _fill(table: CountTable, entries: Array) -> None:
    for entry in entries:
        table.entries[claim(table, entry.key)] = entry
