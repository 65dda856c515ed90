"""Per-speaker phone biases, which keep the phones of the model from specialising in particular speakers.

Speakers of one language have about the same phone frequencies. Each voice therefore has a bias for each phone, which
grows while that phone is recognised less often in this voice than in all voices together. The adaptation labels are
decoded with the biases, so that adaptation maps every voice onto the same phones. The output lattices are decoded
without them.
"""

from dataclasses import dataclass

import numpy as np

from streamunits.acoustic import Topology
from streamunits.kernels import Array
from streamunits.state import saved

_SUBSAMPLING = 4  # phones are counted at one frame in this many, where a frame is 10 ms
_POSTERIOR_SCALE = 0.3  # the acoustic scale for posteriors that are computed from a single frame
_PRIOR_FRAMES, _MEMORY_FRAMES, _POOLED_MEMORY_FRAMES = 100, 1500, 10_000  # in counted frames
_CURVATURE = 0.5  # about how much a phone's count grows with its log odds, relative to itself
_BIAS_DECAY = 0.1  # the fraction by which the biases shrink towards zero in each memory's worth of frames


@saved("balance", "biases usage")
@dataclass
class Balance:
    """One voice's phone biases and recent phone counts. Both have an entry for each phone except silence."""

    biases: Array  # in nats for each frame
    usage: Array  # the soft count of recent frames of each phone

    @classmethod
    def even(cls, topology: Topology) -> "Balance":
        """Return zero biases and counts, for a voice that has not been heard."""
        return cls(*np.zeros((2, len(topology.phones) - 1)))

    def applied(self, scores: Array, topology: Topology) -> Array:
        """Add the biases to (frames, states) scores."""
        return scores + np.append(0, self.biases).astype(np.float32)[topology.phone_of_state]

    def pool(self, counts: Array) -> None:
        """Add one voice's `phone_counts` to these pooled counts, with exponential forgetting."""
        self.usage = self.usage * np.exp(-counts.sum() / _POOLED_MEMORY_FRAMES) + counts

    def shares(self) -> Array:
        """Return the relative frequency of each phone."""
        return (self.usage + 1e-3) / (self.usage + 1e-3).sum()

    def correct(self, counts: Array, shares: Array) -> None:
        """Move the biases by a Newton step towards the phone frequencies `shares`.

        `counts` are the new `phone_counts`, which must have been computed with the present biases.
        """
        n = counts.sum()
        self.usage = self.usage * min(1, _MEMORY_FRAMES / (self.usage.sum() + n + 1e-9)) + counts
        weight = self.usage.sum() + _PRIOR_FRAMES
        step = (shares * n - counts) / (shares * weight + counts + 1e-9) / _CURVATURE
        self.biases = self.biases * (1 - _BIAS_DECAY * n / weight) + step / _POSTERIOR_SCALE


def phone_counts(scores: Array, topology: Topology, balance: Balance | None = None) -> Array:
    """Return the soft count of each phone except silence, from the frame-wise posteriors of subsampled scores.

    The biases of a `balance` are added first.
    """
    sample = scores[:: _SUBSAMPLING // topology.step]
    sample = balance.applied(sample, topology) if balance else sample
    posteriors = np.exp(np.maximum(_POSTERIOR_SCALE * (sample - sample.max(axis=1, keepdims=True)), -30))
    return np.bincount(topology.phone_of_state, (1 / posteriors.sum(axis=1)) @ posteriors)[1:]
