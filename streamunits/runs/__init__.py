"""Whole runs: inputs in, a folder of results out."""

from streamunits.runs.decoding import decode
from streamunits.runs.learning import demo, learn
from streamunits.runs.listening import Listener, Watcher
from streamunits.runs.segmenting import hearing_of, segment

__all__ = ["Listener", "Watcher", "decode", "demo", "hearing_of", "learn", "segment"]
