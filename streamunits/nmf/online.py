"""NMF of a stream, by incremental expectation-maximisation.

Eq. 4 says that a unit's column of W is its share of all the data, scaled to sum to 1. So W is kept as running sums of
shares, and there is no learning rate to set. A new vector adds its shares. A buffered vector is replayed by subtracting
its shares and computing them again under the current W. A vector that has left the buffer survives only in the sums.
"""

import struct
from collections.abc import Hashable, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from river import base

from streamunits.errors import InputError, require_count
from streamunits.kernels import Array, kernel
from streamunits.kernels.simd import LANES
from streamunits.nmf.batch import MOST_UNITS
from streamunits.nmf.buffer import Buffer, Memory
from streamunits.nmf.dictionary import SparseDictionary
from streamunits.nmf.review import Episode, review
from streamunits.nmf.updates import Rows, explain
from streamunits.state import saved

MOST_FEATURES = 1_000_000

_LARGEST_VALUE = 1e302  # so that a vector's sum is finite too
_REPLAYS = 2
_REVIEW_SHARE = 3  # a review comes each time the stream has grown by a third
_REVIEW_GAPS = (8, 128)  # the fewest and the most episodes between reviews


@saved(
    "online_nmf",
    "n_units buffer_size buffer_seconds buffer_policy half_life seed buffer",
    random="_rng",
    numbers="_numbers",
    masses="_masses",
    width="_width",
    n_seen="_n_seen",
    next_review="_next_review",
)
class OnlineNMF(base.Transformer):
    """Non-negative matrix factorisation under the KL divergence, one vector at a time, in bounded memory.

    Parameters
    ----------
    n_units
        The rank.
    buffer_size
        The most vectors kept for replay. Older ones survive only as statistics.
    buffer_seconds
        The most that the buffered vectors' `seconds` may add up to.
    buffer_policy
        Which are kept: the "recent" ones, a "reservoir" sample of all, or the most "surprising".
    half_life
        The `seconds` in which a vector loses half its weight. None never forgets.
    seed
        Makes the result repeatable.

    Examples
    --------
    >>> nmf = OnlineNMF(n_units=2, seed=0)
    >>> for x in 10 * [{"a": 1, "b": 1}, {"c": 2}, {"a": 2, "b": 2, "c": 1}]:
    ...     nmf.learn_one(x)
    >>> sorted(round(amount, 1) for amount in nmf.transform_one({"a": 3, "b": 3, "c": 1}).values())
    [1.0, 6.0]
    """

    def __init__(
        self,
        n_units: int = 20,
        buffer_size: int = 64,
        buffer_seconds: float = 180.0,
        buffer_policy: str = "recent",
        half_life: float | None = None,
        seed: int | None = None,
    ) -> None:
        require_count("n_units", n_units, 1, MOST_UNITS)
        self.n_units, self.buffer_size, self.buffer_seconds = n_units, buffer_size, buffer_seconds
        self.buffer_policy, self.half_life, self.seed = buffer_policy, half_life, seed
        self.buffer: Buffer[Episode] = Buffer(Memory(buffer_size, buffer_seconds, buffer_policy, half_life, seed))
        self._rng = np.random.default_rng(seed)
        self._numbers: dict[Hashable, int] = {}
        self._masses = SparseDictionary(np.zeros((n_units, 0)))
        self._width = -(-n_units // LANES) * LANES
        self._n_seen = 0
        self._next_review = _REVIEW_GAPS[0]

    @property
    def _tags(self) -> set[str]:
        return {base.tags.POSITIVE_INPUT}

    @property
    def features(self) -> list[Any]:
        """The keys met so far, in the order of the columns of `dictionary`."""
        return list(self._numbers)

    @property
    def dictionary(self) -> Array:
        """A copy of W, (units, features). Each row sums to 1, or to 0 for a unit that has explained nothing."""
        masses = self._masses.dense(len(self._numbers))
        totals = masses.sum(axis=1, keepdims=True)
        return masses / np.where(totals > 0, totals, 1)

    @property
    def weights(self) -> Array:
        """The part of all the data that each unit has explained."""
        totals = np.maximum(self._masses.totals, 0)
        return totals / (totals.sum() or 1)

    def learn_one(self, x: Mapping[Any, float]) -> None:
        """Update W with one vector. It counts as one second for `half_life`, and as none for `buffer_seconds`."""
        self.learn_episode([x])

    def learn_episode(self, vectors: Sequence[Mapping[Any, float]], seconds: float | None = None) -> None:
        """Update W with vectors that take one place in the buffer together."""
        rows, total = self._encode(vectors, grow=True)
        if not total:
            return
        episodes = self.buffer.episodes
        if half_lives := self.buffer.memory.half_lives(1.0 if seconds is None else seconds):
            self._masses.scale(0.5**half_lives)
            for old in episodes:
                old.total *= 0.5**half_lives
        # A random initial guess breaks the symmetry between units that are still identical.
        activations = 1 + self._rng.random((len(rows.offsets) - 1, self._width), np.float32)
        scored = self.buffer_policy == "surprising"
        shares, surprise = self._masses.absorb(rows, activations, total, scored=scored)
        if not self.buffer_size:
            return
        for draw in self._rng.random(_REPLAYS if episodes else 0).tolist():
            old = episodes[int(draw * len(episodes))]
            old.shares, old.surprise = self._masses.absorb(old.rows, old.activations, old.total, old.shares, scored)
        episode = Episode(rows, total, activations, shares, seconds or 0.0, surprise)
        self.buffer.append(episode, self._rng)
        self._n_seen += 1
        if self._n_seen >= self._next_review:
            self._masses = SparseDictionary(
                review(self._masses.dense(len(self._numbers)), episodes, self._n_seen - len(episodes), self._rng)
            )
            self._next_review += min(max(self._n_seen // _REVIEW_SHARE, _REVIEW_GAPS[0]), _REVIEW_GAPS[1])
        self.buffer.trim()

    def transform_one(self, x: Mapping[Any, float]) -> dict[Any, float]:
        """Return how much of `x` each unit explains, by unit number. Keys never learned from are ignored."""
        rows, total = self._encode([x], grow=False)
        return dict(enumerate((total * explain(rows.values, self._masses.block(rows.features))).tolist()))

    def _encode(self, vectors: Sequence[Mapping[Any, float]], grow: bool) -> tuple[Rows, float]:
        """Return the positive values, scaled to sum to 1 and in order of feature number, and their sum."""
        keys: list[Any] = []
        values: list[float] = []
        numbers, ends = self._numbers, []
        try:
            for vector in vectors:
                keys += vector
                values += vector.values()
                ends.append(len(keys))
            amounts = np.frombuffer(struct.pack(f"{len(values)}d", *values))  # unlike NumPy, this refuses strings
        except (AttributeError, TypeError, struct.error) as error:
            raise InputError(f"NMF takes a dict of numbers: {error}") from error
        if keys and not (amounts.min() >= 0 and amounts.max() < _LARGEST_VALUE):
            bad = next(place for place, value in enumerate(amounts) if not 0 <= value < _LARGEST_VALUE)
            raise InputError(f"NMF takes finite, non-negative values, but {keys[bad]!r} is {amounts[bad]}")
        features = np.fromiter(map(numbers.get, keys, repeat(-1)), np.int64, len(keys))
        if grow and (unknown := np.flatnonzero((features < 0) & (amounts > 0)).tolist()):
            fresh = {keys[place] for place in unknown}
            if len(numbers) + len(fresh) > MOST_FEATURES:
                raise InputError(f"NMF is limited to {MOST_FEATURES:,} different features")
            # Sorted, so that the order of a dict's keys cannot matter.
            numbers.update(zip(sorted(fresh, key=repr), range(len(numbers), MOST_FEATURES), strict=False))
            self._masses.reserve(len(numbers))
            features[unknown] = [numbers[keys[place]] for place in unknown]
        *rows, total = _compress(np.array(ends, np.int64), features, amounts, features.argsort())
        return Rows(*rows), total


@kernel
def _compress(ends: Array, features: Array, values: Array, by_feature: Array) -> tuple[Array, Array, Array, float]:
    """Drop zeros, unknown features and empty rows, and put each row in order of feature."""
    owners, cursors, order = np.empty(len(values), np.int64), np.zeros(len(ends), np.int64), np.empty_like(by_feature)
    offsets, n_rows, n_kept = np.zeros(len(ends) + 1, np.int64), 0, 0
    for row, end in enumerate(ends):
        cursors[row] = n_kept
        for place in range(ends[row - 1] if row else 0, end):
            owners[place] = row if features[place] >= 0 and values[place] > 0 else -1
            n_kept += owners[place] >= 0
        if n_kept > offsets[n_rows]:
            offsets[n_rows + 1], n_rows = n_kept, n_rows + 1
    for place in by_feature:
        if owners[place] >= 0:
            order[cursors[owners[place]]] = place
            cursors[owners[place]] += 1
    kept, scaled, total = np.empty(n_kept, np.uint32), np.empty(n_kept, np.float32), 0.0
    for place in order[:n_kept]:
        total += values[place]
    for i in range(n_kept):
        kept[i], scaled[i] = features[order[i]], values[order[i]] / total
    return offsets[: n_rows + 1], kept, scaled, total
