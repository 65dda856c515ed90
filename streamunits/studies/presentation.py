"""Turn stimuli into lattices, with one recogniser that keeps adapting from each utterance to the next."""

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
from streamunits.behaviour.mishearing import mishear
from streamunits.corpora import Utterance
from streamunits.errors import InputError
from streamunits.evaluation.protocol import CheckedLearner
from streamunits.features import Neural
from streamunits.kernels import Array
from streamunits.lattice import Lattice
from streamunits.lattice.graph import cut_transcript
from streamunits.recognizer import Recognizer
from streamunits.state import saved
from streamunits.stimuli.silences import extend_to, fill_silences, join_lattices, trim_to
from streamunits.stimuli.stimulus import Stimulus
from streamunits.stimuli.synthesis import FlatSpeech, Speech
from streamunits.studies.cache import Cache
from streamunits.studies.cached_features import CachedNeural
from streamunits.studies.corpus.material import Material
from streamunits.studies.paths import Places

if TYPE_CHECKING:
    from streamunits.studies.recognition_settings import Hearing

# A learner assumes an ordinary pause between lattices that have no silence at all, as those of a transcript do.
# This tiny silence tells it that there really was no pause.
_NO_PAUSE_SECONDS = 1e-5


@saved("heard", "pieces seconds")
class HeardStimulus(NamedTuple):
    """A stimulus's lattices, timed from its start, and its duration including any pause after it."""

    pieces: list[Lattice]
    seconds: float


@dataclass
class Presenter:
    """Presents the stimuli of one trial. If there is a `teacher`, its words guide the recogniser's adaptation."""

    hearing: "Hearing"
    places: Places
    rng: random.Random  # for simulated phone errors
    teacher: CheckedLearner | None = None

    def play(
        self,
        said: Iterable[Stimulus],
        material: Material,
        learned: bool = True,
        most_seconds: float = math.inf,
        rest: float = 0.0,
    ) -> list[HeardStimulus]:
        """Present stimuli in order, and add `rest` seconds of silence after the last.

        Presentation stops at the end of the piece that passes `most_seconds`. If `learned` is true, the teacher learns
        from each stimulus after it is decoded. A stimulus with no speech in it lengthens the pause before it.
        """
        stream: list[HeardStimulus] = []
        latest: list[Lattice] = []
        no_pause = False
        for one in said:
            if most_seconds <= 0:
                break
            _add_silence(latest, _NO_PAUSE_SECONDS * no_pause)
            stream.append(heard := self._hear(one, material, self.hearing.misheard, most_seconds))
            most_seconds, no_pause = most_seconds - heard.seconds, one.pause == 0
            if self.teacher and learned:
                for piece in heard.pieces:
                    self.teacher.learn_one(self.hearing.in_form(piece), dict(one.referents))
            if heard.pieces:
                latest = heard.pieces
            elif one.pause is not None:
                _add_silence(latest, heard.seconds)
        _add_silence(latest, rest)
        return stream

    def test_item(self, item: Stimulus, material: Material) -> Lattice | None:
        """Present a test item as one lattice, with no simulated errors, and leave the recogniser unchanged.

        If no speech is found, return None for a synthetic item, and raise `InputError` for a file of the user's.
        """
        before = deepcopy(self._recognizer.state()) if self.hearing.decodes(item) else None
        pieces = self._hear(item, material, 0.0, math.inf).pieces
        if before:
            self._recognizer.restore(before)
        if any(piece.best_path() for piece in pieces):
            return join_lattices(pieces)
        if item.name:
            raise InputError(f"{item.name}: no speech was found in this test item")
        return None

    def _hear(self, one: Stimulus, material: Material, misheard: float, most_seconds: float) -> HeardStimulus:
        if one.parts:
            return _joined([self._hear(part, material, misheard, math.inf) for part in one.parts])
        if self.hearing.decodes(one):
            pieces, seconds = self._decode(one, most_seconds)
        else:
            given, seconds = _without_recogniser(one, material, 0.0 if misheard else one.pause or 0.0)
            pieces = _pieces_until(given, most_seconds)
        if misheard:
            pieces = [mishear(piece, misheard, material.inventory, self.rng, self.hearing.rivals) for piece in pieces]
        seconds += one.pause or 0.0
        if one.pause is not None and (misheard or self.hearing.decodes(one)) and seconds <= most_seconds:
            pieces = fill_silences(pieces, seconds)
        return HeardStimulus(pieces, seconds)

    def _decode(self, one: Stimulus, most_seconds: float) -> HeardStimulus:
        samples = np.concatenate([samples_of(sound, self.places.cache) for sound in one.sounds])
        speaker = one.speaker if self.hearing.speaker_ids else None
        self._recognizer.stress = one.stress is not None if self.hearing.stress is None else self.hearing.stress
        pieces = _pieces_until(self._recognizer.stream(samples, speaker=speaker), most_seconds)
        if pieces and one.pause is not None and isinstance(one.sounds[0], FlatSpeech):
            # flite puts a silence of its own at each end, which would be added to the experiment's pause.
            start, end = pieces[0].best_spans()[0][0], pieces[-1].best_spans()[-1][1]
            return HeardStimulus(trim_to(pieces, start, end), end - start)
        return HeardStimulus(pieces, len(samples) / RATE)

    @cached_property
    def _recognizer(self) -> Recognizer:
        hearing = self.hearing
        model = NAIVE if hearing.model == NAIVE else AcousticModel.load(hearing.model_file(self.places))
        if isinstance(model, AcousticModel) and isinstance(front_end := model.front_end, Neural):
            kept = None if hearing.pool else self.places.cache  # for a pool, the lattices are cached instead
            model = replace(
                model, front_end=CachedNeural(front_end.encoder, front_end.layer, front_end.fingerprint, kept)
            )
        return Recognizer(model, hearing.adapt, teacher=self.teacher.model if self.teacher else None)


def samples_of(sound: Speech | Utterance, cache: Cache) -> Array:
    """Read a recording, or synthesise speech that the cache lacks."""
    return cache.get("speech", sound, sound.samples) if isinstance(sound, Speech) else sound.audio().samples()


def _joined(parts: list[HeardStimulus]) -> HeardStimulus:
    *starts, seconds = accumulate((part.seconds for part in parts), initial=0.0)
    pairs = zip(parts, starts, strict=True)
    pieces = [own.shifted(start) for part, start in pairs for own in part.pieces]
    return HeardStimulus([join_lattices(fill_silences(pieces, seconds))] if pieces else [], seconds)


def _add_silence(pieces: list[Lattice], seconds: float) -> None:
    if pieces:
        pieces[-1] = extend_to(pieces[-1], float(pieces[-1].node_seconds[-1]) + seconds)


def _pieces_until(pieces: Iterable[Lattice], seconds: float) -> list[Lattice]:
    """Take pieces until one passes a time. Later ones are never decoded, so the recogniser does not adapt to them."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        if piece.node_seconds[-1] >= seconds:
            break
    return taken


def _without_recogniser(one: Stimulus, material: Material, pause: float) -> tuple[Sequence[Lattice], float]:
    """Return the lattices of a stimulus that is not audio, followed by a pause, and its duration without it."""
    if one.lattices:
        seconds = float(one.lattices[-1].node_seconds[-1])
        return fill_silences(one.lattices, seconds + pause), seconds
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
    return (*pieces, extend_to(last, len(phones) / phones_per_second + pause))
