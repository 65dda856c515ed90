"""Lattices in, word-like units out."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from streamunits.errors import require_count
from streamunits.lattice import Lattice, count_vector, window_counts
from streamunits.lattice.counts import LONGEST_GAP
from streamunits.nmf import OnlineNMF
from streamunits.numerics import Array
from streamunits.symbols import SILENCE
from streamunits.units import parse, read_out

_LEAST_COUNT = 0.01
_LEAST_FEATURE = 0.001


@dataclass(frozen=True)
class Unit:
    """One column of W."""

    number: int  # its key in `transform_one`
    phones: tuple[str, ...]  # read out with no lexicon
    weight: float  # the part of all the counts that it has explained
    features: dict[str, float]  # the column, largest first, without the entries under 0.001


class Word(NamedTuple):
    phones: tuple[str, ...]  # as heard
    unit: int | None  # None where no unit explains them


class Learner:
    """Discover words in phone lattices, hearing each once.

    `n_units` is the number of words to look for. At most `buffer_size` lattices, and `buffer_seconds` of them, are
    kept for replay. `max_gap` adds the counts of distant pairs of phones. A lattice's counts are divided among
    overlapping windows about `window` phones apart; 0 keeps them as one vector, as the paper does. Silence is
    no word, and is not counted. The words at hand need not be made of a language's commonest phones, so the
    recogniser's preference for those is taken out before counting, unless `unigram` keeps it as the paper does.
    """

    def __init__(
        self,
        n_units: int = 20,
        buffer_size: int = 64,
        buffer_seconds: float = 180.0,
        max_gap: int = 0,
        window: int = 12,
        seed: int | None = 0,
        unigram: bool = False,
    ) -> None:
        require_count("max_gap", max_gap, 0, LONGEST_GAP)
        require_count("window", window, 0, 10_000)
        self.max_gap, self.window, self.unigram = max_gap, window, unigram
        self.nmf = OnlineNMF(n_units, buffer_size, buffer_seconds, seed)
        self._labels: dict[str, int] = {}
        self._pairs: Array = np.zeros((2, 0), np.int64)  # the phones of each feature, for the read-out

    def settings(self) -> dict[str, Any]:
        return {**self.nmf._get_params(), "max_gap": self.max_gap, "window": self.window, "unigram": self.unigram}

    def learn_one(self, lattice: Lattice) -> None:
        windows = window_counts(self._weighed(lattice), self.window, self.max_gap, _LEAST_COUNT, silence=False)
        self.nmf.learn_episode(windows, lattice.seconds, lattice)
        if fresh := self.nmf.features[self._pairs.shape[1] :]:
            self._pairs = np.hstack([self._pairs, np.array([self._pair(key) for key in fresh]).T])

    def transform_one(self, lattice: Lattice) -> dict[int, float]:
        """Return how many of the lattice's counts each unit explains."""
        return self.nmf.transform_one(count_vector(self._weighed(lattice), self.max_gap, _LEAST_COUNT))

    def units(self) -> list[Unit]:
        """Return the units, strongest first."""
        keys, phones, dictionary, weights = (
            self.nmf.features,
            list(self._labels),
            self.nmf.dictionary,
            self.nmf.weights,
        )
        units = []
        for number, spelling in self._spellings(dictionary).items():
            column = dictionary[number]
            largest = np.argsort(-column, kind="stable")[: np.count_nonzero(column >= _LEAST_FEATURE)]
            features = {keys[feature]: float(column[feature]) for feature in largest}
            units.append(Unit(number, tuple(phones[label] for label in spelling), float(weights[number]), features))
        return units

    def segment(self, lattice: Lattice) -> list[Word]:
        """Divide the best path into the words that the units spell, without learning from it."""
        spellings = self._spellings(self.nmf.dictionary)
        numbers, letters = list(spellings), np.concatenate([np.zeros(0, np.int64), *spellings.values()])
        offsets = np.cumsum([0, *map(len, spellings.values())])
        words = []
        for silent, run in groupby(lattice.best_path(silence=True), SILENCE.__eq__):
            if not silent:
                heard = tuple(run)
                ends, found = parse(np.array([self._labels.get(phone, -1) for phone in heard]), letters, offsets)
                for (start, end), unit in zip(pairwise([0, *ends]), found, strict=True):
                    words.append(Word(heard[start:end], numbers[unit] if unit >= 0 else None))
        return words

    def _weighed(self, lattice: Lattice) -> Lattice:
        return lattice if self.unigram else lattice.unbiased()

    def _pair(self, key: str) -> tuple[int, int]:
        """Return (phone, −1), (phone, phone), or (−1, −1) for a distant pair, which the read-out does not use."""
        phones = key.split(" ")
        if len(phones) > 2:
            return -1, -1
        labels = [self._labels.setdefault(phone, len(self._labels)) for phone in phones]
        return labels[0], labels[1] if len(labels) == 2 else -1

    def _spellings(self, dictionary: Array) -> dict[int, Array]:
        firsts, seconds = self._pairs
        usable, spellings = (dictionary >= _LEAST_FEATURE) & (firsts >= 0), {}
        for number in np.argsort(-self.nmf.weights, kind="stable").tolist():
            own = np.flatnonzero(usable[number])
            if len(spelling := read_out(firsts[own], seconds[own], dictionary[number, own])):
                spellings[number] = spelling
        return spellings
