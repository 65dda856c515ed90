"""Viterbi alignment and phone-lattice decoding, from (frames, states) log-likelihoods."""

from streamunits.decoder.alignment import PhoneGraph, align
from streamunits.decoder.phone_loop import PhoneLoop, frame_posteriors, node_frames

__all__ = ["PhoneGraph", "PhoneLoop", "align", "frame_posteriors", "node_frames"]
