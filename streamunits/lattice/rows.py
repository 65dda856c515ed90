"""A lattice's counts resolved in time: the rows of V.

Each phone of the best path gives one row, which holds the posteriors of all the arcs that overlap it (eq. 5, over that
span of time). Where other paths divide the phone, it is cut into short rows, so that their order is kept too.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from streamunits.kernels import Array, Item, inlined, ordered_kernel
from streamunits.lattice.graph import Lattice
from streamunits.state import saved
from streamunits.symbols import SILENCE

COMPETITORS = 8  # the phones kept in a row
UNSTRESSED, SECONDARY, PRIMARY = 1, 2, 3

ROW = np.dtype(
    [
        ("start", "f8"),  # in seconds
        ("end", "f8"),
        ("posteriors", "f4", COMPETITORS),  # largest first; they sum to 1
        ("evidence", "f4", COMPETITORS),  # the weights of those phones when the row is matched with a column
        ("phones", "i2", COMPETITORS),
        ("size", "i2"),  # how many of those are used
        ("best", "i2"),  # the best path's phone
        ("onset", "?"),  # whether that phone begins here
        ("after_pause", "?"),
        ("stress", "i1"),  # 0 if it is not known
    ],
    align=True,
)

_ROW_SECONDS, _MOST_ROWS = 0.07, 16  # the usual duration of a row, and the most rows for one phone
_PAUSE_SECONDS = 0.2  # a shorter silence with competing phones may be the closure of a stop, so it gets a row
_LEAST_POSTERIOR = 0.004


@saved("phone_rows", "phones table")
class PhoneRows(NamedTuple):
    """A lattice as a sequence of rows of phone posteriors, which is all that the learner uses. Pauses have no rows."""

    phones: tuple[str, ...]
    table: Array  # of `ROW`, whose numbers are indices into `phones`

    @staticmethod
    @lru_cache(maxsize=1)  # a lattice is often segmented and then learned from
    def of(lattice: Lattice) -> "PhoneRows":
        """Return the rows of a lattice."""
        silence = lattice.phones.index(SILENCE) if SILENCE in lattice.phones else -1
        arcs, path = (lattice.node_seconds, lattice.sources, lattice.targets, lattice.labels), lattice.best_arcs
        table = _along_best_path(*arcs, path, silence)
        if len(path) < len(lattice.labels):
            _add_competitors(table, *arcs, lattice.posteriors, len(lattice.phones))
        if lattice.stresses is not None:
            _add_stress(table, lattice.stresses)
        return PhoneRows(lattice.phones, table)

    def certain(self) -> "PhoneRows":
        """Return one row for each phone of the best path, with no competitors."""
        return self._replace(table=_certain(self.table, self.phones.index(SILENCE) if SILENCE in self.phones else -1))


@ordered_kernel
def _certain(rows: Array, silence: int) -> Array:
    table, n_rows = np.zeros(len(rows), ROW), 0
    for old in rows:
        if old.best != silence:
            n_rows += old.onset
            row = table[n_rows - 1]
            if old.onset:
                row.start, row.best, row.onset, row.size = old.start, old.best, True, 1
                row.phones[0], row.posteriors[0], row.evidence[0] = old.best, 1.0, 1.0
                row.after_pause, row.stress = old.after_pause or n_rows == 1, old.stress
            row.end = old.end
    return table[:n_rows]


@inlined
def stress_of(row: Item) -> float:
    """Return a row's stress from 0 to 1, given that it is known."""
    return (row.stress - UNSTRESSED) / (PRIMARY - UNSTRESSED)


@ordered_kernel
def rows_for(seconds: Any) -> Any:
    """Return how many rows a phone of this duration is cut into, if other paths divide it."""
    return np.minimum(np.maximum(np.rint(seconds / _ROW_SECONDS), 1), _MOST_ROWS)


@ordered_kernel
def _along_best_path(seconds: Array, sources: Array, targets: Array, labels: Array, path: Array, silence: int) -> Array:
    sizes, total = np.zeros(len(path), np.int64), 0
    for step, arc in enumerate(path):
        duration = seconds[targets[arc]] - seconds[sources[arc]]
        divided = targets[arc] - sources[arc] > 1 and len(path) < len(labels)
        if labels[arc] != silence or (divided and duration < _PAUSE_SECONDS and 0 < step < len(path) - 1):
            sizes[step] = rows_for(duration) if divided else 1
            total += sizes[step]
    table, n_rows = np.zeros(total, ROW), 0
    for step, arc in enumerate(path):
        start, end = seconds[sources[arc]], seconds[targets[arc]]
        for part in range(sizes[step]):
            row = table[n_rows]
            row.start = start + (end - start) * part / sizes[step]
            row.end = end - (end - start) * (sizes[step] - 1 - part) / sizes[step]
            row.best, row.onset, row.size = labels[arc], part == 0, 1
            row.phones[0], row.posteriors[0], row.evidence[0] = labels[arc], 1.0, 1.0
            row.after_pause = part == 0 and (step == 0 or sizes[step - 1] == 0)
            n_rows += 1
    return table


@ordered_kernel
def _add_competitors(
    table: Array, seconds: Array, sources: Array, targets: Array, labels: Array, posteriors: Array, n_phones: int
) -> None:
    """Fill each row with the posteriors of the arcs that overlap it, weighted by the time of overlap.

    In a general lattice, a row's phones mostly cover different parts of its time, so a column should match them all. In
    a confusion network they are alternatives, and matching any one is enough. The match is squared later, so taking the
    square roots of the posteriors has that effect.
    """
    masses, first, confusion_network = np.zeros((len(table), n_phones), np.float32), 0, True
    for arc in range(len(labels)):
        confusion_network &= targets[arc] == sources[arc] + 1
        start, end = seconds[sources[arc]], seconds[targets[arc]]
        while first and table[first - 1].end > start:
            first -= 1
        while first < len(table) and table[first].end <= start:
            first += 1
        for t in range(first, len(table)):
            if table[t].start >= end:
                break
            masses[t, labels[arc]] += posteriors[arc] * (min(end, table[t].end) - max(start, table[t].start))
    for t in range(len(table)):
        row, own, total, kept = table[t], masses[t], 0.0, 0.0
        for mass in own:
            total += mass
        for rank in range(COMPETITORS if total > 0 else 0):  # a row of no duration keeps its best phone alone
            phone = 0
            for other in range(n_phones):
                phone = other if own[other] > own[phone] else phone
            if rank and own[phone] <= _LEAST_POSTERIOR * total:
                break
            row.phones[rank], row.posteriors[rank], row.size = phone, own[phone], rank + 1
            kept, own[phone] = kept + own[phone], 0.0
        for rank in range(row.size if kept else 0):
            row.posteriors[rank] /= kept
            row.evidence[rank] = np.sqrt(row.posteriors[rank]) if confusion_network else row.posteriors[rank]


@ordered_kernel
def _add_stress(table: Array, stresses: Array) -> None:
    """Mark each stress on all the rows of the phone in which it falls."""
    first = 0
    for t in range(len(table)):
        if t + 1 == len(table) or table[t + 1].onset:
            degree = UNSTRESSED
            for k in range(len(stresses)):
                if table[first].start <= stresses[k, 0] < table[t].end:
                    degree = max(degree, PRIMARY if stresses[k, 1] == 1 else SECONDARY)
            for row in table[first : t + 1]:
                row.stress = degree
            first = t + 1
