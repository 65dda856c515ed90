"""Search over state scores. Nothing here knows what a Gaussian is."""

from streamunits.decoder.alignment import PhoneGraph, align
from streamunits.decoder.phone_loop import FRAME_SECONDS, PhoneLoop, frame_posteriors

__all__ = ["FRAME_SECONDS", "PhoneGraph", "PhoneLoop", "align", "frame_posteriors"]
