"""How words get misheard, as far as a listener can tell without being told.

Which phones are alike shows in the lattices, where they compete for one slot. How often a phone is lost or added
shows in W, as the difference between the columns and their read-outs.
"""

from typing import NamedTuple

import numpy as np

from streamunits.lattice.slots import Slots
from streamunits.numerics import Array, kernel

_FIRST_GUESS, _FIRST_GUESS_PHONES = 0.1, 50  # of the share of phones misheard, and the evidence that it counts as
_WORST = 0.2  # any higher share would let a few fragments explain all speech
_MEASURED = 0.6  # the part of the units that it is measured on
_UNSEEN = 0.15  # the part of the lattices' doubt that is taken for errors which W does not show
_LOST_OR_ADDED = 0.25  # of the errors that might all be replacements
_RUN_TOGETHER = 15  # how much more often a phone is lost if the word before ends with it
_PAUSE = 0.06  # the seconds of silence that cost a word one nat


class Evidence(NamedTuple):
    """Log likelihoods of a row of slots, relative to phones that come at random."""

    matches: Array  # (slots, phones): that the slot is this phone of a word
    skips: Array  # that it is noise
    losses: Array  # (phones,): that this phone of a word has no slot
    shared: Array  # (slots, phones): the same for a word's first phone, which may have run into the word before
    joins: Array  # that a word goes on across the pause before the slot


class Channel:
    def __init__(self) -> None:
        self.frequencies, self.faintness, self.rivalry = np.zeros(0), np.zeros(0), np.zeros((0, 0))
        self.seconds = 0.0
        self.missing = self.extra = _FIRST_GUESS  # for each phone of a word
        self.reserve(1)

    def reserve(self, n_phones: int) -> None:
        if more := n_phones - len(self.frequencies):
            self.frequencies, self.faintness, self.rivalry = (
                np.pad(table, (0, more)) for table in (self.frequencies, self.faintness, self.rivalry)
            )
            self.update()

    def hear(self, slots: Slots) -> None:
        self.seconds += _tally(slots, self.frequencies, self.faintness, self.rivalry)

    def measure(self, phones: Array, missing: Array, extra: Array) -> None:
        """Take each unit's number of phones in all, and the shares of those that its column lacks and adds.

        A unit that is no word explains much, and badly. Were that taken for noise, it would explain still more. So
        only the units that fit best are measured.
        """
        weights, order, total = np.sqrt(phones), np.argsort(missing + extra, kind="stable"), phones.sum()
        kept = order[np.cumsum(weights[order]) - weights[order] <= _MEASURED * weights.sum()]
        weights = weights[kept] * (total / (weights[kept].sum() or 1))
        self.missing, self.extra = (
            min(
                _WORST,
                float((weights @ own[kept] + _FIRST_GUESS * _FIRST_GUESS_PHONES) / (total + _FIRST_GUESS_PHONES)),
            )
            for own in (missing, extra)
        )

    def update(self) -> None:
        """Bring up to date all that follows from the tallies."""
        heard = self.frequencies + 3
        self.chances = chances = heard / heard.sum()  # of each phone in speech at large
        self.doubt = doubt = float(self.rivalry.sum() / heard.sum())  # that two draws from a slot differ
        replaced = (1 - _LOST_OR_ADDED) * (min(self.missing, self.extra) + _UNSEEN * doubt)
        lost, added = (rate + _UNSEEN * doubt - replaced for rate in (self.missing, self.extra))
        # Two errors in three go where the lattices' doubts go, and the rest may go anywhere.
        confusions = self.rivalry / heard[:, None] + (doubt / 2 + 0.01) * chances
        confusions *= replaced / (chances @ confusions.sum(axis=1))
        confusions /= np.maximum(1, confusions.sum(axis=1, keepdims=True) / 0.7)
        np.fill_diagonal(confusions, 1 - confusions.sum(axis=1) + confusions.diagonal())
        faint = self.faintness / heard + self.faintness.sum() / heard.sum() / 2 + 0.01
        self._losses = np.minimum(lost * faint / (chances @ faint), 0.5)
        self._ratios = np.ascontiguousarray((confusions * (1 - self._losses[:, None]) / chances).T)
        self._rates = (added, min(0.7, _RUN_TOGETHER * lost), (self.seconds + 0.1) / (self.frequencies.sum() + 1))

    def weigh(self, slots: Slots) -> Evidence:
        return _weigh(slots, self._ratios, self._losses, *self._rates)


@kernel
def _tally(slots: Slots, frequencies: Array, faintness: Array, rivalry: Array) -> float:
    phones, posteriors, seconds = slots.phones, slots.posteriors, 0.0
    for slot in range(len(phones)):
        seconds += slots.spans[slot, 1] - slots.spans[slot, 0]
        for rank, phone in enumerate(phones[slot]):
            frequencies[phone] += posteriors[slot, rank]
            faintness[phone] += posteriors[slot, rank] * slots.empty[slot]
            for other, rival in enumerate(phones[slot]):
                rivalry[phone, rival] += posteriors[slot, rank] * posteriors[slot, other] * (other != rank)
    return seconds


@kernel
def _weigh(slots: Slots, ratios: Array, losses: Array, added: float, run_together: float, typical: float) -> Evidence:
    phones, posteriors, n_slots, n_phones = slots.phones, slots.posteriors, len(slots.phones), len(losses)
    matches, shared = np.empty((n_slots, n_phones), np.float32), np.empty((n_slots, n_phones), np.float32)
    skips, joins, log_losses, mixed = np.empty(n_slots), np.empty(n_slots), np.empty(n_phones), np.empty(n_phones)
    for letter in range(n_phones):
        log_losses[letter] = np.log(losses[letter])
    for slot in range(n_slots):
        for letter in range(n_phones):
            mixed[letter], shared[slot, letter] = 1e-30, log_losses[letter]
        for rank, phone in enumerate(phones[slot]):
            for letter in range(n_phones if posteriors[slot, rank] else 0):
                mixed[letter] += posteriors[slot, rank] * ratios[phone, letter]
            if slot and not slots.pauses[slot] and posteriors[slot - 1, rank]:
                before = phones[slot - 1, rank]
                shared[slot, before] = np.log(losses[before] + run_together * posteriors[slot - 1, rank])
        for letter in range(n_phones):
            matches[slot, letter] = np.log(np.float32(mixed[letter]))
        # The longer a phone lasts, the less likely it is to be noise.
        length = (slots.spans[slot, 1] - slots.spans[slot, 0]) / typical or 1.0
        skips[slot] = np.log(slots.empty[slot] + (1 - slots.empty[slot]) * added / min(max(length, 0.5), 3.0) ** 2)
        joins[slot] = -((slots.pauses[slot] / _PAUSE) ** 2)
    return Evidence(matches, skips, log_losses, shared, joins)
