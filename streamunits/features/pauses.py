"""Find the pauses inside a piece by loudness alone, for a model that has yet to learn what silence sounds like."""

import numpy as np
from scipy.ndimage import binary_opening, uniform_filter1d

from streamunits.kernels import Array

_QUIET = 0.2  # the threshold, as a fraction of the range from the quietest frames to the loudest
_SHORTEST = 15  # frames; the closure of a stop is shorter


def pauses(frames: Array) -> Array:
    """Return which frames lie in a long stretch that is nearly as quiet as the quietest. Feature 0 must be loudness."""
    loudness = uniform_filter1d(frames[:, 0], 5)
    floor, peak = np.quantile(loudness, [0.02, 0.98])
    return binary_opening(loudness < floor + _QUIET * (peak - floor), np.ones(_SHORTEST), border_value=1)
