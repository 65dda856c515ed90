"""Search over state scores. Nothing here knows what a Gaussian is."""

from streamunits.decoder.alignment import PhoneGraph, align
from streamunits.decoder.phone_loop import PhoneLoop, frame_posteriors, node_frames

__all__ = ["PhoneGraph", "PhoneLoop", "align", "frame_posteriors", "node_frames"]
