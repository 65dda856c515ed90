"""Label units by their nearest phone string (Stouten, Demuynck & Van hamme 2007, section 4).

c_b   a label's counts of phones and adjacent pairs, scaled to sum to 1
W_k   a unit's `features`
D     Σ c_b log(c_b / (W_k + ε))        eq. 7
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, filterfalse, repeat

import numpy as np

from streamunits.corpora import Lexicon, read_lexicon
from streamunits.formats.lexicon import DATA
from streamunits.kernels import Array, kernel
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.state import saved
from streamunits.symbols import SILENCE, string_keys

Label = tuple[str, ...]

_EPSILON = 1e-50
# A label of which a unit lacks the share m has a divergence over 110 m - 1: no share is under 1/67, log(1/(67 ε)) is
# over 110, and the rest of the sum is at least -1/e.
_COST_OF_LACKING = 110.0
_MOST_REMEMBERED = 100_000


@saved("score", "words missed")
@dataclass(frozen=True)
class Score:
    """How well a set of units covers a vocabulary. Spare units lower `errors` by luck, so read both."""

    words: tuple[str | None, ...]  # for each unit, the word that it finds first, if any
    missed: tuple[str, ...]

    @property
    def errors(self) -> int:
        return len(self.missed)

    @property
    def spurious(self) -> int:
        return self.words.count(None)


@cache
def english_intruders() -> Lexicon:
    """The 980 most frequent words of the acoustic model's LibriSpeech transcripts, and the digits."""
    return read_lexicon(words=(DATA / "intruders.txt").read_text(encoding="utf-8").split())


class Labeller:
    """Label against a vocabulary and its intruders, each word with all its sub-sequences."""

    def __init__(self, vocabulary: Lexicon, intruders: Lexicon | None = None) -> None:
        self.vocabulary = vocabulary
        self._words: dict[Label, list[str]] = {}
        for word, variants in vocabulary.items():
            for variant in variants:
                self._words.setdefault(tuple(variant), []).append(word)
        lexicons = (vocabulary, english_intruders() if intruders is None else intruders)
        spoken = (tuple(variant) for lexicon in lexicons for variants in lexicon.values() for variant in variants)
        # A line with no spaces in it is no word, and would have millions of sub-sequences.
        self.labels = sorted({label for variant in spoken for label in _subsequences(variant[:LONGEST_WORD])})

        self._keys: dict[str, int] = {}
        keys = [self._keys.setdefault(key, len(self._keys)) for label in self.labels for key in string_keys(label)]
        sizes = np.array([2 * len(label) - 1 for label in self.labels], int)
        entries, counts = np.unique(
            np.repeat(np.arange(len(sizes)), sizes) * len(self._keys) + keys, return_counts=True
        )
        rows, columns = np.divmod(entries, len(self._keys))
        shares, order = counts / sizes[rows], np.argsort(columns, kind="stable")
        # A unit has few of the keys. So D starts from its value for a unit with none, and each key takes some off.
        self._farthest = np.bincount(rows, shares * np.log(shares / _EPSILON))
        self._by_key = np.searchsorted(columns[order], np.arange(len(self._keys) + 1)), rows[order], shares[order]
        self._by_label = np.searchsorted(rows, np.arange(len(sizes) + 1)), columns, shares
        # Every label has a pair, or else is a single phone. `label_all` finds labels by those keys, which are rare.
        telling = np.array([" " in key for key in self._keys], bool)[columns] | (sizes[rows] == 1)
        self._telling_shares, order = np.bincount(rows, shares * telling), order[telling[order]]
        self._by_telling_key = (
            np.searchsorted(columns[order], np.arange(len(self._keys) + 1)),
            rows[order],
            shares[order],
        )
        self._spelled: dict[Label, Sequence[str]] = {}  # the words that each string scored of late would find

    def divergences(self, features: Mapping[str, float]) -> Array:
        """Return eq. 7 for each of `labels`."""
        own = {self._keys[key]: weight for key, weight in features.items() if key in self._keys}
        gains = np.log1p(np.fromiter(own.values(), float) / (sum(features.values()) or 1) / _EPSILON)
        return _lessened(self._farthest.copy(), *self._by_key, np.fromiter(own, np.int64), gains)

    def label(self, features: Mapping[str, float]) -> Label:
        """Return the label with the least divergence."""
        return self.labels[int(self.divergences(features).argmin())]

    def label_all(self, units: Sequence[Mapping[str, float]]) -> list[Label]:
        """Return the `label` of each unit's features, without working out divergences that cannot be the least."""
        sizes = np.fromiter(map(len, units), np.int64, len(units))
        keys = np.fromiter(map(self._keys.get, chain.from_iterable(units), repeat(-1)), np.int64)
        weights = np.fromiter(chain.from_iterable(features.values() for features in units), float)
        totals = np.repeat([sum(features.values()) or 1 for features in units], sizes)
        places = _nearest_labels(
            self._farthest,
            self._telling_shares,
            self._by_telling_key,
            self._by_label,
            np.append(0, np.cumsum(sizes)),
            keys,
            np.log1p(weights / totals / _EPSILON),
        )
        return [self.labels[at] if at >= 0 else self.label(own) for at, own in zip(places.tolist(), units, strict=True)]

    def standing(self, word: str, units: Iterable[Mapping[str, float]]) -> tuple[int, float]:
        """Return the rank of a word's true label among all labels, and its divergence, in the unit nearest to it."""
        own = [place for place, label in enumerate(self.labels) if _as_word(label) in self.vocabulary[word]]
        nearest = min(map(self.divergences, units), key=lambda divergences: divergences[own].min())
        return 1 + int(np.count_nonzero(nearest < nearest[own].min())), float(nearest[own].min())

    def score(self, strings: Iterable[Sequence[str]]) -> Score:
        """Score one phone string for each unit: its label, or its own read-out."""
        found: set[str] = set()
        words: list[str | None] = []
        if len(self._spelled) > _MOST_REMEMBERED:
            self._spelled.clear()
        for label in map(tuple, strings):
            if (spelled := self._spelled.get(label)) is None:
                spelled = self._spelled[label] = self._words.get(_as_word(label), ())
            fresh = spelled and [word for word in spelled if word not in found]
            found.update(fresh)
            words.append(fresh[0] if fresh else None)
        return Score(tuple(words), tuple(filterfalse(found.__contains__, self.vocabulary)))


