"""The streaming phone recogniser, which turns audio into phone lattices."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.acoustic.blank import blank_model
from streamunits.acoustic.shipped import NAIVE
from streamunits.adaptation import AdaptiveDecoder, Teacher, Voice
from streamunits.adaptation.naive import NaiveDecoder
from streamunits.audio import RATE, Cutter, Piece, Recording, Resampler
from streamunits.audio.channels import Polarity
from streamunits.audio.cutter import cut
from streamunits.errors import InputError, require_kind
from streamunits.features import Neural
from streamunits.features.music import is_music
from streamunits.features.prominence import with_heard_stress
from streamunits.kernels import Array, one_blas_thread
from streamunits.lattice import Lattice

_AUDIO = "samples, or the recording that streamunits.audio.read(path) returns"


@dataclass
class _RecordingState:
    """The resampling, cutting and speaker state of one recording that is being decoded."""

    resampler: Resampler
    speaker: str | None
    cutter: Cutter = field(default_factory=Cutter)
    voice: Voice | None = None
    music: bool = False  # whether the last piece was classified as music
    polarity: Polarity = field(default_factory=Polarity)

    def cut(self, samples: Array) -> list[Piece]:
        """Take the next samples, and return the pieces that they finish."""
        try:
            samples = np.asarray(samples, np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"expected {_AUDIO}, not {type(samples).__name__}") from error
        if not np.isfinite(samples).all():
            raise InputError("the audio holds samples that are not finite numbers")
        if samples.ndim == 2 and 0 < samples.shape[1] <= max(8, len(samples)):
            samples = self.polarity.mix(samples)
        if samples.ndim != 1:
            raise InputError(f"audio must have the shape (samples,) or (samples, channels), not {samples.shape}")
        return self.cutter.push(self.resampler.push(samples))

    def flush(self) -> list[Piece]:
        """End the recording, and return its last pieces."""
        return self.cutter.push(self.resampler.flush()) + self.cutter.flush()


def is_taught(model: str | PathLike[str], asked: bool | None = None) -> bool:
    """Return whether the learner's words supervise adaptation: as `asked`, or else by the model's default.

    The default is yes for all but the naive model, which gains nothing from that supervision.
    """
    return model != NAIVE if asked is None else asked


class Recognizer:
    """A phone recogniser that adapts to each voice as it listens.

    `model` is "classic", "neural", "multilingual", "naive", the path of a trained file, or an `AcousticModel`.
    `encoder` names a folder or a Hugging Face model to load a neural model's encoder from. The result does not depend
    on how the audio is chunked, and no lattice depends on audio after its own end.

    A `teacher`, such as a `Learner`, is shown each lattice just after it is decoded. The recogniser then adapts to the
    words that the teacher is sure of, in place of its own best path.

    With `stress`, each lattice has stress marks on the syllables that are prominent in duration, loudness and pitch.

    Music gives no lattices. Set `on_music` to a function to receive the start, in seconds, of each stretch of music.
    """

    def __init__(
        self,
        model: str | PathLike[str] | AcousticModel = "classic",
        adapt: bool = True,
        encoder: str | None = None,
        teacher: Teacher | None = None,
        stress: bool = False,
    ) -> None:
        if (naive := model == NAIVE) and not adapt:
            raise InputError("the naive model knows only what it learns by adapting, so that cannot be turned off")
        if teacher is not None and not (adapt and callable(getattr(teacher, "sure_words", None))):
            raise InputError("a teacher must have `sure_words`, as a Learner does, and needs a recogniser that adapts")
        self.model = (
            model if isinstance(model, AcousticModel) else blank_model() if naive else AcousticModel.load(model)
        )
        if encoder is not None:
            if not isinstance(front_end := self.model.front_end, Neural):
                raise InputError(f"{front_end.name} features take no encoder")
            self.model = replace(self.model, front_end=front_end.moved_to(str(encoder)))
        self.model.front_end.load()
        self.adapt, self.teacher, self.stress = adapt, teacher, stress
        self.on_music: Callable[[float], None] | None = None
        with one_blas_thread():
            self._decoder = NaiveDecoder(self.model) if naive else AdaptiveDecoder(self.model, adapt)
        self.start()

    def stream(
        self, audio: Recording | Array | Iterable[Array], rate: int = RATE, speaker: str | None = None
    ) -> Iterator[Lattice]:
        """Listen to one recording, and yield a lattice for each piece of speech in it.

        `audio` is what `streamunits.audio.read` returns, or else one array or many chunks of samples at `rate`.
        Recordings with the same `speaker` share what is learned of the voice. Several streams may be under way at once.
        """
        if isinstance(audio, str | bytes | PathLike):
            raise InputError(f"expected {_AUDIO}, not {type(audio).__name__}")
        require_kind(_AUDIO, audio, Iterable)
        if isinstance(audio, Recording) and rate != RATE:
            raise InputError(f"{audio.path}: what is read from a file needs no rate, since it is resampled")
        recording = _RecordingState(Resampler(rate), speaker)
        for chunk in [audio] if isinstance(audio, np.ndarray) else audio:
            yield from self._decode_pieces(recording.cut(chunk), recording)
        yield from self._decode_pieces(recording.flush(), recording)

    def start(self, rate: int = RATE, speaker: str | None = None) -> None:
        """Begin a recording that will arrive through `push`."""
        self._recording = _RecordingState(Resampler(rate), speaker)

    def push(self, samples: Array) -> list[Lattice]:
        """Take the next samples, (samples,) or (samples, channels), and return the lattices of finished pieces."""
        return list(self.push_lazily(samples))

    def push_lazily(self, samples: Array) -> Iterator[Lattice]:
        """Like `push`, but decode each piece on demand, so that the teacher can first learn from the one before."""
        return self._decode_pieces(self._recording.cut(samples), self._recording)

    def finish(self) -> list[Lattice]:
        """End the recording, and return the lattices of its last pieces."""
        lattices = list(self._decode_pieces(self._recording.flush(), self._recording))
        self.start(self._recording.resampler.rate, self._recording.speaker)
        return lattices

    def state(self) -> dict[str, Any]:
        """Return the adaptation state and buffered audio, for `restore` on a recogniser with the same model."""
        return self._decoder.state() | {
            "speaking": self._recording.voice is not None,
            "speaker": self._recording.speaker,
            "resampler": self._recording.resampler,
            "cutter": self._recording.cutter,
            "music": self._recording.music,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Resume from a value that `state` returned."""
        with one_blas_thread():
            self._decoder.restore(state)
        voice = self._decoder.voices.latest() if state["speaking"] else None
        self._recording = _RecordingState(state["resampler"], state["speaker"], state["cutter"], voice, state["music"])

    def warm_up(self) -> None:
        """Load the compiled kernels by running a throwaway decoder, so that the first piece is not delayed."""
        seconds = np.arange(8 * RATE) / RATE
        buzz = (120 * seconds % 1 - 0.5) * (1.1 + np.sin(20 * seconds)) + np.sin(4000 * seconds) * (seconds % 0.5)
        decoder = type(self._decoder)(self.model)
        with one_blas_thread():
            for piece in cut([buzz.astype(np.float32)]):
                is_music(piece, True)
                decoder.decode(piece, None, None, None)

    def _decode_pieces(self, pieces: list[Piece], recording: _RecordingState) -> Iterator[Lattice]:
        for piece in pieces:
            with one_blas_thread():
                after_music, recording.music = recording.music, is_music(piece, recording.music)
                if recording.music:
                    if self.on_music and not after_music:
                        self.on_music(piece.start_seconds)
                    continue
                lattice, recording.voice = self._decoder.decode(piece, recording.speaker, recording.voice, self.teacher)
            if lattice.best_path():
                yield with_heard_stress(lattice, piece.samples, piece.start_seconds) if self.stress else lattice
