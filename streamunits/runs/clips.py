"""A few short recordings of each unit, kept only on request."""

import base64
import io
from collections.abc import Container, Sequence

import numpy as np
import soundfile

from streamunits.audio import RATE
from streamunits.kernels import Array
from streamunits.learner import Unit, Word
from streamunits.state import saved

_CLIPS, _LONGEST_SECONDS, _MOST_UNITS = 3, 1.5, 60


@saved("clips", clips="_clips")
class Clips:
    """The latest few tokens of the most recently heard units, as audio for the report."""

    def __init__(self) -> None:
        self._clips: dict[int, list[Array]] = {}  # by unit number, the least recently heard first

    def hear(self, words: Sequence[Word], start: float, samples: Array) -> None:
        """Cut out the audio of each word. `start` is the time of the first sample, on the words' time axis."""
        for word in words:
            first, last = (round((seconds - start) * RATE) for seconds in (word.start, word.end))
            if word.unit is not None and 0 <= first < last <= min(len(samples), first + _LONGEST_SECONDS * RATE):
                self._clips[word.unit] = [*self._clips.pop(word.unit, []), samples[first:last].copy()][-_CLIPS:]
                if len(self._clips) > _MOST_UNITS:
                    del self._clips[next(iter(self._clips))]

    def keep(self, numbers: Container[int]) -> None:
        """Drop the clips of all units but these, since the number of a unit that has gone will be used again."""
        self._clips = {number: clips for number, clips in self._clips.items() if number in numbers}

    def addresses(self, unit: Unit) -> list[str]:
        """Return a unit's clips as `data:` URLs of WAV files."""
        addresses = []
        for clip in self._clips.get(unit.number, []):
            soundfile.write(data := io.BytesIO(), 0.7 * clip / (np.abs(clip).max() or 1), RATE, format="WAV")
            addresses.append(f"data:audio/wav;base64,{base64.b64encode(data.getvalue()).decode()}")
        return addresses
