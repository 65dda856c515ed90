"""Turn what is said into lattices, with one recogniser that goes on from each utterance to the next."""

import hashlib
import math
import random
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.acoustic.shipped import NAIVE
from streamunits.audio import RATE
from streamunits.corpora import Utterance
from streamunits.errors import InputError
from streamunits.features import Neural
from streamunits.kernels import Array
from streamunits.lattice import Lattice
from streamunits.lattice.graph import cut_transcript
from streamunits.lattice.mishearing import mishear
from streamunits.learner import Learner
from streamunits.recognizer import Recognizer
from streamunits.state import saved
from streamunits.stimuli.silences import as_one, between, ending_at, filled
from streamunits.stimuli.strings import Said
from streamunits.stimuli.synthesis import FlatSpeech, Speech
from streamunits.studies.cache import Cache
from streamunits.studies.corpus import Material
from streamunits.studies.settings import Places

if TYPE_CHECKING:
    from streamunits.studies.hearing import Hearing

# A learner takes utterances with no silence at all to have an ordinary pause between them, as in a transcript.
_NO_PAUSE_SECONDS = 1e-5


@saved("heard", "pieces seconds")
class Heard(NamedTuple):
    """An utterance's lattices, on a clock that starts with it, and its length with any pause after it."""

    pieces: list[Lattice]
    seconds: float


@dataclass
class Presenter:
    """Plays one trial's speech. A `teacher` learns from the exposure as it comes, and teaches the recogniser."""

    hearing: "Hearing"
    places: Places
    rng: random.Random  # for mishearing
    teacher: Learner | None = None

    def play(
        self,
        said: Iterable[Said],
        material: Material,
        learned: bool = True,
        most_seconds: float = math.inf,
        rest: float = 0.0,
    ) -> list[Heard]:
        """Hear utterances in turn, as far as the end of the piece that passes `most_seconds`, and then `rest`.

        A stimulus with no speech in it lengthens the pause after the last piece before it.
        """
        stream: list[Heard] = []
        latest: list[Lattice] = []
        butted = False
        for one in said:
            if most_seconds <= 0:
                break
            _add_silence(latest, _NO_PAUSE_SECONDS * butted)
            stream.append(heard := self._hear(one, material, self.hearing.misheard, most_seconds))
            most_seconds, butted = most_seconds - heard.seconds, one.pause == 0
            if self.teacher and learned:
                for piece in heard.pieces:
                    self.teacher.learn_one(self.hearing.in_form(piece), dict(one.referents))
            if heard.pieces:
                latest = heard.pieces
            elif one.pause is not None:
                _add_silence(latest, heard.seconds)
        _add_silence(latest, rest)
        return stream

    def test_item(self, item: Said, material: Material) -> Lattice | None:
        """Hear an item as one lattice, with no mishearing, and leave the recogniser as it was.

        Synthetic speech in which nothing is heard gives None. A file of the user's is refused.
        """
        before = deepcopy(self._recognizer.state()) if self.hearing.decodes(item) else None
        pieces = self._hear(item, material, 0.0, math.inf).pieces
        if before:
            self._recognizer.restore(before)
        if any(piece.best_path() for piece in pieces):
            return as_one(pieces)
        if item.name:
            raise InputError(f"{item.name}: no speech was found in this test item")
        return None

    def _hear(self, one: Said, material: Material, misheard: float, most_seconds: float) -> Heard:
        if one.parts:
            return _joined([self._hear(part, material, misheard, math.inf) for part in one.parts])
        if self.hearing.decodes(one):
            pieces, seconds = self._decode(one, most_seconds)
        else:
            given, seconds = _given(one, material, 0.0 if misheard else one.pause or 0.0)
            pieces = _until(given, most_seconds)
        if misheard:
            pieces = [mishear(piece, misheard, material.inventory, self.rng, self.hearing.rivals) for piece in pieces]
        seconds += one.pause or 0.0
        if one.pause is not None and (misheard or self.hearing.decodes(one)) and seconds <= most_seconds:
            pieces = filled(pieces, seconds)
        return Heard(pieces, seconds)

    def _decode(self, one: Said, most_seconds: float) -> Heard:
        samples = np.concatenate([samples_of(sound, self.places.cache) for sound in one.sounds])
        speaker = one.speaker if self.hearing.speaker_ids else None
        self._recognizer.stress = one.stress is not None if self.hearing.stress is None else self.hearing.stress
        pieces = _until(self._recognizer.stream(samples, speaker=speaker), most_seconds)
        if pieces and one.pause is not None and isinstance(one.sounds[0], FlatSpeech):
            # flite puts a silence of its own at each end, which would be added to the experiment's pause.
            start, end = pieces[0].best_spans()[0][0], pieces[-1].best_spans()[-1][1]
            return Heard(between(pieces, start, end), end - start)
        return Heard(pieces, len(samples) / RATE)

    @cached_property
    def _recognizer(self) -> Recognizer:
        hearing = self.hearing
        model = NAIVE if hearing.model == NAIVE else AcousticModel.load(hearing.model_file(self.places))
        if isinstance(model, AcousticModel) and isinstance(front_end := model.front_end, Neural):
            kept = None if hearing.pool else self.places.cache  # a pool's lattices are kept instead
            model = replace(
                model, front_end=_StudyNeural(front_end.encoder, front_end.layer, front_end.fingerprint, kept)
            )
        return Recognizer(model, hearing.adapt, teacher=self.teacher)


