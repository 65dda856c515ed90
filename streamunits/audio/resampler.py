"""Bring a stream to the one sample rate that the rest of the package works at."""

import math

import numpy as np
import soxr

from streamunits.errors import require_count
from streamunits.kernels import Array
from streamunits.state import saved

RATE = 16_000
HOP = 160  # samples per frame
LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000

_BLOCK_SECONDS = 0.1
_MARGIN_SAMPLES = 160  # at the lower of the two rates; soxr's impulse response is negligible beyond this


@saved("resampler", "rate", block="_block", margin="_margin", pending="_pending")
class Resampler:
    """Resample in fixed, overlapping blocks.

    soxr's own stream hides its state. Here the state is just the samples not yet used, so it can be saved,
    and the output does not depend on how the input was chunked.
    """

    def __init__(self, rate: int) -> None:
        require_count("the sample rate", rate, LOWEST_RATE, HIGHEST_RATE)
        self.rate = rate
        # Blocks must start at instants that both rates have a sample for.
        period = rate // math.gcd(rate, RATE)
        self._block = period * math.ceil(_BLOCK_SECONDS * rate / period)
        self._margin = period * math.ceil(_MARGIN_SAMPLES * max(1, rate / RATE) / period)
        self._pending: Array = np.zeros(self._margin, np.float32)

    def push(self, samples: Array) -> Array:
        """Take mono float32 samples, and return as many at `RATE` as later input can no longer change."""
        if self.rate == RATE:
            return samples
        self._pending = np.concatenate([self._pending, samples])
        window = self._block + 2 * self._margin
        starts = range(0, len(self._pending) - window + 1, self._block)
        skip, keep = self._margin * RATE // self.rate, self._block * RATE // self.rate
        blocks = [
            soxr.resample(self._pending[start : start + window], self.rate, RATE)[skip : skip + keep]
            for start in starts
        ]
        self._pending = self._pending[len(starts) * self._block :]
        return np.concatenate([samples[:0], *blocks])

    def flush(self) -> Array:
        """End the stream, and return its last samples."""
        n_remaining = (len(self._pending) - self._margin) * RATE // self.rate
        return self.push(np.zeros(self._block + self._margin, np.float32))[:n_remaining]
