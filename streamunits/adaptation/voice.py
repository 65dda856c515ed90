"""The adaptation state of one speaker."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.adaptation.balance import Balance
from streamunits.adaptation.cmllr import TransformStatistics, estimate_transform, transform_of
from streamunits.features import Normaliser
from streamunits.kernels import Array
from streamunits.state import saved

# Neighbouring frames overlap, and unsupervised labels are often wrong, so one frame is far from one independent
# observation.
EVIDENCE_PER_FRAME = 0.2
_MAX_OCCUPANCY = 6000 * EVIDENCE_PER_FRAME
_HALF_LIFE_FRAMES = 12_000  # of 10 ms
_INHERITED_OCCUPANCY = 300 * EVIDENCE_PER_FRAME
_WARP_SCORE_DECAY = 0.9  # for each piece


@saved("voice", "normaliser amounts warp_scores statistics own_frames balance")
@dataclass
class Voice:
    """One speaker's feature normalisation, CMLLR transform and statistics, VTLN scores and phone biases."""

    normaliser: Normaliser
    amounts: Array  # the weight of each of the model's `voice_directions` in the CMLLR transform
    warp_scores: Array  # the recent log-likelihood of each VTLN warp, relative to no warp
    statistics: TransformStatistics | None = None
    own_frames: float = 0.0  # confidence-weighted speech frames of this speaker, not counting inherited statistics
    balance: Balance | None = None
    _transform: tuple[Any, Any] = field(default=(None, None), init=False, repr=False, compare=False)

    @classmethod
    def unheard(cls, model: AcousticModel) -> "Voice":
        """Return a voice with the model's typical normalisation, the identity transform and no statistics."""
        return cls(model.typical.guess(), np.zeros(len(model.voice_spreads)), np.zeros(len(model.front_end.warps)))

    def newcomer(self, model: AcousticModel) -> "Voice":
        """Return a new voice that is initialised with at most three seconds' worth of this one's statistics."""
        inherited = self.statistics and self.statistics.capped(_INHERITED_OCCUPANCY)
        voice = Voice(self.normaliser.guess(), self.amounts, np.zeros_like(self.warp_scores), inherited)
        voice.amounts = voice.estimate(model)
        return voice

    def transform(self, model: AcousticModel) -> Array:
        """Return the (d, d + 1) CMLLR transform. It is cached until `amounts` is replaced."""
        if self._transform[0] is not self.amounts:
            self._transform = self.amounts, transform_of(self.amounts, model.voice_directions)
        return self._transform[1]

    def misfit(self, heard: TransformStatistics, model: AcousticModel) -> float:
        """Return how badly this voice's transform fits new statistics.

        The measure is the log squared norm of the auxiliary function's gradient in `amounts`, normalised for the amount
        of speech.
        """
        gradient = heard.gradient(model.mixtures.precision, self.transform(model)).astype(np.float32)
        slopes = np.tensordot(model.voice_directions, gradient, 2) / heard.occupancy
        return float(np.log(np.sqrt(heard.occupancy) * (slopes @ slopes) + 1e-12))

    def warp(self, model: AcousticModel) -> float:
        """Return the VTLN warp factor with the best score so far."""
        return model.front_end.warps[self.warp_scores.argmax()]

    def score_warps(self, scores: Array) -> None:
        """Add a piece's log-likelihood under each warp to the running scores, which decay with each piece."""
        self.warp_scores = _WARP_SCORE_DECAY * self.warp_scores + scores - scores[0]

    def remember(self, heard: TransformStatistics, n_frames: int) -> None:
        """Add a piece's statistics, after decaying the earlier ones by its length, `n_frames` of 10 ms.

        Silent frames count towards the decay, so a bad transform that turns all speech into silence is forgotten.
        """
        earlier = self.statistics and self.statistics.capped(
            self.statistics.occupancy * 0.5 ** (n_frames / _HALF_LIFE_FRAMES)
        )
        self.statistics = (earlier + heard if earlier else heard).capped(_MAX_OCCUPANCY)
        self.own_frames += heard.occupancy / EVIDENCE_PER_FRAME

    def estimate(self, model: AcousticModel, also: TransformStatistics | None = None) -> Array:
        """Return the `amounts` estimated from the stored statistics plus `also`, without changing the voice."""
        statistics = self.statistics + also if self.statistics and also else self.statistics or also
        if statistics is None:
            return self.amounts
        precision = model.mixtures.precision
        return estimate_transform(statistics, precision, model.voice_directions, model.voice_spreads, self.amounts)
