"""One trial: draw an order of presentation, train every learner on it, and measure each one."""

import random
import sys
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from threadpoolctl import ThreadpoolController

from streamunits.errors import InputError
from streamunits.evaluation.protocol import CheckedLearner
from streamunits.studies.cache import digest
from streamunits.studies.conditions import Condition
from streamunits.studies.corpus.base import Corpus
from streamunits.studies.corpus.material import Material
from streamunits.studies.learners import make_learner
from streamunits.studies.measurement import Measurer
from streamunits.studies.outcomes import Outcome
from streamunits.studies.paths import Places
from streamunits.studies.presentation import HeardStimulus, Presenter
from streamunits.studies.recognition_settings import Hearing
from streamunits.studies.referents import ReferentSettings
from streamunits.studies.sections import Settings
from streamunits.studies.session import Session


class Trial(NamedTuple):
    """One simulated participant in one condition.

    Its random draws depend only on `seed` and `number`, so they are the same across conditions and learners.
    """

    condition: Condition
    learners: dict[str, Settings]
    seed: int
    number: int
    places: Places
    test_only: bool = False  # whether to skip all measures but the test

    def material(self) -> Material:
        """Return the stimuli and test items of this trial."""
        return self._material(self.condition.corpus, "corpus")

    def fingerprint(self) -> str:
        """Return a hash of the settings and files that the outcomes depend on.

        The first trial of a condition also checks its material, so that faults are reported before any work is done.
        """
        condition, prior, hearing = self.condition, self.condition.prior, self.condition.hearing
        if self.number == 1:
            self.plan()
            if prior:
                prior.check(self._material(prior.corpus, "prior"))
        sources: list[object] = []
        for part, corpus in ({"corpus": condition.corpus} | ({"prior": prior.corpus} if prior else {})).items():
            if (source := corpus.source(self.places)) is None or hearing.form != "phones":
                source = source, _fingerprint(self._recipe(corpus, part), hearing)
            sources.append(source)
        sources.append(condition.referents and condition.referents.source(self.places))
        return digest(
            condition.model_dump_json(include={"corpus", "prior", "referents", "hearing", "measure"}), sources
        )

    def plan(self) -> tuple[list[int], list[int]]:
        """Return the numbers of the utterances to learn from, and of those to be tested on."""
        material, measure, rng = self.material(), self.condition.measure, self._rng("order")
        order, tested = material.order(rng), []
        if measure.held_out:
            speakers = sorted({said.speaker or "" for said in material.said})
            held = set(rng.sample(speakers, round(measure.held_out * len(speakers))))
            words = set(measure.test_words or material.words)
            tested = [
                n for n in order if (material.said[n].speaker or "") in held and words >= {*material.said[n].words}
            ]
            order = [n for n in order if (material.said[n].speaker or "") not in held]
            if not (order and tested):
                raise InputError(f"held_out leaves nothing to learn from or to test on, among {len(speakers)} speakers")
        if (most := max(measure.exposures, default=len(order))) > len(order):
            raise InputError(f"an exposure of {most} needs more than the {len(order)} utterances that there are")
        return order[:most], tested

    def run(self) -> dict[str, Outcome]:
        """Return each learner's outcome. A learner that can teach has its own recogniser, and the others share one."""
        seed, n_words = self._rng("learner").getrandbits(32), len(self.material().words)
        outcomes, untaught = {}, None
        with _thread_pools(len(sys.modules)).limit(limits=1):
            for name, table in self.learners.items():
                with table["kind"].running():
                    learner = make_learner(table, n_words, seed)
                    if not (learner.teaches and self._has_teachable_recogniser()):
                        session = untaught = untaught or self._session(None)
                    elif self._must_decode_ahead():
                        # A copy of the learner teaches the recogniser, since the learner itself must start afresh.
                        session = self._session(make_learner(table, n_words, seed))
                    else:
                        session = self._session(learner, on_demand=True)
                    outcomes[name] = Measurer(learner, session, self.condition.measure, self.test_only, table).run()
        return outcomes

    def _has_teachable_recogniser(self) -> bool:
        hearing, prior = self.condition.hearing, self.condition.prior
        materials = [self.material(), *([self._material(prior.corpus, "prior")] if prior else [])]
        return hearing.can_be_taught() and any(hearing.decodes(said) for own in materials for said in own.said)

    def _must_decode_ahead(self) -> bool:
        """Say whether all the speech must be decoded before the measured learner hears any.

        Tests at every checkpoint use the recogniser as the whole exposure leaves it. And a pause, or the rest after
        the prior exposure, is added to a lattice that has already been decoded.
        """
        condition, material = self.condition, self.material()
        has_tests = material.choices or material.referent_items or condition.measure.held_out
        return bool(has_tests or condition.prior or any(said.pause is not None for said in material.said))

    def _session(self, teacher: CheckedLearner | None, on_demand: bool = False) -> Session:
        """Present the trial's speech. The teacher learns from it here, unless it is decoded `on_demand`.

        In that case each utterance is decoded only when the caller reaches it, and the caller trains the teacher.
        """
        material, (order, tested), hearing = self.material(), self.plan(), self.condition.hearing
        presenter, earlier = Presenter(hearing, self.places, self._rng("prior hearing"), teacher), []
        if prior := self.condition.prior:
            native = self._material(prior.corpus, "prior")
            earlier = prior.heard(native, presenter, self._rng("prior order"))
            if hearing.form == "phones" and native.is_in_arpabet:  # otherwise the two would share no phones
                material = material.as_spoken
        presenter.rng = self._rng("hearing")
        exposure, silent_files = [material.said[number] for number in order], []
        heard: Iterable[HeardStimulus]
        if on_demand:
            heard = (hearing.stream(material, [number], presenter, learned=False)[0] for number in order)
        else:
            heard = hearing.stream(material, order, presenter)
            silent_files = [
                said.name for said, own in zip(exposure, heard, strict=True) if said.name and not own.pieces
            ]
        held_out = hearing.stream(material, tested, presenter, learned=False)
        probes = chain(*material.choices, (item.said for item in material.referent_items))
        items = {item: presenter.test_item(item, material) for item in dict.fromkeys(probes)}
        return Session(
            material,
            earlier,
            exposure,
            heard,
            silent_files,
            [(material.said[number], own) for number, own in zip(tested, held_out, strict=True)],
            {item: lattice and hearing.in_form(lattice) for item, lattice in items.items()},
            spoken=hearing.form != "phones",
            misheard=bool(hearing.misheard),
            pronounced=bool(material.vocabulary) and (not material.english or hearing.hears_arpabet(self.places)),
        )

    def _material(self, corpus: Corpus, part: str) -> Material:
        return _material(self._recipe(corpus, part))

    def _recipe(self, corpus: Corpus, part: str) -> "_Recipe":
        variant = corpus.variant(self.places, self.number)
        seed = f"{self.seed}/{variant}/{part}" if variant or part != "corpus" else self.seed
        return _Recipe(corpus, self.places, seed, variant, self.condition.referents if part == "corpus" else None)

    def _rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed}/{self.number}/{purpose}")


class _Recipe(NamedTuple):
    """Everything that determines a trial's material. Trials with the same recipe share one copy of it."""

    corpus: Corpus
    places: Places
    seed: int | str
    variant: int
    referents: ReferentSettings | None


@lru_cache(maxsize=4)
def _material(recipe: _Recipe) -> Material:
    material = recipe.corpus.material(recipe.places, rng := random.Random(recipe.seed), recipe.variant)
    return recipe.referents.add_to(material, recipe.places, rng) if recipe.referents else material


@lru_cache(maxsize=4096)
def _fingerprint(recipe: _Recipe, hearing: Hearing) -> str:
    material, places = _material(recipe), recipe.places
    truth = [(said.words, said.stress, None if said.joined else said.times()) for said in material.said]
    return digest(hearing.fingerprint(material, places), material.vocabulary, material.contents, truth)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Find the loaded BLAS and OpenMP libraries. That is slow, so it is repeated only after a new import."""
    return ThreadpoolController()
