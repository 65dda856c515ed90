"""A measure of acoustic clarity, which scales the language model's weight in noisy speech.

Noise and reverberation make all states score more alike, while the unigram's cost for each phone stays the same, so the
best path would have many deletions. Clarity is the spread of a piece's state scores, relative to their spread when the
model scores its own means.
"""

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.kernels import Array, kernel

_MAX_SAMPLED_MEANS = 500
_SUBSAMPLING = 4  # one frame in this many is measured
_CLEAR_QUANTILE = 0.85  # this quantile of the contrasts at the model's means represents clear speech


class Clarity:
    """Measures clarity from each non-silent frame's contrast, the standard deviation of its state scores."""

    def __init__(self, model: AcousticModel) -> None:
        self._silent = model.topology.phone_of_state == 0
        means = model.mixtures.means[:: len(model.mixtures.means) // _MAX_SAMPLED_MEANS + 1].astype(np.float32)
        contrasts = self._contrasts(model.mixtures.scorer.log_likelihoods(means))
        self._clear = float(np.quantile(contrasts, _CLEAR_QUANTILE)) if len(contrasts) else 0.0

    def of(self, scores: Array) -> float:
        """Return the clarity of (frames, states) scores, which is at most 1."""
        contrasts = self._contrasts(scores[::_SUBSAMPLING])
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
