"""The `[hearing]` of a study: how what is said reaches the learners."""

import hashlib
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, TypeGuard

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.acoustic.shipped import NAIVE, SHIPPED
from streamunits.audio import RATE
from streamunits.corpora import Utterance
from streamunits.corpora.strings import Said
from streamunits.corpora.synthesis import Speech
from streamunits.errors import InputError
from streamunits.evaluation.english import is_arpabet
from streamunits.evaluation.labelling import english_intruders
from streamunits.features import Neural
from streamunits.lattice import Lattice
from streamunits.lattice.graph import cut_transcript
from streamunits.lattice.mishearing import mishear
from streamunits.learner import Learner
from streamunits.numerics import Array
from streamunits.recognizer import Recognizer, is_taught
from streamunits.runs.folder import versions
from streamunits.state import saved
from streamunits.studies.cache import Cache, digest
from streamunits.studies.corpus import Material
from streamunits.studies.settings import Places, Share, Table


@saved("heard", "pieces seconds")
class Heard(NamedTuple):
    pieces: list[Lattice]
    seconds: float


class Hearing(Table):
    form: Literal["lattice", "best_path", "phones"] = "lattice"
    misheard: Share = 0.0  # for "phones", which come from the lexicon and not from the audio
    rivals: bool = False  # makes lattices of misheard phones
    model: str = "classic"
    adapt: bool = True
    teach: bool | None = None  # whether a learner's words teach its recogniser; by default, where that helps
    speaker_ids: bool = True
    pool: bool = False  # decode the corpus once, in its own order, and let trials sample the lattices

    def stream(
        self,
        material: Material,
        order: Sequence[int],
        items: Sequence[Said],
        places: Places,
        rng: random.Random,
        teacher: Learner | None = None,
        n_learned: int = 0,
    ) -> list[Heard]:
        """Hear the utterances in this order, and then the test items. Those are never misheard on purpose.

        A `teacher` learns from the first `n_learned` as they come, and teaches the recogniser throughout.
        """
        said = [material.said[number] for number in order]
        if self.form == "phones":
            return [*self._read(said, material, self.misheard, rng), *self._read(items, material, 0, rng)]
        if self.pool:
            heard = [self.pooled(material, places)[number] for number in order]
        else:
            heard = list(self._listen([*said, *items], places, teacher, n_learned))
        return list(map(_best_paths, heard)) if self.form == "best_path" else heard

    def is_taught_by(self, learner: object) -> TypeGuard[Learner]:
        """Say whether this learner needs a recogniser of its own, which its words teach."""
        streamed = self.form == "lattice" and self.adapt and not self.pool
        teach = is_taught(self.model, self.teach)
        return streamed and teach and isinstance(learner, Learner) and learner.n_units == "auto"

    def pooled(self, material: Material, places: Places) -> list[Heard]:
        return _pool(self.model_copy(update={"form": "lattice"}), material, places)

    def fingerprint(self, material: Material, places: Places) -> str:
        """Sum up all that the lattices depend on, but the order."""
        sounds = [
            (said.speaker, [_identity(sound) for sound in said.sounds])
            for said in material.said
            if self.form != "phones"
        ]
        model = self.form != "phones" and AcousticModel.digest(self._model_name(places))
        return digest(sounds, model, self.adapt, self.speaker_ids, versions()["streamunits"])

    def hears_arpabet(self, places: Places) -> bool:
        """Say whether CMUdict's pronunciations can be compared with what is heard."""
        if self.form == "phones" or self.model in SHIPPED:
            return True
        return self.model != NAIVE and is_arpabet(AcousticModel.load(self._model_name(places)).topology.phones)

    def _model_name(self, places: Places) -> str | Path:
        return self.model if self.model in (*SHIPPED, NAIVE) else places.study / self.model

    def _read(self, said: Sequence[Said], material: Material, rate: float, rng: random.Random) -> Iterator[Heard]:
        lexicons = [material.vocabulary, english_intruders() if material.english else {}]
        inventory = sorted({p for lexicon in lexicons for variants in lexicon.values() for v in variants for p in v})
        for one in said:
            if not one.phones and (unknown := set(one.words) - material.vocabulary.keys()):
                raise InputError(f"there is no pronunciation of {min(unknown)!r}, so its phones cannot be given")
            phones = one.phones or [phone for word in one.words for phone in material.vocabulary[word][0]]
            if rate:
                clean = _transcript(tuple(phones), one.phones_per_second, 0.0)
                pieces = _paused([mishear(piece, rate, inventory, rng, self.rivals) for piece in clean], one.pause)
            else:
                pieces = _transcript(tuple(phones), one.phones_per_second, one.pause)
            yield Heard(pieces, len(phones) / one.phones_per_second + one.pause)

    def _listen(
        self, said: Sequence[Said], places: Places, teacher: Learner | None = None, n_learned: int = 0
    ) -> Iterator[Heard]:
        model = NAIVE if self.model == NAIVE else AcousticModel.load(self._model_name(places))
        if isinstance(model, AcousticModel) and isinstance(front_end := model.front_end, Neural):
            kept = None if self.pool else places.cache  # a pool's lattices are kept instead
            model = replace(
                model, front_end=_StudyNeural(front_end.encoder, front_end.layer, front_end.fingerprint, kept)
            )
        recognizer = Recognizer(model, self.adapt, teacher=teacher)
        for number, one in enumerate(said):
            if not one.sounds:
                raise InputError('the corpus has no sound, so it needs hearing.form = "phones"')
            samples = np.concatenate([samples_of(sound, places.cache) for sound in one.sounds])
            speaker = one.speaker if self.speaker_ids else None
            pieces = list(recognizer.stream(samples, speaker=speaker))
            if teacher and number < n_learned:
                for piece in pieces:
                    teacher.learn_one(piece)
            yield Heard(pieces, len(samples) / RATE + one.pause)


@lru_cache(maxsize=8192)  # an artificial language has few different sentences, and a fit hears them many times
def _transcript(phones: tuple[str, ...], phones_per_second: float, pause: float) -> list[Lattice]:
    return _paused(cut_transcript(phones, phones_per_second), pause)


def _paused(pieces: list[Lattice], seconds: float) -> list[Lattice]:
    return [*pieces[:-1], pieces[-1].with_pause(seconds)] if seconds else pieces


def samples_of(sound: Speech | Utterance, cache: Cache) -> Array:
    return cache.get("speech", sound, sound.samples) if isinstance(sound, Speech) else sound.audio().samples()


def _identity(sound: Speech | Utterance) -> object:
    if isinstance(sound, Speech):
        return sound
    try:
        status = sound.path.stat()
    except OSError as error:
        raise InputError(f"{sound.path}: {error.strerror}") from error
    return sound.id, sound.start_seconds, sound.end_seconds, status.st_size, status.st_mtime_ns


@lru_cache(maxsize=2)
def _pool(hearing: Hearing, material: Material, places: Places) -> list[Heard]:
    key = hearing.fingerprint(material, places)
    return places.cache.get("pools", key, lambda: list(hearing._listen(material.said, places)))


def _best_paths(heard: Heard) -> Heard:
    return heard._replace(pieces=[piece.pruned(2.0) for piece in heard.pieces])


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
