"""Read sound files block by block.

libsndfile reads the formats in which it finds the exact length and seeks to the exact sample. FFmpeg reads all others.
"""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike, stat_result
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from streamunits.audio.channels import Polarity, mono
from streamunits.audio.resampler import HIGHEST_RATE, LOWEST_RATE, Resampler
from streamunits.errors import InputError, require_count, require_kind
from streamunits.kernels import Array

_BLOCK_SAMPLES = 1 << 16
_UNKNOWN_LENGTH = 1 << 62  # libsndfile gives the largest number that it can
_PROBES, _PROBE_SAMPLES = 32, 2048  # the stretches from which the polarity of channels is judged
_OGG_FIRST_PAGE = b"OggS\0\2"


class _FileInfo(NamedTuple):
    """What must be known of a whole file before any of it is read."""

    rate: int
    n_samples: int
    inverted: tuple[int, ...]  # channels
    seekable: bool  # by libsndfile
    damaged_seconds: float = 0.0


@dataclass(frozen=True)
class Recording:
    """A stretch of a sound file. Iterating over it gives blocks of mono float32 samples at 16 kHz."""

    path: Path
    file_rate: int
    first_sample: int
    n_samples: int
    damaged_seconds: float = 0.0  # the part of the whole file that cannot be decoded, and is read as silence

    @property
    def seconds(self) -> float:
        """The length of the stretch."""
        return self.n_samples / self.file_rate

    def __iter__(self) -> Iterator[Array]:
        resampler = Resampler(self.file_rate)
        try:
            for block in self._blocks():
                if not np.isfinite(block).all():
                    raise InputError(f"{self.path}: holds samples that are not finite numbers")
                yield resampler.push(block)
        except (OSError, soundfile.LibsndfileError) as error:
            raise _unreadable(self.path, error) from error
        yield resampler.flush()

    def samples(self) -> Array:
        """Return the whole stretch at once."""
        return np.concatenate(list(self))

    def _blocks(self) -> Iterator[Array]:
        info = _file_info(self.path, version := _version(self.path.stat()))
        first, last = self.first_sample, self.first_sample + self.n_samples
        if info.seekable:
            with self.path.open("rb") as raw, soundfile.SoundFile(raw.fileno(), closefd=False) as file:
                if first:
                    file.seek(first)
                while len(block := file.read(min(last - first, _BLOCK_SAMPLES), "float32", always_2d=True)):
                    first += len(block)
                    with np.errstate(invalid="ignore"):
                        block = mono(block, info.inverted)
                    yield block
        elif self.n_samples == info.n_samples:
            yield from _decoded(self.path, info.inverted)
        else:
            unpacked = _decoded_to_disk(self.path, version)
            for start in range(first, last, _BLOCK_SAMPLES):
                yield np.array(unpacked[start : min(start + _BLOCK_SAMPLES, last)])


def read(path: str | PathLike[str], start_seconds: float = 0.0, end_seconds: float | None = None) -> Recording:
    """Open a sound file, or the sound of a video, of any format and rate.

    Channels are averaged, after any whose polarity is inverted have their sign changed.
    Raises `InputError` if the file is missing, empty or not sound.
    """
    require_kind("the path of a sound file", path, str, PathLike)
    path = Path(path)
    try:
        if not (status := path.stat()).st_size:
            raise InputError(f"{path}: the file is empty")
        rate, length, _, _, damaged_seconds = _file_info(path, _version(status))
    except (OSError, soundfile.LibsndfileError) as error:
        raise _unreadable(path, error) from error
    if length:
        require_count(f"{path}: the sample rate", rate, LOWEST_RATE, HIGHEST_RATE)
    first = round(start_seconds * rate)
    last = length if end_seconds is None else min(length, round(end_seconds * rate))
    if not 0 <= first < last:
        where = f" from {start_seconds:g} s on" if first else ""
        raise InputError(f"{path}: empty, it holds no samples{where}")
    return Recording(path, rate, first, last - first, damaged_seconds)


def _version(status: stat_result) -> tuple[int, ...]:
    """Return a cache key that changes whenever the file does."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=1024)
def _file_info(path: Path, _version: tuple[int, ...]) -> _FileInfo:
    if info := _info_from_header(path):
        return info
    from streamunits.audio.media import Media  # FFmpeg is slow to load, and most corpora do not need it

    media, polarity, length = Media(path), Polarity(), 0
    for block in media:
        polarity.observe(block)
        length += len(block)
    if media.damaged_seconds and not length:
        raise InputError(f"{path}: not readable as audio (none of it could be decoded)")
    return _FileInfo(media.rate, length, polarity.inverted(), False, media.damaged_seconds)


def _info_from_header(path: Path) -> _FileInfo | None:
    """Return None for a file that libsndfile cannot read, or might read only part of."""
    with path.open("rb") as raw:
        with mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as data:
            # Ogg files that were joined have several first pages.
            if data[:4] == b"OggS" and data.find(_OGG_FIRST_PAGE, 1) > 0:
                return None
            # libsndfile's MP3 decoder would write to the terminal as it opened the file.
            if data[:3] == b"ID3" or data[0] == 0xFF:
                return None
        try:
            file = soundfile.SoundFile(raw.fileno(), closefd=False)
        except soundfile.LibsndfileError:
            return None
        with file:
            if file.subtype.startswith("MPEG") or not 0 < file.frames < _UNKNOWN_LENGTH:
                return None
            polarity = Polarity()
            if file.channels > 1 and file.seekable():
                with suppress(soundfile.LibsndfileError):  # what comes before any damage can still be read
                    for start in range(0, file.frames, max(file.frames // _PROBES, _PROBE_SAMPLES)):
                        file.seek(start)
                        polarity.observe(file.read(_PROBE_SAMPLES, "float32", always_2d=True))
            return _FileInfo(file.samplerate, file.frames, polarity.inverted(), True)


def _decoded(path: Path, inverted: tuple[int, ...]) -> Iterator[Array]:
    from streamunits.audio.media import Media

    return (mono(block, inverted) for block in Media(path))


@lru_cache(maxsize=2)
def _decoded_to_disk(path: Path, version: tuple[int, ...]) -> Array:
    """Return all the samples, held in a temporary file, so that the segments of a recording share one decoding."""
    with tempfile.TemporaryFile() as file:
        file.writelines(block.tobytes() for block in _decoded(path, _file_info(path, version).inverted))
        file.flush()
        return np.memmap(file, np.float32, "r")


def _unreadable(path: Path, error: Exception) -> InputError:
    if isinstance(error, OSError):
        return InputError(f"{path}: {error.strerror}")
    reason = getattr(error, "error_string", "").strip(" .") or "unknown encoding"
    return InputError(f"{path}: not readable as audio ({reason})")
