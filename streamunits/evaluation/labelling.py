"""Label each unit with its nearest phone string (Stouten, Demuynck & Van hamme 2007, section 4).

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
from streamunits.evaluation.numbering import numbered
from streamunits.formats.lexicon import DATA
from streamunits.kernels import Array, kernel
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.state import saved
from streamunits.symbols import SILENCE, string_keys

Label = tuple[str, ...]

_EPSILON = 1e-50
# If a unit lacks a fraction m of a label's counts, their divergence is over 110 m - 1. That is because no entry of c_b
# is under 1/67, log(1 / (67 ε)) is over 110, and the rest of the sum is at least -1/e.
_COST_OF_LACKING = 110.0
_MOST_CACHED_STRINGS = 100_000


@saved("score", "words missed")
@dataclass(frozen=True)
class Score:
    """How well a set of units covers a vocabulary. Extra units lower `errors` by luck, so report `spurious` too."""

    words: tuple[str | None, ...]  # for each unit, the word that it is the first to match, if any
    missed: tuple[str, ...]  # the words that no unit matches

    @property
    def errors(self) -> int:
        """The number of words that no unit matches."""
        return len(self.missed)

    @property
    def spurious(self) -> int:
        """The number of units that match no word, or only a word that an earlier unit matches."""
        return self.words.count(None)


@cache
def english_intruders() -> Lexicon:
    """Return the 980 most frequent words of the acoustic model's LibriSpeech transcripts, and the digits."""
    return read_lexicon(words=(DATA / "intruders.txt").read_text(encoding="utf-8").split())


