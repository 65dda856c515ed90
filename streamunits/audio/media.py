"""Decode the sound of compressed recordings and videos, with FFmpeg by way of PyAV.

Their headers may give a wrong length or none, and seeking in them is inexact, so they are decoded from the start.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from streamunits.errors import InputError
from streamunits.kernels import Array

_BLOCK_SAMPLES = 1 << 16
# A step in the time stamps within this range is a gap in the sound. A smaller one is jitter, and a larger
# one is a reset of the clock.
_GAP_SECONDS = (0.1, 3600.0)
# With no protocol allowed, a playlist cannot lead to other files or to the network.
_OPENING: dict[str, Any] = {"container_options": {"protocol_whitelist": "none"}}
if int(av.__version__.partition(".")[0]) < 19:  # these versions refuse tags that are not UTF-8, unless told otherwise
    _OPENING["metadata_errors"] = "ignore"


class Media:
    """Iterating over it gives the first sound track as float32 blocks of (samples, channels).

    Gaps and damaged packets become silence, so that times are those of a player. Iteration sets `rate` and
    `damaged_seconds`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rate = 0
        self.damaged_seconds = 0.0

    def __iter__(self) -> Iterator[Array]:
        try:
            with self.path.open("rb") as file, av.open(file, "r", **_OPENING) as source:
                parts, size = [], 0
                for part in self._parts(source):
                    parts.append(part)
                    if (size := size + len(part)) >= _BLOCK_SAMPLES:
                        yield np.concatenate(parts)
                        parts, size = [], 0
                if parts:
                    yield np.concatenate(parts)
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: not readable as audio ({error.strerror})") from error

    def _parts(self, source: av.container.InputContainer) -> Iterator[Array]:
        """Yield the samples in the rate and channels of the first frame, since joined files may change them."""
        converter, form, layout, position = None, None, None, 0
        origin = (source.start_time or 0) / av.time_base
        for frame, lost_seconds in self._frames(source):
            if layout is None:
                self.rate, layout = frame.sample_rate, frame.layout
            if form != (form := (frame.sample_rate, frame.layout.name, frame.format.name)):
                yield from _converted(converter, None) if converter else ()
                converter = av.AudioResampler("flt", layout, self.rate)
            late = 0 if frame.time is None else frame.time - origin - position / self.rate
            if late > _GAP_SECONDS[1]:
                origin += late
            gap = round(self.rate * (late if _GAP_SECONDS[0] < late <= _GAP_SECONDS[1] else lost_seconds))
            for start in range(0, gap, _BLOCK_SAMPLES):
                yield np.zeros((min(gap - start, _BLOCK_SAMPLES), layout.nb_channels), np.float32)
            position += gap + round(frame.samples * self.rate / frame.sample_rate)
            assert converter
            yield from _converted(converter, frame)
        yield from _converted(converter, None) if converter else ()

    def _frames(self, source: av.container.InputContainer) -> Iterator[tuple[av.AudioFrame, float]]:
        """Yield each frame with the seconds that could not be decoded just before it."""
        if not (tracks := [track for track in source.streams.audio if track.codec_context]):
            raise InputError(f"{self.path}: not readable as audio (it has no sound track that can be decoded)")
        lost = self.damaged_seconds = 0.0
        for packet in source.demux(tracks[0]):
            try:
                frames = tracks[0].decode(packet)
            except av.FFmpegError:
                seconds = float((packet.duration or 0) * (packet.time_base or 0))
                lost, self.damaged_seconds = lost + seconds, self.damaged_seconds + seconds
                continue
            for frame in frames:
                yield frame, lost
                lost = 0.0


def _converted(converter: av.AudioResampler, frame: av.AudioFrame | None) -> Iterator[Array]:
    for own in converter.resample(frame):
        yield own.to_ndarray().reshape(own.samples, -1)
