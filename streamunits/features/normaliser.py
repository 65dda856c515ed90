"""Causal normalisation of level, mean and variance."""

from dataclasses import dataclass, field

import numpy as np

from streamunits.kernels import Array
from streamunits.state import saved

_PRIOR_FRAMES = 150  # the weight of an initial mean, which may have come from another speaker
_MEMORY_FRAMES = 2000.0
_SPEECH_RANGE = 10 ** (-15 / 10)  # a frame this far under the level counts half towards the mean
_LEVEL_DROP = 10 ** (-8 / 10)  # the most that the level falls from one piece of a recording to the next
_TINY = 1e-20


@saved("normaliser", "mean variance n_frames level")
@dataclass
class Normaliser:
    """The running moments of one voice's speech.

    A piece is normalised by the pieces before it and by itself, so the first one is as usable as the rest.
    The moments leave pauses out, so they do not depend on how much silence there is.
    """

    mean: Array = field(default_factory=lambda: np.zeros(1))
    variance: Array = field(default_factory=lambda: np.ones(1))
    n_frames: float = 0.0
    level: float = 0.0

    def guess(self) -> "Normaliser":
        """Return a copy whose moments count only as a weak prior, for a recording that may be of another speaker."""
        return Normaliser(self.mean, self.variance, _PRIOR_FRAMES * bool(self.mean.any()))

    def level_out(self, energies: Array) -> tuple[Array, Array]:
        """Return a piece's (frames, bands) energies divided by the speech level, and a weight for each frame.

        The weight is near 1 for a frame at the level of speech, and near 0 in a pause.
        """
        # Loudness is the mean of compressed bands, so that one strong hiss or hum does not set it.
        loudness = np.square(np.sqrt(energies).mean(axis=1, dtype=np.float64)) + _TINY
        own_level = float((loudness.sum() / np.sqrt(loudness).sum()) ** 2)
        # A breath between two sentences must not be turned up to the level of speech.
        self.level = max(own_level, self.level * _LEVEL_DROP)
        return energies / np.float32(self.level), 1 / (1 + np.square(self.level * _SPEECH_RANGE / loudness))

    def centre(self, frames: Array, weights: Array) -> Array:
        """Update the running moments with weighted frames, and return the frames minus the new mean."""
        total = self.n_frames + weights.sum()
        mean = (self.n_frames * self.mean + weights @ frames) / total
        centred = frames - mean
        earlier = self.n_frames * (self.variance + np.square(self.mean - mean))
        self.mean, self.variance = mean, (earlier + weights @ np.square(centred)) / total + _TINY
        self.n_frames = min(float(total), _MEMORY_FRAMES)
        return centred.astype(np.float32)
