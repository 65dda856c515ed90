"""Keep one voice from having phones of its own.

People who speak one language use its phones about equally often. So each voice has a bias for each phone, which grows
while the voice seems to use that phone less than everyone does. Frames are labelled under those biases, so adaptation
learns that the voices' sounds are the same phones. The lattices are decoded without them.
"""

from dataclasses import dataclass

import numpy as np

from streamunits.acoustic import Topology
from streamunits.kernels import Array
from streamunits.state import saved

_STEP = 4  # one frame in so many is counted
_SHARPNESS = 0.3  # the scale of the scores, when a frame is judged alone
_PRIOR, _MEMORY, _POOLED_MEMORY = 100, 1500, 10_000  # in counted frames
_CURVATURE = 0.5  # about how much a phone's count grows with its log odds, relative to itself
_LEAK = 0.1  # of the biases towards none, for each memory's worth of frames


@saved("balance", "biases usage")
@dataclass
class Balance:
    """Both arrays have an entry for each phone but silence."""

    biases: Array  # in nats for each frame
    usage: Array  # the recent frames of each

    @classmethod
    def even(cls, topology: Topology) -> "Balance":
        """Return that of a voice that has not been heard."""
        return cls(*np.zeros((2, len(topology.phones) - 1)))

    def applied(self, scores: Array, topology: Topology) -> Array:
        """Add the biases to (frames, states) scores."""
        return scores + np.append(0, self.biases).astype(np.float32)[topology.phone_of_state]

    def pool(self, counts: Array) -> None:
        """Take the `phone_counts` of any voice into everyone's usage."""
        self.usage = self.usage * np.exp(-counts.sum() / _POOLED_MEMORY) + counts

    def shares(self) -> Array:
        """Return the part of the usage that each phone has."""
        return (self.usage + 1e-3) / (self.usage + 1e-3).sum()

    def correct(self, counts: Array, shares: Array) -> None:
        """Take a Newton step towards using the phones in these shares. `counts` were made under the present biases."""
        n = counts.sum()
        self.usage = self.usage * min(1, _MEMORY / (self.usage.sum() + n + 1e-9)) + counts
        weight = self.usage.sum() + _PRIOR
        step = (shares * n - counts) / (shares * weight + counts + 1e-9) / _CURVATURE
        self.biases = self.biases * (1 - _LEAK * n / weight) + step / _SHARPNESS


def phone_counts(scores: Array, topology: Topology, balance: Balance | None = None) -> Array:
    """Return about how many of the counted frames each phone but silence has, judging each frame alone.

    The biases of a `balance` are added first.
    """
    sample = scores[:: _STEP // topology.step]
    sample = balance.applied(sample, topology) if balance else sample
    posteriors = np.exp(np.maximum(_SHARPNESS * (sample - sample.max(axis=1, keepdims=True)), -30))
    return np.bincount(topology.phone_of_state, (1 / posteriors.sum(axis=1)) @ posteriors)[1:]
