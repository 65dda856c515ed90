"""Online, unsupervised speaker adaptation: CMLLR, MAP adaptation of the Gaussians, and VTLN."""

from streamunits.adaptation.adaptive_decoder import AdaptiveDecoder
from streamunits.adaptation.cmllr import (
    TransformStatistics,
    apply_transform,
    estimate_transform,
    transform_of,
)
from streamunits.adaptation.labels import Teacher
from streamunits.adaptation.voice import Voice
from streamunits.adaptation.voices import Voices
from streamunits.adaptation.vtln import warp_scores

__all__ = [
    "AdaptiveDecoder",
    "Teacher",
    "TransformStatistics",
    "Voice",
    "Voices",
    "apply_transform",
    "estimate_transform",
    "transform_of",
    "warp_scores",
]
