"""Live audio input, from a pipe or a microphone."""

import io
import os
import queue
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import soundfile

from streamunits.audio.channels import Polarity
from streamunits.audio.resampler import HIGHEST_RATE, LOWEST_RATE, RATE, Resampler
from streamunits.errors import InputError, require_count
from streamunits.kernels import Array

_SUBTYPES = {(1, 8): "PCM_U8", (1, 16): "PCM_16", (1, 24): "PCM_24", (1, 32): "PCM_32", (3, 32): "FLOAT"}
_SUBTYPES |= {(3, 64): "DOUBLE", (6, 8): "ALAW", (7, 8): "ULAW"}
_EXTENSIBLE = 0xFFFE
_UNKNOWN_SIZE = 0x7FFF0000  # programs that cannot know the size write 0, or at least this
_LONGEST_HEADER = 1 << 20
_OTHER_FORMATS = (b"fLaC", b"OggS", b"FORM", b"NIST", b"RIFX", b"ID3\x03", b"ID3\x04", b".snd")
_WAIT_SECONDS = 0.1


class _PcmFormat(NamedTuple):
    rate: int
    channels: int = 1
    subtype: str = "PCM_16"
    frame_bytes: int = 2
    size: int | None = None
    start: int = 0


def decode(chunks: Iterator[bytes], name: str, rate: int | None) -> Iterator[Array]:
    """Yield mono samples at `RATE` for each chunk of a WAV stream, or of 16-bit mono PCM at `rate`."""
    pending, layout, resampler, left = b"", None, None, None
    polarity = Polarity()
    for chunk in chunks:
        pending += chunk
        if layout is None and (layout := _parse_header(pending, name, rate)):
            require_count(f"{name}: the sample rate", layout.rate, LOWEST_RATE, HIGHEST_RATE)
            pending, resampler, left = pending[layout.start :], Resampler(layout.rate), layout.size
        if layout is None or resampler is None:
            yield np.zeros(0, np.float32)
            continue
        pending = pending[:left]
        whole = len(pending) - len(pending) % layout.frame_bytes
        data, pending, left = io.BytesIO(pending[:whole]), pending[whole:], left and left - whole
        form = {"samplerate": layout.rate, "channels": layout.channels, "subtype": layout.subtype, "endian": "LITTLE"}
        block = soundfile.read(data, dtype="float32", always_2d=True, format="RAW", **form)[0]
        # One bad sample is no reason to end a feed.
        yield resampler.push(polarity.mix(np.nan_to_num(block, posinf=0, neginf=0)))
    if resampler is None:
        raise InputError(f"{name}: {'ended within its header' if pending else 'empty, nothing came'}")
    yield resampler.flush()


