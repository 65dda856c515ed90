"""The `[hearing]` of a study: how what is said reaches the learners."""

import random
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

from streamunits.acoustic import AcousticModel
from streamunits.acoustic.shipped import NAIVE, SHIPPED
from streamunits.corpora import Utterance
from streamunits.errors import InputError
from streamunits.evaluation.english import is_arpabet
from streamunits.lattice import Lattice
from streamunits.recognizer import is_taught
from streamunits.runs.folder import versions
from streamunits.stimuli.strings import Said
from streamunits.stimuli.synthesis import Speech
from streamunits.studies.cache import digest
from streamunits.studies.corpus import Material
from streamunits.studies.presenting import Heard, Presenter
from streamunits.studies.settings import Places, Share, Table


class Hearing(Table):
    """The recogniser and its output, or else the errors that are put into known phones."""

    form: Literal["lattice", "best_path", "phones"] = "lattice"
    misheard: Share = 0.0  # for "phones", which come from the lexicon and not from the audio
    rivals: bool = False  # makes lattices of misheard phones
    model: str = "classic"
    adapt: bool = True
    teach: bool | None = None  # whether a learner's words teach its recogniser; by default, where that helps
    stress: bool | None = None  # by default it is heard in phones that mark it, and in speech of a language that does
    speaker_ids: bool = True
    pool: bool = False  # decode the corpus once, in its own order, and let trials sample the lattices

    def stream(
        self, material: Material, order: Sequence[int], presenter: Presenter, learned: bool = True
    ) -> list[Heard]:
        """Hear the utterances in this order. The presenter's teacher learns from them if they are to be `learned`."""
        if self.pool and self.form != "phones":
            stream = [self.pooled(material, presenter.places)[number] for number in order]
        else:
            stream = presenter.play((material.said[number] for number in order), material, learned)
        return [heard._replace(pieces=list(map(self.in_form, heard.pieces))) for heard in stream]

    def in_form(self, lattice: Lattice) -> Lattice:
        """Return a lattice as the learners get it."""
        lattice = lattice.with_stress(None) if self.stress is False else lattice
        return lattice.pruned(2.0) if self.form == "best_path" else lattice

    def decodes(self, said: Said) -> bool:
        """Say whether an utterance goes through the recogniser."""
        return self.form != "phones" and bool(said.sounds)

    def can_be_taught(self) -> bool:
        """Say whether a learner that can teach gets a recogniser of its own."""
        return self.form == "lattice" and self.adapt and not self.pool and is_taught(self.model, self.teach)

    def pooled(self, material: Material, places: Places) -> list[Heard]:
        """Return the whole corpus as it was decoded once, in its own order."""
        return _pool(self.model_copy(update={"form": "lattice"}), material, places)

    def fingerprint(self, material: Material, places: Places) -> str:
        """Sum up all that the recogniser's lattices depend on, but the order."""
        sounds = [(said.speaker, list(map(_identity, said.sounds))) for said in material.said if self.decodes(said)]
        model = self.form != "phones" and AcousticModel.digest(self.model_file(places))
        return digest(sounds, model, self.adapt, self.stress, self.speaker_ids, versions()["streamunits"])

    def hears_arpabet(self, places: Places) -> bool:
        """Say whether CMUdict's pronunciations can be compared with what is heard."""
        if self.form == "phones" or self.model in SHIPPED:
            return True
        return self.model != NAIVE and is_arpabet(AcousticModel.load(self.model_file(places)).topology.phones)

    def model_file(self, places: Places) -> str | Path:
        """Return the name of a model that is built in, or else its path."""
        return self.model if self.model in (*SHIPPED, NAIVE) else places.study / self.model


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
    presenter = Presenter(hearing, places, random.Random(0))
    return places.cache.get(
        "pools", hearing.fingerprint(material, places), lambda: presenter.play(material.said, material)
    )
