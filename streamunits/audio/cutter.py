"""Cut a stream into pieces at its pauses.

A piece ends at the moment that the cut is decided, with the pause inside it, so nothing about a piece
depends on later audio. Every threshold is relative to the stream's own levels.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from streamunits.audio.resampler import HOP, RATE
from streamunits.kernels import Array, kernel
from streamunits.state import saved

# Lengths in frames of 10 ms.
_PAUSE = 35
_PAUSE_SHRINKS_FROM = 600  # beyond this length of piece, the pause needed for a cut shrinks towards zero
LONGEST_PIECE = 1500
_SHORTEST_SOUND = 12  # a shorter sound is taken as a click, and is joined to the speech after it
_LEAD_IN = 50  # how much of a long silence is kept before the sound that ends it
_SMOOTHING = 4

_CONTRAST_DB = 5.0  # a stretch whose level varies less than this is background
_RANGE_DB = 35.0  # anything this far under the piece's peak is a pause
_DIGITAL_SILENCE_DB = -140.0


@dataclass(frozen=True, eq=False)
class Piece:
    """A segment of audio between two cuts: its samples at `RATE`, and the index in the stream of the first."""

    samples: Array
    first_sample: int

    @property
    def start_seconds(self) -> float:
        """The time at which the piece starts, from the start of the stream."""
        return self.first_sample / RATE


@saved("cutter", pending="_pending", powers="_powers", first_sample="_first_sample")
class Cutter:
    """An energy-based endpointer, which collects samples and returns finished pieces. Steady background is dropped."""

    def __init__(self) -> None:
        self._pending: Array = np.zeros(0, np.float32)
        self._powers: Array = np.zeros(0)
        self._first_sample = 0

    def push(self, samples: Array) -> list[Piece]:
        """Add mono samples at `RATE`, and return the pieces that they finish."""
        self._pending = np.concatenate([self._pending, samples])
        fresh = self._pending[len(self._powers) * HOP : len(self._pending) // HOP * HOP]
        if not len(fresh):
            return []
        self._powers = np.concatenate([self._powers, _frame_powers(fresh)])
        pieces = []
        while True:
            start, end, _ = _find_piece(self._powers)
            if end:
                pieces.append(self._piece(start, end * HOP))
            self._discard(end or start)
            if not end:
                return pieces

    def flush(self) -> list[Piece]:
        """End the stream, and return the unfinished piece if it holds any sound."""
        start, _, has_sound = _find_piece(self._powers)
        return [self._piece(start, len(self._pending))] if has_sound else []

    def _piece(self, start_frame: int, end_sample: int) -> Piece:
        start = start_frame * HOP
        return Piece(self._pending[start:end_sample].copy(), self._first_sample + start)

    def _discard(self, n_frames: int) -> None:
        self._pending = self._pending[n_frames * HOP :]
        self._powers = self._powers[n_frames:]
        self._first_sample += n_frames * HOP


def cut(blocks: Iterable[Array]) -> Iterator[Piece]:
    """Yield the pieces of a whole recording."""
    cutter = Cutter()
    for block in blocks:
        yield from cutter.push(block)
    yield from cutter.flush()


@kernel
def _frame_powers(samples: Array) -> Array:
    powers = np.empty(len(samples) // HOP)
    for frame in range(len(powers)):
        total = squares = 0.0
        for i in range(HOP):
            value = np.float64(samples[frame * HOP + i])
            total += value
            squares += value * value
        powers[frame] = max(0.0, squares / HOP - (total / HOP) ** 2)
    return powers


@kernel
def _find_piece(powers: Array) -> tuple[int, int, bool]:
    """Return the first piece's start frame, its end frame (0 while unfinished), and whether it holds sound so far."""
    levels = np.empty(len(powers))
    start, now = 0, _SMOOTHING - 1
    peak, floor = _DIGITAL_SILENCE_DB, 1e3
    while now < len(powers):
        power = 0.0
        for frame in range(now - _SMOOTHING + 1, now + 1):
            power += powers[frame] / _SMOOTHING
        levels[now] = max(_DIGITAL_SILENCE_DB, 10 * np.log10(power + 1e-30))
        peak, floor = max(peak, levels[now]), min(floor, levels[now])
        now += 1
        length = now - start
        if peak - floor < _CONTRAST_DB:
            if length == 2 * _LEAD_IN:
                start += _LEAD_IN
                now, peak, floor = start + _SMOOTHING - 1, _DIGITAL_SILENCE_DB, 1e3
            continue
        if length >= LONGEST_PIECE:
            return start, now, True
        quiet = max(floor + max(0.25 * (peak - floor), 0.6 * _CONTRAST_DB), peak - _RANGE_DB)
        pause_fraction = min(1.0, (LONGEST_PIECE - length) / (LONGEST_PIECE - _PAUSE_SHRINKS_FROM)) ** 2
        pause = 0
        while pause < length - _SMOOTHING and levels[now - 1 - pause] < quiet:
            pause += 1
        if pause > (_PAUSE - _SMOOTHING) * pause_fraction:
            loud = 0
            for frame in range(start + _SMOOTHING - 1, now):
                loud += levels[frame] >= quiet
            if loud >= _SHORTEST_SOUND:
                return start, now, True
    return start, 0, peak - floor >= _CONTRAST_DB