@kernel
def _lessened(divergences: Array, offsets: Array, labels: Array, shares: Array, keys: Array, gains: Array) -> Array:
    for i, key in enumerate(keys):
        for entry in range(offsets[key], offsets[key + 1]):
            divergences[labels[entry]] -= shares[entry] * gains[i]
    return divergences


@kernel
def _nearest_labels(
    farthest: Array,
    telling_shares: Array,
    by_telling_key: tuple[Array, Array, Array],
    by_label: tuple[Array, Array, Array],
    unit_offsets: Array,
    keys: Array,
    gains: Array,
) -> Array:
    """Return the place of each unit's nearest label, or -1 where it may be one that has none of the unit's pairs."""
    key_offsets, key_labels, key_shares = by_telling_key
    label_offsets, label_keys, label_shares = by_label
    nearest = np.full(len(unit_offsets) - 1, -1)
    covered, candidates = np.zeros(len(farthest)), np.empty(len(farthest), np.int64)
    for unit in range(len(nearest)):
        own, n_candidates = range(unit_offsets[unit], unit_offsets[unit + 1]), 0
        for i in own:
            if keys[i] >= 0:
                for entry in range(key_offsets[keys[i]], key_offsets[keys[i] + 1]):
                    if covered[key_labels[entry]] == 0:
                        candidates[n_candidates] = key_labels[entry]
                        n_candidates += 1
                    covered[key_labels[entry]] += key_shares[entry]
        least = _COST_OF_LACKING / 3 - 1  # pairs are at least a third of any label that has some
        for whole in (True, False):  # labels that lack no pair come first, and rule out nearly all the others
            for label in candidates[:n_candidates]:
                lacking = telling_shares[label] - covered[label]
                if (lacking < 1e-9) == whole and _COST_OF_LACKING * lacking - 1 <= least:
                    divergence = farthest[label]
                    for i in own:  # in the order of `_lessened`, so that rounding breaks ties in the same way
                        for entry in range(label_offsets[label], label_offsets[label + 1]):
                            if label_keys[entry] == keys[i]:
                                divergence -= label_shares[entry] * gains[i]
                                break
                    if divergence < least or (divergence == least and label < nearest[unit]):
                        least, nearest[unit] = divergence, label
        for label in candidates[:n_candidates]:
            covered[label] = 0
    return nearest


def _subsequences(word: Label) -> list[Label]:
    padded = (SILENCE, *word, SILENCE)
    longer = [padded[start:end] for start in range(len(padded)) for end in range(start + 2, len(padded) + 1)]
    return [*longer, word]


def _as_word(label: Label) -> Label:
    """Remove silence, first undoing a circular shift such as `S EH V AH N SIL S`."""
    if len(label) > 2 and label[0] == label[-1] != SILENCE and label.count(SILENCE) == 1:
        cut = label.index(SILENCE)
        label = label[cut:-1] + label[:cut]
    return tuple(phone for phone in label if phone != SILENCE)