def _parse_header(data: bytes, name: str, rate: int | None) -> _PcmFormat | None:
    """Return the format of a stream from its first bytes, or None if more bytes are needed."""
    if len(data) < 12:
        return None
    if data[:4] not in (b"RIFF", b"RF64") or data[8:12] != b"WAVE":
        if rate is None or data.startswith(_OTHER_FORMATS):
            raise InputError(f"{name}: not WAV; send WAV, or 16-bit mono PCM and its --rate")
        return _PcmFormat(rate)
    place, layout = 12, None
    while place + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, place)
        if kind == b"data" and layout:
            return layout._replace(size=size if 0 < size < _UNKNOWN_SIZE else None, start=place + 8)
        if kind == b"data" or place + size > _LONGEST_HEADER or (kind == b"fmt " and size < 16):
            raise InputError(f"{name}: its WAV header is damaged")
        if kind == b"fmt " and place + 8 + size <= len(data):
            code, channels, own_rate, _, _, bits = struct.unpack_from("<HHIIHH", data, place + 8)
            code = struct.unpack_from("<H", data, place + 32)[0] if code == _EXTENSIBLE and size >= 26 else code
            if (code, bits) not in _SUBTYPES or not 0 < channels <= 64:
                raise InputError(f"{name}: WAV encoding {code} with {bits} bits and {channels} channels; send PCM")
            if rate not in (None, own_rate):
                raise InputError(f"{name}: is WAV at {own_rate} Hz, but --rate says {rate}")
            layout = _PcmFormat(own_rate, channels, _SUBTYPES[code, bits], channels * bits // 8)
        place += 8 + size + size % 2
    return None


def standard_input(rate: int | None) -> Iterator[Array]:
    """Return blocks of mono samples at `RATE` from standard input, which is WAV or else raw PCM at `rate`.

    Empty blocks are yielded while the pipe is idle, so that the caller can stop or save.
    """
    if os.isatty(0):
        raise InputError("standard input is a terminal; pipe audio into it")

    def read(put: Callable[[bytes | None], None]) -> None:
        try:
            while chunk := os.read(0, 1 << 16):
                put(chunk)
        finally:
            put(None)

    chunks: queue.Queue[bytes | None] = queue.Queue(16)
    threading.Thread(target=read, args=[chunks.put], daemon=True).start()
    return decode(_read_queue(chunks), "standard input", rate)


def microphone(rate: int | None, lost: Callable[[float, float], None] = lambda *_: None) -> Iterator[Array]:
    """Record from the system's default input, at its own rate unless told another.

    Audio that the device drops is replaced by silence, so that later times stay correct. `lost` is called with the
    start and the duration of each such gap, in seconds.
    """
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise InputError(f"the microphone needs streamunits[microphone] and the PortAudio library ({error})") from error
    try:
        capture = _Capture(rate := rate or round(sounddevice.query_devices(kind="input")["default_samplerate"]))
        options = {"callback": capture.take, "finished_callback": lambda: capture.chunks.put(None)}
        with sounddevice.RawInputStream(rate, rate // 50, channels=1, dtype="int16", **options):
            for block in decode(_read_queue(capture.chunks), "the microphone", rate):
                while not capture.losses.empty():
                    lost(*capture.losses.get())
                yield block
    except sounddevice.PortAudioError as error:
        raise InputError(f"the microphone cannot be opened ({error})") from error


class _Capture:
    """Takes 16-bit mono buffers on PortAudio's thread, and fills what an overflow dropped with silence."""

    def __init__(self, rate: int) -> None:
        self.chunks: queue.Queue[bytes | None] = queue.Queue()
        self.losses: queue.Queue[tuple[float, float]] = queue.Queue()  # when and how long, in seconds
        self._rate, self._n_samples = rate, 0
        self._due: float | None = None  # when the next buffer should start

    def take(self, data: Any, n_frames: int, times: Any, status: Any) -> None:
        """The callback of a `sounddevice` stream."""
        now = getattr(times, "inputBufferAdcTime", 0) or time.monotonic()  # some drivers give no times
        if status and status.input_overflow and self._due is not None:
            missing = max(round((now - self._due) * self._rate), 0)
            self.losses.put((self._n_samples / self._rate, missing / self._rate))
            for start in range(0, missing, self._rate):
                self.chunks.put(bytes(2 * min(missing - start, self._rate)))
            self._n_samples += missing
        self.chunks.put(bytes(data))
        self._n_samples, self._due = self._n_samples + n_frames, now + n_frames / self._rate


def _read_queue(chunks: "queue.Queue[bytes | None]") -> Iterator[bytes]:
    while True:
        try:
            chunk = chunks.get(timeout=_WAIT_SECONDS)
        except queue.Empty:
            chunk = b""
        if chunk is None:
            return
        yield chunk


@dataclass(frozen=True)
class Samples:
    """Mono samples at `RATE` in memory, with the same interface as a `Recording`."""

    values: Array

    @property
    def seconds(self) -> float:
        """The duration of the audio."""
        return len(self.values) / RATE

    def __iter__(self) -> Iterator[Array]:
        return (self.values[start : start + RATE] for start in range(0, len(self.values), RATE))

    def samples(self) -> Array:
        """Return all the samples at once."""
        return self.values


def run_command(command: str, name: str) -> Array:
    """Return the samples of the WAV that a shell command writes. Call it only for commands that the user allows."""
    ended = subprocess.run(command, shell=True, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    if ended.returncode:
        complaint = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"{name}: its command failed with status {ended.returncode} ({complaint})")
    return np.concatenate(list(decode(iter([ended.stdout]), name, None)))
