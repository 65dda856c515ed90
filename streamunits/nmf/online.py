"""NMF of a stream, by incremental expectation-maximisation.

Eq. 4 says that a unit's column of W is its share of all the data, scaled to sum to 1. So W is kept as running
sums of shares. A new vector adds its own. A buffered vector can take its shares back and divide itself again under
today's W. A vector that has left the buffer survives only in the sums.
"""

from collections.abc import Hashable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from river import base

from streamunits.errors import InputError, require_count
from streamunits.nmf.batch import MOST_UNITS
from streamunits.nmf.buffer import Buffer, Episode
from streamunits.nmf.dictionary import SparseDictionary
from streamunits.nmf.review import review
from streamunits.nmf.updates import Rows, share
from streamunits.numerics import Array

MOST_FEATURES = 1_000_000
LARGEST_BUFFER = 100_000

_STEPS = 10
_TRANSFORM_STEPS = 100
_REPLAYS = 2
_SMOOTHING = 1e-4  # of a vector's total; lets any unit take up any feature
_REVIEW_SHARE = 8  # a review comes each time the stream has grown by an eighth…
_REVIEW_GAPS = (4, 64)  # …within these bounds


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
        self, n_units: int = 20, buffer_size: int = 64, buffer_seconds: float = 180.0, seed: int | None = None
    ) -> None:
        require_count("n_units", n_units, 1, MOST_UNITS)
        require_count("buffer_size", buffer_size, 0, LARGEST_BUFFER)
        if not buffer_seconds >= 0:
            raise InputError(f"buffer_seconds must be 0 or more, not {buffer_seconds!r}")
        if seed is not None:
            require_count("seed", seed, 0, 2**128)
        self.n_units, self.buffer_size, self.buffer_seconds, self.seed = (
            n_units,
            buffer_size,
            buffer_seconds,
            seed,
        )
        self.buffer = Buffer(buffer_size, buffer_seconds)
        self._rng = np.random.default_rng(seed)
        self._numbers: dict[Hashable, int] = {}
        self._masses = SparseDictionary(np.zeros((n_units, 0)))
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
        """Update W with one vector."""
        self.learn_episode([x])

    def learn_episode(self, vectors: Sequence[Mapping[Any, float]], seconds: float = 0.0, source: Any = None) -> None:
        """Update W with vectors that take one place in the buffer together, and keep `source` there with them."""
        rows, total = self._encode(vectors, grow=True)
        if not total:
            return
        # Units that are still alike are told apart by a random first guess.
        activations = 1 + self._rng.random((len(rows.offsets) - 1, self.n_units), np.float32)
        episode = Episode(rows, total, activations, self._share(rows, total, activations), seconds, source)
        self._masses.add(rows.features, episode.shares, total)
        episodes = self.buffer.episodes
        for draw in self._rng.random(_REPLAYS if episodes else 0):
            self._replay(episodes[int(draw * len(episodes))])
        episodes.append(episode)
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
        block = self._masses.block(rows.features, 0.0)
        guess = np.ones((len(rows.offsets) - 1, self.n_units), np.float32)
        shares = share(rows.offsets, rows.values, block, guess, _TRANSFORM_STEPS)
        return dict(enumerate((total * shares.sum(axis=1, dtype=float)).tolist()))

    def _encode(self, vectors: Sequence[Mapping[Any, float]], grow: bool) -> tuple[Rows, float]:
        """Return the positive values, scaled to sum to 1 and in order of feature number, and their sum."""
        keys = [key for vector in vectors for key in vector]
        try:
            values = np.array([value for vector in vectors for value in vector.values()], float)
        except (TypeError, ValueError) as error:
            raise InputError(f"NMF takes a dict of numbers: {error}") from error
        if len(values) and not (values.min() >= 0 and values.max() < np.inf):
            bad = int(np.argmin(np.isfinite(values) & (values >= 0)))
            raise InputError(f"NMF takes finite, non-negative values, but {keys[bad]!r} is {values[bad]}")
        numbers = self._numbers
        if grow and (fresh := {key for key in compress(keys, values.tolist()) if key not in numbers}):
            if len(numbers) + len(fresh) > MOST_FEATURES:
                raise InputError(f"NMF is limited to {MOST_FEATURES:,} different features")
            # Sorted, so that the order of a dict's keys cannot matter.
            numbers.update(zip(sorted(fresh, key=repr), range(len(numbers), MOST_FEATURES), strict=False))
            self._masses.reserve(len(numbers))
        features = np.array([numbers.get(key, -1) for key in keys], np.int64)
        owners = np.repeat(np.arange(len(vectors)), [len(vector) for vector in vectors])
        order = np.argsort(owners * MOST_FEATURES + features)
        order = order[((features >= 0) & (values > 0))[order]]
        total, sizes = float(values[order].sum()), np.bincount(owners[order])
        offsets = np.concatenate([[0], np.cumsum(sizes[sizes > 0])])
        return Rows.of(offsets, features[order], values[order] / (total or 1)), total

    def _share(self, rows: Rows, total: float, activations: Array) -> Array:
        block = self._masses.block(rows.features, _SMOOTHING * total)
        return share(rows.offsets, rows.values, block, activations, _STEPS)

    def _replay(self, episode: Episode) -> None:
        # With its own shares taken out first, an episode cannot vouch for its earlier division.
        self._masses.add(episode.rows.features, episode.shares, -episode.total)
        episode.activations += 0.1 * episode.activations.mean(axis=1, keepdims=True)
        episode.shares = self._share(episode.rows, episode.total, episode.activations)
        self._masses.add(episode.rows.features, episode.shares, episode.total)
