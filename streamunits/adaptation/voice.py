"""What the recogniser has learned of one voice."""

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
_MEMORY = 6000 * EVIDENCE_PER_FRAME
_HALF_LIFE = 12_000  # frames
_INHERITED = 300 * EVIDENCE_PER_FRAME
_WARP_FADE = 0.9  # for each piece


@saved("voice", "normaliser amounts warp_scores statistics own_frames balance")
@dataclass
class Voice:
    normaliser: Normaliser
    amounts: Array  # of each of the model's voice directions
    warp_scores: Array
    statistics: TransformStatistics | None = None
    own_frames: float = 0.0  # of speech heard from this voice itself
    balance: Balance | None = None
    _transform: tuple[Any, Any] = field(default=(None, None), init=False, repr=False, compare=False)

    @classmethod
    def unheard(cls, model: AcousticModel) -> "Voice":
        return cls(model.typical.guess(), np.zeros(len(model.voice_spreads)), np.zeros(len(model.front_end.warps)))

    def newcomer(self, model: AcousticModel) -> "Voice":
        """Start another voice from a few seconds' worth of this one."""
        inherited = self.statistics and self.statistics.capped(_INHERITED)
        voice = Voice(self.normaliser.guess(), self.amounts, np.zeros_like(self.warp_scores), inherited)
        voice.amounts = voice.estimate(model)
        return voice

    def transform(self, model: AcousticModel) -> Array:
        """Return the CMLLR transform. It is worked out again only when the amounts have been replaced."""
        if self._transform[0] is not self.amounts:
            self._transform = self.amounts, transform_of(self.amounts, model.voice_directions)
        return self._transform[1]

    def misfit(self, heard: TransformStatistics, model: AcousticModel) -> float:
        """Return the log of how far new speech would pull this voice's transform, evened out for its length."""
        gradient = heard.gradient(model.mixtures.precision, self.transform(model)).astype(np.float32)
        pull = np.tensordot(model.voice_directions, gradient, 2) / heard.occupancy
        return float(np.log(np.sqrt(heard.occupancy) * (pull @ pull) + 1e-12))

    def warp(self, model: AcousticModel) -> float:
        return model.front_end.warps[self.warp_scores.argmax()]

    def score_warps(self, scores: Array) -> None:
        self.warp_scores = _WARP_FADE * self.warp_scores + scores - scores[0]

    def remember(self, heard: TransformStatistics, n_frames: int) -> None:
        """The past fades with all the frames heard, so a transform that makes silence of everything wears off."""
        earlier = self.statistics and self.statistics.capped(self.statistics.occupancy * 0.5 ** (n_frames / _HALF_LIFE))
        self.statistics = (earlier + heard if earlier else heard).capped(_MEMORY)
        self.own_frames += heard.occupancy / EVIDENCE_PER_FRAME

    def estimate(self, model: AcousticModel, also: TransformStatistics | None = None) -> Array:
        """Return the amounts that suit what is remembered, and `also` some more evidence."""
        statistics = self.statistics + also if self.statistics and also else self.statistics or also
        if statistics is None:
            return self.amounts
        precision = model.mixtures.precision
        return estimate_transform(statistics, precision, model.voice_directions, model.voice_spreads, self.amounts)
