"""Models of cross-situational word learning. Each takes a word to be the phones between two silences."""

from itertools import groupby

import numpy as np
from scipy.special import entr, softmax

from streamunits.baselines.segmenter import require_positive
from streamunits.errors import require_number
from streamunits.kernels import Array
from streamunits.lattice import Lattice
from streamunits.referents import Referents, saliences
from streamunits.symbols import SILENCE


class Associator:
    """The base of models that keep a (words, referents) table of associations. Saliences are ignored."""

    _initial_strength = 0.0  # of a pair that has not been met

    def __init__(self) -> None:
        self._words: dict[tuple[str, ...], int] = {}
        self._things: dict[str, int] = {}
        self._table = np.zeros((0, 0))

    def learn_one(self, lattice: Lattice, referents: Referents | None = None) -> None:
        """Learn from one trial."""
        words = [self._words.setdefault(word, len(self._words)) for word in _words(lattice)]
        things = [self._things.setdefault(thing, len(self._things)) for thing in saliences(referents)]
        self._table = self._grown(self._table, self._initial_strength)
        if words and things:
            self._learn(np.array(words), np.array(things))

    def meaning(self, lattice: Lattice) -> dict[str, float]:
        """Return each referent's strength, summed over the known words of an utterance."""
        words = np.array([self._words[word] for word in _words(lattice) if word in self._words], int)
        return dict(zip(self._things, self._strengths(words).sum(axis=0).tolist(), strict=True))

    def _grown(self, table: Array, value: float) -> Array:
        more = len(self._words) - table.shape[0], len(self._things) - table.shape[1]
        return np.pad(table, ((0, more[0]), (0, more[1])), constant_values=value) if any(more) else table

    def _learn(self, words: Array, things: Array) -> None:
        raise NotImplementedError

    def _strengths(self, words: Array) -> Array:
        return self._table[words]


class Fazly(Associator):
    """The model of Fazly, Alishahi and Stevenson (2010), which aligns each referent with the words of a trial.

    The alignment is in proportion to each word's probability of meaning the referent, which is (association +
    `smoothing`) / (the word's total association + `n_meanings` · `smoothing`). As in the paper, every utterance also
    has a dummy word.
    """

    def __init__(self, smoothing: float = 1e-5, n_meanings: float = 8500) -> None:
        super().__init__()
        require_positive(smoothing=smoothing, n_meanings=n_meanings)
        self.smoothing, self.n_meanings = smoothing, n_meanings
        self._words[()] = 0

    def _learn(self, words: Array, things: Array) -> None:
        chances = self._strengths(words := np.append(words, 0))[:, things]
        self._table[np.ix_(words, things)] += chances / chances.sum(axis=0)

    def _strengths(self, words: Array) -> Array:
        own = self._table[words]
        return (own + self.smoothing) / (own.sum(axis=1, keepdims=True) + self.n_meanings * self.smoothing)


class Kachergis(Associator):
    """The model of Kachergis, Yu and Shiffrin (2012), which attends to familiar pairs and to uncertain stimuli.

    Each trial multiplies every association by `retention`. It then divides `learning_rate` among its pairs, in
    proportion to their associations times exp(`uncertainty` · the summed entropies of the word and the referent).
    """

    _initial_strength = 0.01

    def __init__(self, learning_rate: float = 0.1, uncertainty: float = 1.0, retention: float = 0.98) -> None:
        super().__init__()
        require_positive(learning_rate=learning_rate)
        require_number("uncertainty", uncertainty, lambda weight: 0 <= weight < np.inf, "0 or more")
        require_number("retention", retention, lambda share: 0 < share <= 1, "more than 0, and at most 1")
        self.learning_rate, self.uncertainty, self.retention = learning_rate, uncertainty, retention

    def _learn(self, words: Array, things: Array) -> None:
        table, pairs = self._table, np.ix_(words, things)
        of_words, of_things = (
            entr(own / own.sum(axis=1, keepdims=True)).sum(axis=1) for own in (table[words], table.T[things])
        )
        attention = softmax(np.log(table[pairs]) + self.uncertainty * np.add.outer(of_words, of_things))
        np.maximum(self.retention * table, 1e-300, out=table)
        table[pairs] += self.learning_rate * attention


class ProposeButVerify(Associator):
    """The model of Trueswell, Medina, Hafri and Gleitman (2013), which keeps one hypothesis for each word.

    A hypothesis is replaced when it is forgotten or its referent is absent. A new one is recalled with the probability
    `recall`, and a confirmed one with `confirmed_recall`. The tables hold the exact probability of each hypothesis over
    all possible learners, so nothing is drawn at random.
    """

    def __init__(self, recall: float = 0.26, confirmed_recall: float = 0.71) -> None:
        super().__init__()
        for name, value in {"recall": recall, "confirmed_recall": confirmed_recall}.items():
            require_number(name, value, lambda chance: 0 <= chance <= 1, "from 0 to 1")
        self.recall, self.confirmed_recall, self._confirmed = recall, confirmed_recall, np.zeros((0, 0))

    def _learn(self, words: Array, things: Array) -> None:
        kept, pairs = self._recalled(words)[:, things], np.ix_(words, things)
        self._confirmed = self._grown(self._confirmed, 0.0)
        self._table[words] = self._confirmed[words] = 0
        self._confirmed[pairs], self._table[pairs] = kept, (1 - kept.sum(axis=1, keepdims=True)) / len(things)

    def _recalled(self, words: Array) -> Array:
        return self.recall * self._table[words] + self.confirmed_recall * self._grown(self._confirmed, 0.0)[words]

    def _strengths(self, words: Array) -> Array:
        recalled = self._recalled(words)
        return recalled + (1 - recalled.sum(axis=1, keepdims=True)).clip(0) / max(len(self._things), 1)


def _words(lattice: Lattice) -> list[tuple[str, ...]]:
    runs = groupby(lattice.best_path(silence=True), SILENCE.__eq__)
    return list(dict.fromkeys(tuple(phones) for silent, phones in runs if not silent))