class Labeller:
    """Labels units with the words of a vocabulary, with intruder words, or with any sub-sequence of either.

    Intruders are words that were not said, and make it harder to get a true word's label by luck. By default they are
    the `english_intruders`.
    """

    def __init__(self, vocabulary: Lexicon, intruders: Lexicon | None = None) -> None:
        self.vocabulary = vocabulary
        self._words: dict[Label, list[str]] = {}
        for word, variants in vocabulary.items():
            for variant in variants:
                self._words.setdefault(tuple(variant), []).append(word)
        lexicons = (vocabulary, english_intruders() if intruders is None else intruders)
        spoken = (tuple(variant) for lexicon in lexicons for variants in lexicon.values() for variant in variants)
        # Words are truncated because a transcript line with no spaces would have millions of sub-sequences.
        self.labels = sorted({label for variant in spoken for label in _subsequences(variant[:LONGEST_WORD])})

        # A key names a phone or a pair of adjacent phones. The labels' counts form a sparse (labels, keys) matrix.
        names, keys = numbered(map(string_keys, self.labels))
        self._keys = {key: column for column, key in enumerate(names)}
        sizes = np.array([2 * len(label) - 1 for label in self.labels], int)
        entries, counts = np.unique(
            np.repeat(np.arange(len(sizes)), sizes) * len(self._keys) + keys, return_counts=True
        )
        rows, columns = np.divmod(entries, len(self._keys))
        shares, order = counts / sizes[rows], np.argsort(columns, kind="stable")
        # A unit has few of the keys. So D starts at its value for a unit with none, and each key reduces it.
        self._largest_divergences = np.bincount(rows, shares * np.log(shares / _EPSILON))
        self._by_key = np.searchsorted(columns[order], np.arange(len(self._keys) + 1)), rows[order], shares[order]
        self._by_label = np.searchsorted(rows, np.arange(len(sizes) + 1)), columns, shares
        # `label_all` looks labels up by their index keys: their pairs, or their only phone. Few labels share each.
        is_index = np.array([" " in key for key in self._keys], bool)[columns] | (sizes[rows] == 1)
        self._index_shares, order = np.bincount(rows, shares * is_index), order[is_index[order]]
        self._by_index_key = (
            np.searchsorted(columns[order], np.arange(len(self._keys) + 1)),
            rows[order],
            shares[order],
        )
        self._matches: dict[Label, Sequence[str]] = {}  # a cache for `words_matching`

    def divergences(self, features: Mapping[str, float]) -> Array:
        """Return the divergence of eq. 7 between a unit's features and each of `labels`."""
        own = {self._keys[key]: weight for key, weight in features.items() if key in self._keys}
        gains = np.log1p(np.fromiter(own.values(), float) / (sum(features.values()) or 1) / _EPSILON)
        return _subtract_gains(self._largest_divergences.copy(), *self._by_key, np.fromiter(own, np.int64), gains)

    def label(self, features: Mapping[str, float]) -> Label:
        """Return the label with the least divergence."""
        return self.labels[int(self.divergences(features).argmin())]

    def label_all(self, units: Sequence[Mapping[str, float]]) -> list[Label]:
        """Return the `label` of each unit's features, skipping the divergences that cannot be the least."""
        if not units:
            return []
        sizes = np.fromiter(map(len, units), np.int64, len(units))
        keys = np.fromiter(map(self._keys.get, chain.from_iterable(units), repeat(-1)), np.int64)
        weights = np.fromiter(chain.from_iterable(features.values() for features in units), float)
        totals = np.repeat([sum(features.values()) or 1 for features in units], sizes)
        places = _nearest_labels(
            self._largest_divergences,
            self._index_shares,
            self._by_index_key,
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

    def words_matching(self, string: Label) -> Sequence[str]:
        """Return the words of the vocabulary that a phone string is a pronunciation of, ignoring silence."""
        if (words := self._matches.get(string)) is None:
            if len(self._matches) > _MOST_CACHED_STRINGS:
                self._matches.clear()
            words = self._matches[string] = self._words.get(_as_word(string), ())
        return words

    def score(self, strings: Iterable[Sequence[str]]) -> Score:
        """Score one phone string for each unit, which is either its label or the phones read out of it."""
        found: set[str] = set()
        words: list[str | None] = []
        for matches in map(self.words_matching, map(tuple, strings)):
            fresh = matches and [word for word in matches if word not in found]
            found.update(fresh)
            words.append(fresh[0] if fresh else None)
        return Score(tuple(words), tuple(filterfalse(found.__contains__, self.vocabulary)))


@kernel
def _subtract_gains(
    divergences: Array, offsets: Array, labels: Array, shares: Array, keys: Array, gains: Array
) -> Array:
    """Subtract each of a unit's keys' contribution from the divergence of every label that has that key."""
    for i, key in enumerate(keys):
        for entry in range(offsets[key], offsets[key + 1]):
            divergences[labels[entry]] -= shares[entry] * gains[i]
    return divergences


@kernel
def _nearest_labels(
    largest_divergences: Array,
    index_shares: Array,
    by_index_key: tuple[Array, Array, Array],
    by_label: tuple[Array, Array, Array],
    unit_offsets: Array,
    keys: Array,
    gains: Array,
) -> Array:
    """Return the index of each unit's nearest label, or -1 if that may be a label with none of the unit's pairs."""
    key_offsets, key_labels, key_shares = by_index_key
    label_offsets, label_keys, label_shares = by_label
    nearest = np.full(len(unit_offsets) - 1, -1)
    covered, candidates = np.zeros(len(largest_divergences)), np.empty(len(largest_divergences), np.int64)
    for unit in range(len(nearest)):
        own, n_candidates = range(unit_offsets[unit], unit_offsets[unit + 1]), 0
        for i in own:
            if keys[i] >= 0:
                for entry in range(key_offsets[keys[i]], key_offsets[keys[i] + 1]):
                    if covered[key_labels[entry]] == 0:
                        candidates[n_candidates] = key_labels[entry]
                        n_candidates += 1
                    covered[key_labels[entry]] += key_shares[entry]
        least = _COST_OF_LACKING / 3 - 1  # Pairs make up at least a third of any label that has some.
        for whole in (True, False):  # Labels whose pairs are all present go first, and rule out most others.
            for label in candidates[:n_candidates]:
                lacking = index_shares[label] - covered[label]
                if (lacking < 1e-9) == whole and _COST_OF_LACKING * lacking - 1 <= least:
                    divergence = largest_divergences[label]
                    for i in own:  # This order of subtraction makes rounding break ties as `label` does.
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
