"""How phones are misheard, as far as a listener can tell without being told.

Which phones are alike shows where they compete in a lattice, and where they fall in one column of W. How noisy the
input is shows in the lattices' own uncertainty, and in the slips that `junctions` counts.
"""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lexicon.settings import Settings
from streamunits.state import saved

CHANNEL = np.dtype(
    [
        ("rows", "f8"),  # heard so far
        ("doubt", "f8"),  # Σ v (1 − v) over their posteriors
        ("continuations", "f8"),  # the rows in which no phone begins
        ("noise", "f8"),  # from 0 for clean input to 1
        ("errors", "f8"),  # the chance that a phone is heard as another
        ("entropy", "f8"),  # of the phones at large, in nats
        ("exponent", "f8"),  # of a column's match with a row
        ("repeat", "f8"),  # the chance that a column takes one more row
        ("skip", "f8"),  # that it takes none
        ("insertion", "f8"),  # that a row inside a word belongs to no column
        ("n_phones", "i8"),
        ("silence", "i8"),  # its number, or −1
    ],
    align=True,
)

_CLEAN, _NOISY = 0.015, 0.045  # the rates of slips and doubt between which the noise goes from 0 to 1
_CERTAIN = 1e-7  # the rate of substitution in clean input
_RAREST = 1e-3  # phones are scored against no lower a chance, so that no product overflows


@saved("channel", "state frequencies chances likeness confusions")
class Channel(NamedTuple):
    """Its tables have room for more phones than have been met."""

    state: Array  # one record of `CHANNEL`
    frequencies: Array
    chances: Array  # of each phone in speech at large
    likeness: Array  # (phones, phones): how often one was heard for the other
    confusions: Array  # (phones, phones): the chance of hearing the second for the first

    @classmethod
    def empty(cls) -> "Channel":
        """Make the channel of a listener who has met no phones."""
        return cls(np.zeros(1, CHANNEL), np.zeros(0), np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0), np.float32))

    def widened(self, more: int) -> "Channel":
        """Make room for more phones. `update` must follow."""
        return Channel(self.state, *(np.pad(table, (0, more)) for table in self[1:]))

    def update(self, slip_rate: float, settings: Settings, known_noise: float) -> None:
        """Bring up to date all that follows from the counts. `known_noise` is a rate of errors that is certain."""
        state = self.state[0]
        doubt, continuing = state["doubt"] / (state["rows"] + 1), state["continuations"] / (state["rows"] + 1)
        noise = min(max((max(slip_rate, known_noise) + doubt - _CLEAN) / (_NOISY - _CLEAN), 0.0), 1.0)
        errors = _CERTAIN + settings.substitution * noise + settings.substitution_by_doubt * doubt
        state["noise"], state["exponent"] = noise, 2 * (1 + doubt)
        # A phone that is cut into several rows makes words vary in length far more than errors do.
        state["repeat"], state["skip"] = continuing / 2 + 1e-9, continuing / 4 + errors / 20
        state["insertion"] = errors / 5
        chances = (self.frequencies + 1) / (self.frequencies.sum() + state["n_phones"])
        known = chances[: state["n_phones"]]
        state["errors"], state["entropy"] = errors, -known @ np.log(known)
        self.chances[:] = np.maximum(chances, _RAREST)
        others = self.likeness + 10 * chances
        others[:, 0] = 0
        np.fill_diagonal(others, 0)
        self.confusions[:] = others * (errors / others.sum(axis=1, keepdims=True))
        np.fill_diagonal(self.confusions, 1 - errors)


@ordered_kernel
def tally(channel: Channel, rows: Array) -> None:
    """Count the phones of new rows, and which of them compete."""
    state = channel.state[0]
    for row in rows:
        state.rows += 1
        state.continuations += not row.onset
        for i in range(row.size):
            channel.frequencies[row.phones[i]] += row.posteriors[i]
            state.doubt += row.posteriors[i] * (1 - row.posteriors[i])
            for j in range(row.size):
                channel.likeness[row.phones[i], row.phones[j]] += row.posteriors[i] * row.posteriors[j]
