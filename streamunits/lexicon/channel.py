"""The noisy channel: a model of phone substitutions, deletions and insertions, estimated without supervision.

Two phones count as confusable if they compete in a lattice, or are aligned to the same column of W. The level of noise
is estimated from the lattices' posterior uncertainty and from the isolated errors that `junctions` counts.
"""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lexicon.settings import Settings
from streamunits.state import saved

CHANNEL = np.dtype(
    [
        ("rows", "f8"),  # the number of rows heard so far
        ("uncertainty", "f8"),  # the posterior uncertainty Σ v (1 − v), summed over those rows
        ("continuations", "f8"),  # the rows in which no phone begins
        ("noise", "f8"),  # from 0 for clean input to 1
        ("errors", "f8"),  # the chance that a phone is heard as another
        ("entropy", "f8"),  # of the unigram distribution of phones, in nats
        ("exponent", "f8"),  # of a column's match with a row
        ("repeat", "f8"),  # the probability that a column takes one more row (a self-loop)
        ("skip", "f8"),  # the probability that a column takes no row (a deletion)
        ("insertion", "f8"),  # the probability that a row inside a word belongs to no column
        ("n_phones", "i8"),
        ("silence", "i8"),  # the number of the silence phone, or −1
    ],
    align=True,
)

_CLEAN, _NOISY = 0.015, 0.045  # the noise rises from 0 to 1 between these sums of error rate and uncertainty
_CLEAN_SUBSTITUTION = 1e-7  # the rate of substitution in clean input
_RAREST = 1e-3  # a floor on the unigram probabilities, so that no product of likelihood ratios overflows


@saved("channel", "state frequencies chances confusion_counts confusions")
class Channel(NamedTuple):
    """The statistics of phones and of their confusions. The tables have spare room for phones not yet heard."""

    state: Array  # one record of `CHANNEL`
    frequencies: Array  # the expected count of each phone
    chances: Array  # the unigram probability of each phone
    confusion_counts: Array  # (phones, phones): how often one was heard for the other
    confusions: Array  # (phones, phones): the probability of hearing the second when the first was said

    @classmethod
    def empty(cls) -> "Channel":
        """Make the channel of a listener who has met no phones."""
        return cls(np.zeros(1, CHANNEL), np.zeros(0), np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0), np.float32))

    def widened(self, more: int) -> "Channel":
        """Return a channel with room for `more` phones. Call `update` before using it."""
        return Channel(self.state, *(np.pad(table, (0, more)) for table in self[1:]))

    def update(self, error_rate: float, settings: Settings, known_noise: float) -> None:
        """Estimate the noise, the transition probabilities and the confusion matrix from the counts.

        `error_rate` is the estimated fraction of wrong phones. `known_noise` is the rate of simulated errors, which is
        a lower bound on it.
        """
        state = self.state[0]
        uncertainty, continuing = (
            state["uncertainty"] / (state["rows"] + 1),
            state["continuations"] / (state["rows"] + 1),
        )
        noise = min(max((max(error_rate, known_noise) + uncertainty - _CLEAN) / (_NOISY - _CLEAN), 0.0), 1.0)
        errors = _CLEAN_SUBSTITUTION + settings.substitution * noise + settings.substitution_by_doubt * uncertainty
        state["noise"], state["exponent"] = noise, 2 * (1 + uncertainty)
        # A phone that is cut into several rows makes words vary in length far more than errors do.
        state["repeat"], state["skip"] = continuing / 2 + 1e-9, continuing / 4 + errors / 20
        state["insertion"] = errors / 5
        chances = (self.frequencies + 1) / (self.frequencies.sum() + state["n_phones"])
        known = chances[: state["n_phones"]]
        state["errors"], state["entropy"] = errors, -known @ np.log(known)
        self.chances[:] = np.maximum(chances, _RAREST)
        others = self.confusion_counts + 10 * chances
        others[:, 0] = 0
        np.fill_diagonal(others, 0)
        self.confusions[:] = others * (errors / others.sum(axis=1, keepdims=True))
        np.fill_diagonal(self.confusions, 1 - errors)


@ordered_kernel
def tally(channel: Channel, rows: Array) -> None:
    """Add new rows to the counts of phones, of competing phones and of posterior uncertainty."""
    state = channel.state[0]
    for row in rows:
        state.rows += 1
        state.continuations += not row.onset
        for i in range(row.size):
            channel.frequencies[row.phones[i]] += row.posteriors[i]
            state.uncertainty += row.posteriors[i] * (1 - row.posteriors[i])
            for j in range(row.size):
                channel.confusion_counts[row.phones[i], row.phones[j]] += row.posteriors[i] * row.posteriors[j]
