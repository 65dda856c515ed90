"""Whole runs: inputs in, a folder of results out."""

from streamunits.runs.decoding import decode
from streamunits.runs.learning import demo, learn
from streamunits.runs.listening import Listener, Watcher

__all__ = ["Listener", "Watcher", "decode", "demo", "learn"]
