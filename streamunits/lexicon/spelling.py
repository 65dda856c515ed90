"""The phonotactic model of new words: phone trigrams, and two classes of phones.

Phones that tend to alternate fall into two classes, which come close to vowels and consonants. Whether whole utterances
are ever made of one class alone shows whether a word can be.
"""

from typing import Any, NamedTuple

import numpy as np

from streamunits.kernels import Array, inlined, ordered_kernel
from streamunits.lexicon.channel import Channel
from streamunits.lexicon.counting import CountTable, claim, find
from streamunits.lexicon.settings import Settings
from streamunits.state import saved
from streamunits.symbols import MOST_PHONES

# The roles of a row in a new word: its first, second or a later phone. `ONLY` and `LAST` stand for the end of the word
# after this row, in a word of one row and in a longer word.
FIRST, SECOND, LATER, ONLY, LAST = range(5)
N_ROLES = 5

_FLAT_END = 0.25  # the probability that a word ends after each phone, under the unigram model
_NO_VOWEL = 0.01  # the odds of a word with no vowel, if the vowels are given
_LEAST_ROWS = 500  # the classes are inferred once this many pairs of neighbours have been counted


@saved(
    "spelling",
    "singles pairs triples after_one after_two neighbours eigenvector classes openings class_odds"
    " stress_rates stress_odds",
)
class Spelling(NamedTuple):
    """The counts of the phonotactic model.

    Phone 0 stands for the edge of a word. The classes are numbered 1 and 2, and a set of classes is their bitwise or.
    """

    singles: Array  # counts of each phone in new words
    pairs: Array  # (phones, phones)
    triples: CountTable
    after_one: Array  # the total count after each context of one phone
    after_two: Array  # the total count after each context of two phones
    neighbours: Array  # (phones, phones): how often two different phones were adjacent in the stream
    eigenvector: Array  # an eigenvector of the graph of neighbours, whose signs give the classes
    classes: Array
    openings: Array  # (2, 4): how many prefixes of utterances had each set of classes, and how many whole ones
    class_odds: Array  # the odds of a word with each set of classes
    stress_rates: Array  # each phone's mean stress
    stress_odds: Array  # the odds of a word with no primary stress, with one, and with more

    @classmethod
    def empty(cls) -> "Spelling":
        """Make the model of a listener who has met no phones."""
        one, two = np.zeros(0), np.zeros((0, 0))
        return cls(
            one,
            two,
            CountTable.empty(),
            one,
            two,
            two,
            one,
            np.zeros(0, np.int64),
            np.zeros((2, 4)),
            np.ones(4),
            one,
            np.ones(3),
        )

    def widened(self, more: int) -> "Spelling":
        """Make room for more phones."""
        names = ("singles", "pairs", "after_one", "after_two", "neighbours", "eigenvector", "classes", "stress_rates")
        wider: dict[str, Any] = {name: np.pad(getattr(self, name), (0, more)) for name in names}
        return self._replace(**wider)

    def fade(self, factor: float) -> None:
        """Multiply the n-gram counts by a forgetting factor."""
        for table in (self.singles, self.pairs, self.triples.entries["count"], self.after_one, self.after_two):
            table *= factor

    def classify(self, vowels: Array) -> None:
        """Take the classes from these `vowels` or, with none, from the lowest eigenvector of the neighbours."""
        degrees, eigenvector = self.neighbours.sum(axis=1) + 1e-9, self.eigenvector
        if len(vowels):
            self.classes[:], self.classes[vowels], self.class_odds[2] = 2, 1, _NO_VOWEL
        elif degrees.sum() > 2 * _LEAST_ROWS:
            eigenvector[degrees.argmax()] += not eigenvector.any()
            for _ in range(30):
                eigenvector -= self.neighbours @ eigenvector / degrees
                eigenvector /= np.abs(eigenvector).max() + 1e-30
            self.classes[:] = 1 + (eigenvector > 0)
            begun, ended = self.openings[:, 1:]
            odds = np.minimum(1, (ended[:2] + 1) / (begun[:2] * ended.sum() / (begun.sum() + 1e-9) + 1))
            odds[odds.argmax()] = 1
            self.class_odds[1:3] = odds


@ordered_kernel
def count_neighbours(spelling: Spelling, rows: Array, whole: bool) -> None:
    """Count adjacent phones and the classes in utterances. `whole` says that the rows lie between two pauses."""
    classes = 0
    for t in range(len(rows)):
        phone, before = rows[t].best, rows[max(t - 1, 0)].best
        spelling.neighbours[phone, before] += phone != before
        spelling.neighbours[before, phone] += phone != before
        classes |= spelling.classes[phone]
        spelling.openings[0, classes] += whole
    spelling.openings[1, classes] += whole


@inlined
def _context(rows: Array, t: int, role: int) -> tuple[int, int]:
    """Return the two phones before the one that is predicted."""
    own, one, two = rows[t].best, rows[max(t - 1, 0)].best, rows[max(t - 2, 0)].best
    if role >= ONLY:
        return one * (role == LAST), own * 1
    return two * (role == LATER), one * (role != FIRST)


@inlined
def _key(two: int, one: int, phone: int) -> int:
    return ((MOST_PHONES + two) * 2 * MOST_PHONES + one) * 2 * MOST_PHONES + phone


@ordered_kernel
def spelling_scores(spelling: Spelling, channel: Channel, rows: Array, settings: Settings) -> Array:
    """Return (rows, roles): each row's likelihood ratio in a new word, and the probabilities that the word ends."""
    singles, pairs, triples, after_one, after_two = spelling[:5]
    scores, state, prior = np.empty((len(rows), N_ROLES)), channel.state[0], settings.concentration
    flat = settings.flat_spelling + settings.flat_spelling_noisy * state.noise
    bonus, total = np.exp(settings.new_phone + settings.new_phone_noisy * state.noise), float(state.n_phones)
    short = settings.one_phone * settings.one_column**state.noise
    for count in singles:
        total += count
    for t in range(len(rows)):
        row = rows[t]
        for role in range(N_ROLES):
            (two, one), match, chance = _context(rows, t, role), 0.0, 0.0
            for i in range(row.size if role < ONLY else 1):
                phone = row.phones[i] * (role < ONLY)
                chance = (pairs[one, phone] + prior * (singles[phone] + 1) / total) / (after_one[one] + prior)
                if role != FIRST:
                    count = triples.entries[find(triples.entries, _key(two, one, phone))].count
                    chance = (count + prior * chance) / (after_two[two, one] + prior)
                ratio = (1 - flat) * chance / channel.chances[phone] + flat * (1 - _FLAT_END)
                match += row.evidence[i] * np.sqrt(ratio)
            if role < ONLY:
                scores[t, role] = bonus * (match * match if state.exponent == 2 else match**state.exponent)
            else:
                scores[t, role] = ((1 - flat) * chance + flat * _FLAT_END) * (short if role == ONLY else 1)
    return scores


@ordered_kernel
def count_spellings(spelling: Spelling, rows: Array, roles: Array, weight: float) -> None:
    """Add the posteriors of each row's `roles`, times a weight. A negative weight takes them back."""
    singles, pairs, triples, after_one, after_two = spelling[:5]
    for t in range(len(rows)):
        for role in range(N_ROLES):
            if roles[t, role]:
                (two, one), phone = _context(rows, t, role), rows[t].best * (role < ONLY)
                entry = triples.entries[claim(triples, _key(two, one, phone))]
                change = max(weight * roles[t, role], -entry.count)
                entry.count += change
                singles[phone] += change
                pairs[one, phone] += change
                after_one[one] += change
                after_two[two, one] += change
