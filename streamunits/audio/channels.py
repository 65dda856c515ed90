"""Mix channels to mono, without letting one whose polarity is inverted cancel the others."""

import numpy as np

from streamunits.kernels import Array

_INVERTED_CORRELATION = -0.7  # a channel whose correlation with the loudest is under this is inverted
_LEAST_SAMPLES = 1000  # with fewer, channels may be negatively correlated by chance


class Polarity:
    """Finds the inverted channels from the blocks, (samples, channels), that it has observed."""

    def __init__(self) -> None:
        self._scatter: Array = np.zeros((1, 1))
        self._n_samples = 0

    def observe(self, block: Array) -> None:
        """Add a (samples, channels) block to the channels' covariance statistics."""
        if block.shape[1] != len(self._scatter):
            self._scatter, self._n_samples = np.zeros((block.shape[1], block.shape[1])), 0
        if block.shape[1] > 1 and len(block) and np.isfinite(block).all():
            centred = np.array(block.T, np.float64, order="C")
            centred -= centred.mean(axis=1, keepdims=True)
            self._scatter += centred @ centred.T
            self._n_samples += len(block)

    def inverted(self) -> tuple[int, ...]:
        """Return the channels whose sign must be changed to agree with channel 0.

        Channels are divided into two groups by whether they correlate strongly and negatively with the loudest.
        """
        energies = self._scatter.diagonal()
        loudest = energies.argmax()
        opposed = self._scatter[loudest] < _INVERTED_CORRELATION * np.sqrt(energies * energies[loudest])
        return tuple(np.flatnonzero(opposed != opposed[0]).tolist()) if self._n_samples >= _LEAST_SAMPLES else ()

    def mix(self, block: Array) -> Array:
        """Observe a block of a live stream, and return it as mono."""
        self.observe(block)
        return mono(block, self.inverted())


def mono(block: Array, inverted: tuple[int, ...]) -> Array:
    """Average the channels, after changing the sign of those that are inverted."""
    if block.shape[1] == 1:
        return block[:, 0]
    if inverted:
        block = block.copy()
        block[:, list(inverted)] *= -1
    return block.mean(axis=1)
