"""Read sound files block by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import soundfile

from streamunits.audio.resampler import HIGHEST_RATE, LOWEST_RATE, Resampler
from streamunits.errors import InputError, require_count
from streamunits.numerics import Array

_BLOCK_SAMPLES = 1 << 16


@dataclass(frozen=True)
class Recording:
    """A stretch of a sound file. Iterating over it gives blocks of mono float32 samples at 16 kHz."""

    path: Path
    file_rate: int
    first_sample: int
    n_samples: int

    @property
    def seconds(self) -> float:
        return self.n_samples / self.file_rate

    def __iter__(self) -> Iterator[Array]:
        resampler = Resampler(self.file_rate)
        yield from map(resampler.push, self._blocks())
        yield resampler.flush()

    def samples(self) -> Array:
        """Return the whole stretch at once."""
        return np.concatenate(list(self))

    def _blocks(self) -> Iterator[Array]:
        try:
            with self.path.open("rb") as raw, soundfile.SoundFile(raw.fileno(), closefd=False) as file:
                if self.first_sample:
                    file.seek(self.first_sample)
                left = self.n_samples
                while left and len(block := file.read(min(left, _BLOCK_SAMPLES), "float32", always_2d=True)):
                    if not np.isfinite(block).all():
                        raise InputError(f"{self.path}: holds samples that are not finite numbers")
                    left -= len(block)
                    yield block[:, 0] if file.channels == 1 else block.mean(axis=1)
        except (OSError, soundfile.LibsndfileError) as error:
            raise _unreadable(self.path, error) from error


def read(path: str | PathLike[str], start_seconds: float = 0.0, end_seconds: float | None = None) -> Recording:
    """Open a file of any format and rate that soundfile reads. Channels are averaged.

    Raises `InputError` if the file is missing, empty or not sound.
    """
    path = Path(path)
    try:
        with path.open("rb") as raw:
            if not path.stat().st_size:
                raise InputError(f"{path}: the file is empty")
            with soundfile.SoundFile(raw.fileno(), closefd=False) as file:
                rate, length = file.samplerate, file.frames
    except (OSError, soundfile.LibsndfileError) as error:
        raise _unreadable(path, error) from error
    require_count(f"{path}: the sample rate", rate, LOWEST_RATE, HIGHEST_RATE)
    first = round(start_seconds * rate)
    last = length if end_seconds is None else min(length, round(end_seconds * rate))
    if not 0 <= first < last:
        where = f" from {start_seconds:g} s on" if first else ""
        raise InputError(f"{path}: empty, it holds no samples{where}")
    return Recording(path, rate, first, last - first)


def _unreadable(path: Path, error: Exception) -> InputError:
    if isinstance(error, OSError):
        return InputError(f"{path}: {error.strerror}")
    reason = getattr(error, "error_string", "").strip(" .") or "unknown encoding"
    hint = "; convert compressed SPHERE files with sph2pipe" if path.suffix.lower() == ".sph" else ""
    return InputError(f"{path}: not readable as audio ({reason}){hint}")