def samples_of(sound: Speech | Utterance, cache: Cache) -> Array:
    """Read a recording, or synthesise speech that the cache lacks."""
    return cache.get("speech", sound, sound.samples) if isinstance(sound, Speech) else sound.audio().samples()


def _joined(parts: list[Heard]) -> Heard:
    *starts, seconds = accumulate((part.seconds for part in parts), initial=0.0)
    pairs = zip(parts, starts, strict=True)
    pieces = [own.shifted(start) for part, start in pairs for own in part.pieces]
    return Heard([as_one(filled(pieces, seconds))] if pieces else [], seconds)


def _add_silence(pieces: list[Lattice], seconds: float) -> None:
    if pieces:
        pieces[-1] = ending_at(pieces[-1], float(pieces[-1].node_seconds[-1]) + seconds)


def _until(pieces: Iterable[Lattice], seconds: float) -> list[Lattice]:
    """Later pieces are not asked for, so a recogniser does not adapt to them."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        if piece.node_seconds[-1] >= seconds:
            break
    return taken


def _given(one: Said, material: Material, pause: float) -> tuple[Sequence[Lattice], float]:
    """Return the lattices that need no recogniser, with a pause after them, and their length without it."""
    if one.lattices:
        seconds = float(one.lattices[-1].node_seconds[-1])
        return filled(one.lattices, seconds + pause), seconds
    if not one.phones and one.name:
        raise InputError(f'{one.name}: is audio, so it cannot go with hearing.form = "phones"')
    if not one.phones and (unknown := set(one.words) - material.vocabulary.keys()):
        raise InputError(f"there is no pronunciation of {min(unknown)!r}, so its phones cannot be given")
    phones = one.phones or tuple(phone for word in one.words for phone in material.vocabulary[word][0])
    return _transcript(phones, one.phones_per_second, pause, one.stress), len(phones) / one.phones_per_second


@lru_cache(maxsize=8192)  # an artificial language has few different sentences, and a fit hears them many times
def _transcript(
    phones: tuple[str, ...], phones_per_second: float, pause: float, stress: tuple[int, ...] | None
) -> Sequence[Lattice]:
    *pieces, last = cut_transcript(phones, phones_per_second, stress)
    return (*pieces, ending_at(last, len(phones) / phones_per_second + pause))


@dataclass(frozen=True)
class _StudyNeural(Neural):
    """Runs the encoder once for each piece, on one thread, so that every order and worker gets the same features."""

    cache: Cache | None = None

    def load(self) -> object:
        return None  # the encoder is loaded only if some piece is not in the cache

    def analyse(self, samples: Array, warp: float = 1.0) -> Array:
        def encode() -> Array:
            encoder = Neural(self.encoder, self.layer, self.fingerprint)
            encoder.load()
            import torch

            torch.set_num_threads(1)
            return encoder.analyse(samples)

        key = (self.encoder, self.layer, hashlib.sha256(samples.tobytes()).hexdigest())
        return self.cache.get("features", key, encode) if self.cache else encode()
