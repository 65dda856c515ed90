"""A few short recordings of each unit, kept only on request."""

import base64
import io
from collections.abc import Sequence

import numpy as np
import soundfile

from streamunits.audio import RATE
from streamunits.kernels import Array
from streamunits.learner import Unit, Word
from streamunits.state import saved

_CLIPS, _LONGEST_SECONDS, _MOST_UNITS = 3, 1.5, 60


@saved("clips", clips="_clips")
class Clips:
    def __init__(self) -> None:
        self._clips: dict[int, list[Array]] = {}  # the unit heard longest ago first

    def hear(self, words: Sequence[Word], start: float, samples: Array) -> None:
        """`samples` begin at `start` on the words' clock."""
        for word in words:
            first, last = (round((seconds - start) * RATE) for seconds in (word.start, word.end))
            if word.unit is not None and 0 <= first < last <= min(len(samples), first + _LONGEST_SECONDS * RATE):
                self._clips[word.unit] = [*self._clips.pop(word.unit, []), samples[first:last].copy()][-_CLIPS:]
                if len(self._clips) > _MOST_UNITS:
                    del self._clips[next(iter(self._clips))]

    def keep(self, numbers: Sequence[int]) -> None:
        """Forget units that have gone, since their numbers will be used again."""
        self._clips = {number: clips for number, clips in self._clips.items() if number in numbers}

    def addresses(self, unit: Unit) -> list[str]:
        """Return the clips as `data:` addresses."""
        addresses = []
        for clip in self._clips.get(unit.number, []):
            soundfile.write(data := io.BytesIO(), 0.7 * clip / (np.abs(clip).max() or 1), RATE, format="WAV")
            addresses.append(f"data:audio/wav;base64,{base64.b64encode(data.getvalue()).decode()}")
        return addresses
