"""Stress as a cue to word boundaries, learned from the learner's own segmentations.

The learner starts with no bias. It counts how far the edges of its words lie from the nearest primary stresses, and how
many such stresses its words have. Each count is compared with what randomly placed words would give.
"""

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lattice.rows import PRIMARY, stress_of
from streamunits.lexicon.activations import NOISE
from streamunits.lexicon.spelling import Spelling
from streamunits.state import saved

_REACH = 4  # phones; a stress that is further away, or none, is one more case
# The learner's words include phrases and fragments, which weaken the ratios. These exponents make up for that.
_EDGE_POWER, _SIZE_POWER = 1.5, 2.0


@saved("stress", "prior_words by_phone edges sizes")
class Stress:
    """Counts of where primary stress falls in words.

    The last axis of `edges` and of `sizes` holds the observed count and then the count expected by chance. The
    pseudo-count `prior_words` is added to both, so every ratio starts at 1.
    """

    def __init__(self, prior_words: float) -> None:
        self.prior_words = prior_words
        self.by_phone = np.zeros((2, 0))  # each phone's summed stress, and its rows
        self.edges = np.zeros((2, _REACH + 1, 2))  # by the distance to a word's first stress, and from its last
        self.sizes = np.zeros((3, 2))  # words with no primary stress, with one, and with more

    def hear(self, rows: Array, spelling: Spelling) -> None:
        """Count how often each phone is stressed."""
        if (more := len(spelling.stress_rates) - self.by_phone.shape[1]) > 0:
            self.by_phone = np.pad(self.by_phone, ((0, 0), (0, more)))
        _count_phones(rows, self.by_phone)
        spelling.stress_rates[:] = (self.by_phone[0] + 0.1) / (self.by_phone[1] + 1)

    def junction_odds(self, rows: Array) -> Array:
        """Return the factor by which stress changes the odds of a junction before each row."""
        before, after = self._ratios(self.edges) ** _EDGE_POWER
        distances = _distances(rows)
        return np.where(rows["onset"] & (rows["stress"] > 0), before[distances[0, :-1]] * after[distances[1, :-1]], 1)

    def learn(self, rows: Array, tiling: Array, spelling: Spelling, weight: float = 1.0) -> None:
        """Count the words of a tiling."""
        if rows["stress"].all():
            _count_words(rows, tiling, _distances(rows), self.edges, self.sizes, weight)
            spelling.stress_odds[:] = (self._ratios(self.sizes) / self._ratios(self.sizes)[1]) ** _SIZE_POWER

    def _ratios(self, counts: Array) -> Array:
        return (counts[..., 0] + self.prior_words) / (counts[..., 1] + self.prior_words)


@ordered_kernel
def _count_phones(rows: Array, by_phone: Array) -> None:
    for row in rows:
        if row.stress:
            by_phone[0, row.best] += stress_of(row)
            by_phone[1, row.best] += 1


@ordered_kernel
def _distances(rows: Array) -> Array:
    """Return, for each place between rows, the phones before the next primary stress, and those after the last."""
    distances = np.full((2, len(rows) + 1), _REACH)
    for t, row in enumerate(rows):
        distances[1, t + 1] = 0 if row.stress == PRIMARY else min(distances[1, t] + row.onset, _REACH)
    for t in range(len(rows) - 1, -1, -1):
        distances[0, t] = 0 if rows[t].stress == PRIMARY else min(distances[0, t + 1] + rows[t].onset, _REACH)
    return distances


@ordered_kernel
def _count_words(rows: Array, tiling: Array, distances: Array, edges: Array, sizes: Array, weight: float) -> None:
    n, so_far = len(rows), np.zeros(len(rows) + 1, np.int64)
    for t, row in enumerate(rows):
        so_far[t + 1] = so_far[t] + (row.onset and row.stress == PRIMARY)
    for span in tiling:
        if span.unit != NOISE:
            length = span.end - span.start
            edges[0, distances[0, span.start], 0] += weight
            edges[1, distances[1, span.end], 0] += weight
            sizes[min(so_far[span.end] - so_far[span.start], 2), 0] += weight
            for t in range(n):
                edges[0, distances[0, t], 1] += weight / n
                edges[1, distances[1, t + 1], 1] += weight / n
            for t in range(n - length + 1):
                sizes[min(so_far[t + length] - so_far[t], 2), 1] += weight / (n - length + 1)
