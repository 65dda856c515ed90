"""The commands `learn`, `segment` and `decode`, each of which turns users' inputs into a folder of results."""

from streamunits.runs.decoding import decode
from streamunits.runs.learning import Run, demo, learn, resume
from streamunits.runs.listening import Listener, Watcher
from streamunits.runs.segmenting import segment

__all__ = ["Listener", "Run", "Watcher", "decode", "demo", "learn", "resume", "segment"]
