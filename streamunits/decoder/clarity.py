"""How much the states' scores differ in a piece of speech, against how much they do for the model's own sounds.

Noise and reverberation make all states score more alike. The unigram charges each phone the same as ever, so the best
path would drop most of them. Its weight is therefore lowered in step.
"""

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.kernels import Array, kernel

_SAMPLE = 500  # of the model's means
_STEP = 4  # frames
_CLEAR = 0.85  # this quantile of their contrasts stands for clear speech


class Clarity:
    """A frame's contrast is the standard deviation of its scores. Only frames that are not silence count."""

    def __init__(self, model: AcousticModel) -> None:
        self._silent = model.topology.phone_of_state == 0
        means = model.mixtures.means[:: len(model.mixtures.means) // _SAMPLE + 1].astype(np.float32)
        contrasts = self._contrasts(model.mixtures.scorer.log_likelihoods(means))
        self._clear = float(np.quantile(contrasts, _CLEAR)) if len(contrasts) else 0.0

    def of(self, scores: Array) -> float:
        """Return the clarity of (frames, states) scores, which is at most 1."""
        contrasts = self._contrasts(scores[::_STEP])
        return min(float(contrasts.mean()) / self._clear, 1.0) if len(contrasts) and self._clear else 1.0

    def _contrasts(self, scores: Array) -> Array:
        return _deviations(scores[~self._silent[scores.argmax(axis=1)]])


@kernel
def _deviations(scores: Array) -> Array:
    """Return each row's standard deviation, several times as fast as NumPy does."""
    deviations, n = np.empty(len(scores), np.float32), scores.shape[1]
    for t in range(len(scores)):
        total = squares = np.float32(0)
        for state in range(n):
            total += scores[t, state]
        for state in range(n):
            squares += (scores[t, state] - total / np.float32(n)) ** 2
        deviations[t] = np.sqrt(squares / n)
    return deviations
