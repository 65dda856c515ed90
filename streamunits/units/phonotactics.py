"""What a word that has not been heard before is likely to sound like.

It is likely to be made of the same steps from phone to phone as the known words, and to have a vowel. Vowels can be
told without being named: they and the consonants mostly alternate, so the two are the sides of the graph of
neighbouring phones, which its lowest eigenvector finds.
"""

from typing import NamedTuple

import numpy as np

from streamunits.lattice.slots import Slots
from streamunits.numerics import IMPOSSIBLE, Array, kernel

NO_VOWEL = -6.0  # what the lack of one costs a word

_ENDING = 0.25  # the chance that a word ends after any one phone, until known words say otherwise
_PRIOR = 10  # how many steps from each phone that guess is worth
_WORDS_TO_TELL_VOWELS = 40  # fewer show too few neighbours
# The steps of so many words fit any speech well, and one new word would swallow several misheard ones.
_STRANGE = 0.6  # nats that each of its phones then costs


class Novelty(NamedTuple):
    """For each slot, log likelihoods of a new word, relative to phones that come at random."""

    opens: Array  # that it begins with the slot
    extends: Array  # that it goes on through it
    closes: Array  # that it ends with it
    vowels: Array


class Phonotactics:
    """In `steps`, phone 0 stands for the edge of a word."""

    def __init__(self) -> None:
        self.neighbours, self.steps = np.zeros((1, 1)), np.full((1, 1), np.log(_ENDING))
        self.vowels = np.ones(1, bool)  # any phone will do until they can be told
        self.told = False

    def reserve(self, n_phones: int) -> None:
        if more := n_phones - len(self.vowels):
            self.neighbours = np.pad(self.neighbours, (0, more))
            self.steps = np.pad(self.steps, (0, more), constant_values=np.log(1 - _ENDING))
            self.steps[-more:, 0], self.steps[0, -more:] = np.log(_ENDING), 0
            self.vowels = np.pad(self.vowels, (0, more), constant_values=not self.told)

    def tell(self, vowels: Array) -> None:
        self.vowels, self.told = np.isin(np.arange(len(self.vowels)), vowels), True

    def hear(self, slots: Slots) -> None:
        _tally(slots.heard, slots.pauses, self.neighbours)

    def update(self, letters: Array, lengths: Array, chances: Array) -> None:
        """Take the known words' spellings, one after another, and the chance of each phone in speech at large."""
        if not self.told and len(lengths) >= _WORDS_TO_TELL_VOWELS:
            degrees = self.neighbours.sum(axis=1) + 1e-9
            side = np.linalg.eigh(self.neighbours / np.sqrt(np.outer(degrees, degrees)))[1][:, 0] > 0
            self.vowels = (side == (degrees[side].sum() < degrees[~side].sum())) | (degrees < 1)
        string = np.append(np.insert(letters, np.cumsum(lengths) - lengths, 0), 0)
        counts = np.tile(_PRIOR * (1 - _ENDING) * chances, (len(chances), 1))
        counts[0], counts[1:, 0] = _PRIOR * chances, _PRIOR * _ENDING
        np.add.at(counts, (string[:-1], string[1:]), 1)
        self.steps = np.log(counts / counts.sum(axis=1, keepdims=True) / np.append(1, chances[1:]))
        self.steps[:, 1:] -= _STRANGE * min(1, len(lengths) / _WORDS_TO_TELL_VOWELS) ** 2
        self.steps[0, 0] = np.log(_ENDING)

    def weigh(self, slots: Slots, joins: Array) -> Novelty:
        return _weigh(slots.heard, slots.empty, joins, self.steps, self.vowels)


@kernel
def _tally(heard: Array, pauses: Array, neighbours: Array) -> None:
    before = -1
    for slot, phone in enumerate(heard):
        before = -1 if pauses[slot] else before
        if phone >= 0:
            if before >= 0 and before != phone:
                neighbours[before, phone] += 1
                neighbours[phone, before] += 1
            before = phone


@kernel
def _weigh(heard: Array, empty: Array, joins: Array, steps: Array, vowels: Array) -> Novelty:
    scores, sounded, before = np.empty((3, len(heard))), np.zeros(len(heard), np.bool_), 0
    for slot, phone in enumerate(heard):
        if phone < 0:
            scores[0, slot] = scores[2, slot] = IMPOSSIBLE
            scores[1, slot] = joins[slot] + (1 - empty[slot]) * np.log(1 - _ENDING)
        else:
            scores[0, slot], scores[1, slot] = steps[0, phone], joins[slot] + steps[before, phone]
            scores[2, slot], sounded[slot], before = steps[phone, 0], vowels[phone], phone
    return Novelty(scores[0], scores[1], scores[2], sounded)
