"""One trial: draw an order, let every learner hear it, and measure each as it goes."""

import random
import sys
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from threadpoolctl import ThreadpoolController

from streamunits.errors import InputError
from streamunits.learner import Learner
from streamunits.studies.cache import digest
from streamunits.studies.corpus import Corpus, Material
from streamunits.studies.file import Condition, Settings
from streamunits.studies.hearing import Hearing
from streamunits.studies.learners import make_learner
from streamunits.studies.measuring import Measurer, Session
from streamunits.studies.outcomes import Outcome
from streamunits.studies.presenting import Presenter
from streamunits.studies.referents import InView
from streamunits.studies.settings import Places


class Trial(NamedTuple):
    """Its random draws follow from `seed` and `number` alone, so conditions and learners share them."""

    condition: Condition
    learners: dict[str, Settings]
    seed: int
    number: int
    places: Places
    test_only: bool = False  # whether all other measures are skipped

    def material(self) -> Material:
        """Return what can be heard in the experiment."""
        return self._material(self.condition.corpus, "corpus")

    def fingerprint(self) -> str:
        """Sum up the tables and the files that the outcomes depend on. The first trial also checks its material."""
        condition, prior, hearing = self.condition, self.condition.prior, self.condition.hearing
        if self.number == 1:
            self.plan()
            if prior:
                prior.check(self._material(prior.corpus, "prior"))
        sources: list[object] = []
        for part, corpus in ({"corpus": condition.corpus} | ({"prior": prior.corpus} if prior else {})).items():
            if (source := corpus.source(self.places)) is None or hearing.form != "phones":
                source = source, _fingerprint(self._material(corpus, part), hearing, self.places)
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
        """Return each learner's measurements. One that teaches has its own recogniser, and the others share one."""
        seed, n_words = self._rng("learner").getrandbits(32), len(self.material().words)
        outcomes, untaught = {}, None
        with _thread_pools(len(sys.modules)).limit(limits=1):
            for name, table in self.learners.items():
                with table["kind"].running():
                    learner = make_learner(table, n_words, seed)
                    if learner.teaches and self._has_teachable_recogniser():
                        # The teacher is a twin of the learner that is measured, and learns the very same.
                        session = self._session(make_learner(table, n_words, seed).model)
                    else:
                        session = untaught = untaught or self._session(None)
                    outcomes[name] = Measurer(learner, session, self.condition.measure, self.test_only, table).run()
        return outcomes

    def _has_teachable_recogniser(self) -> bool:
        hearing, prior = self.condition.hearing, self.condition.prior
        materials = [self.material(), *([self._material(prior.corpus, "prior")] if prior else [])]
        return hearing.can_be_taught() and any(hearing.decodes(said) for own in materials for said in own.said)

    def _session(self, teacher: Learner | None) -> Session:
        material, (order, tested), hearing = self.material(), self.plan(), self.condition.hearing
        presenter, earlier = Presenter(hearing, self.places, self._rng("prior hearing"), teacher), []
        if prior := self.condition.prior:
            native = self._material(prior.corpus, "prior")
            earlier = prior.heard(native, presenter, self._rng("prior order"))
            if hearing.form == "phones" and native.is_in_arpabet:  # or else they would have no phone in common
                material = material.as_spoken
        presenter.rng = self._rng("hearing")
        stream, held_out = (
            list(
                zip(
                    (material.said[n] for n in numbers),
                    hearing.stream(material, numbers, presenter, learned),
                    strict=True,
                )
            )
            for numbers, learned in ((order, True), (tested, False))
        )
        probes = chain(*material.choices, (item.said for item in material.pointing))
        items = {item: presenter.test_item(item, material) for item in dict.fromkeys(probes)}
        return Session(
            material,
            earlier,
            stream,
            held_out,
            {item: lattice and hearing.in_form(lattice) for item, lattice in items.items()},
            spoken=hearing.form != "phones",
            misheard=bool(hearing.misheard),
            pronounced=bool(material.vocabulary) and (not material.english or hearing.hears_arpabet(self.places)),
        )

    def _material(self, corpus: Corpus, part: str) -> Material:
        edition = corpus.edition(self.places, self.number)
        seed = f"{self.seed}/{edition}/{part}" if edition or part != "corpus" else self.seed
        return _material(corpus, self.places, seed, edition, self.condition.referents if part == "corpus" else None)

    def _rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed}/{self.number}/{purpose}")


@lru_cache(maxsize=4)
def _material(corpus: Corpus, places: Places, seed: int | str, edition: int, in_view: InView | None) -> Material:
    material = corpus.material(places, rng := random.Random(seed), edition)
    return in_view.shown(material, places, rng) if in_view else material


@lru_cache(maxsize=4)
def _fingerprint(material: Material, hearing: Hearing, places: Places) -> str:
    truth = [(said.words, said.stress, None if said.joined else said.times()) for said in material.said]
    return digest(hearing.fingerprint(material, places), material.vocabulary, material.contents, truth)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """The search takes as long as a short trial, so it is repeated only when an import may have added a library."""
    return ThreadpoolController()
