"""The `[hearing]` section of a study file: how speech is recognised, and in what form learners receive it."""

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
from streamunits.stimuli.stimulus import Stimulus
from streamunits.stimuli.synthesis import Speech
from streamunits.studies.cache import digest
from streamunits.studies.corpus.material import Material
from streamunits.studies.paths import Places
from streamunits.studies.presentation import HeardStimulus, Presenter
from streamunits.studies.sections import Section, Share


class Hearing(Section):
    """The settings of the recogniser and its output, or of the errors that are simulated in known phones."""

    form: Literal["lattice", "best_path", "phones"] = "lattice"
    misheard: Share = 0.0  # the rate of simulated substitutions, deletions and insertions, for "phones"
    rivals: bool = False  # whether simulated errors come as confusion networks, with competing phones
    model: str = "classic"
    adapt: bool = True
    teach: bool | None = None  # whether a learner's words guide its recogniser; None is the model's default
    stress: bool | None = None  # whether learners receive stress; by default, only if the corpus marks it
    speaker_ids: bool = True
    pool: bool = False  # decode the corpus once, in its own order, and let trials sample the lattices

    def stream(
        self, material: Material, order: Sequence[int], presenter: Presenter, learned: bool = True
    ) -> list[HeardStimulus]:
        """Present the utterances with these numbers. If `learned` is true, the teacher learns from them."""
        if self.pool and self.form != "phones":
            pool = self.pooled(material, presenter.places)
            stream = [pool[number] for number in order]
        else:
            stream = presenter.play((material.said[number] for number in order), material, learned)
        return [heard._replace(pieces=list(map(self.in_form, heard.pieces))) for heard in stream]

    def in_form(self, lattice: Lattice) -> Lattice:
        """Return a lattice in the form that learners receive: perhaps without stress, or only its best path."""
        lattice = lattice.with_stress(None) if self.stress is False else lattice
        return lattice.pruned(2.0) if self.form == "best_path" else lattice

    def decodes(self, said: Stimulus) -> bool:
        """Say whether an utterance goes through the recogniser."""
        return self.form != "phones" and bool(said.sounds)

    def can_be_taught(self) -> bool:
        """Say whether a learner that can teach gets a recogniser of its own."""
        return self.form == "lattice" and self.adapt and not self.pool and is_taught(self.model, self.teach)

    def pooled(self, material: Material, places: Places) -> list[HeardStimulus]:
        """Return the whole corpus as it was decoded once, in its own order."""
        return _pool(self.model_copy(update={"form": "lattice"}), material, places)

    def fingerprint(self, material: Material, places: Places) -> str:
        """Return a hash of everything that the recogniser's lattices depend on, except the order."""
        sounds = [(said.speaker, list(map(_sound_key, said.sounds))) for said in material.said if self.decodes(said)]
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


def _sound_key(sound: Speech | Utterance) -> object:
    """Identify synthetic speech by its recipe, and a recording by its span, size and modification time."""
    if isinstance(sound, Speech):
        return sound
    try:
        status = sound.path.stat()
    except OSError as error:
        raise InputError(f"{sound.path}: {error.strerror}") from error
    return sound.id, sound.start_seconds, sound.end_seconds, status.st_size, status.st_mtime_ns


@lru_cache(maxsize=2)
def _pool(hearing: Hearing, material: Material, places: Places) -> list[HeardStimulus]:
    presenter = Presenter(hearing, places, random.Random(0))
    return places.cache.get(
        "pools", hearing.fingerprint(material, places), lambda: presenter.play(material.said, material)
    )
