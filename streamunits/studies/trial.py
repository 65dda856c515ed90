"""One trial: draw an order, let every learner hear it, and measure each as it goes."""

import random
import sys
from functools import lru_cache
from typing import NamedTuple

from threadpoolctl import ThreadpoolController

from streamunits.errors import InputError
from streamunits.learner import Learner
from streamunits.studies.cache import digest
from streamunits.studies.corpus import Material
from streamunits.studies.file import Condition, Settings
from streamunits.studies.learners import make_learner
from streamunits.studies.measuring import Measurer, Session
from streamunits.studies.outcomes import Outcome
from streamunits.studies.settings import Places

_materials: dict[tuple[str, Places, object], Material] = {}


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """The search takes as long as a short trial, so it is repeated only when an import may have added a library."""
    return ThreadpoolController()


class Trial(NamedTuple):
    """Its random draws follow from `seed` and `number` alone, so conditions and learners share them."""

    condition: Condition
    learners: dict[str, Settings]
    seed: int
    number: int
    places: Places
    test_only: bool = False  # whether all other measures are skipped

    def editions(self) -> tuple[int, ...]:
        """Return the edition of each corpus that it hears. A condition's trials with the same have one material."""
        return (self.condition.corpus.edition(self.places, self.number),)

    def material(self) -> Material:
        """Return what can be heard in the experiment."""
        corpus, [edition] = self.condition.corpus, self.editions()
        seed = f"{self.seed}/{edition}/corpus" if edition else self.seed
        if (key := (corpus.model_dump_json(), self.places, seed)) not in _materials:
            if len(_materials) >= 4:
                _materials.clear()
            _materials[key] = corpus.material(self.places, random.Random(seed), edition)
        return _materials[key]

    def fingerprint(self) -> str:
        """Sum up the tables and the files that the outcomes depend on. The first trial also checks its material."""
        condition = self.condition
        if self.number == 1:
            self.plan()
        if (source := condition.corpus.source(self.places)) is None or condition.hearing.form != "phones":
            material = self.material()
            truth = [(said.words, None if said.joined else said.times()) for said in material.said]
            source = source, condition.hearing.fingerprint(material, self.places), material.vocabulary, truth
        return digest(condition.model_dump_json(include={"corpus", "hearing", "measure"}), source)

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
            for name, settings in self.learners.items():
                # The teacher is a twin of the learner that is measured, and learns the very same.
                if self.condition.hearing.is_taught_by(twin := make_learner(settings, n_words, seed)):
                    session = self._session(twin)
                else:
                    session = untaught = untaught or self._session(None)
                learner = make_learner(settings, n_words, seed)
                outcomes[name] = Measurer(learner, session, self.condition.measure, self.test_only).run()
        return outcomes

    def _session(self, teacher: Learner | None) -> Session:
        material, (order, tested), hearing = self.material(), self.plan(), self.condition.hearing
        items = list(dict.fromkeys(item for pair in material.choices for item in pair))
        n_learned, n_said = len(order), len(order + tested)
        heard = hearing.stream(material, order + tested, items, self.places, self._rng("hearing"), teacher, n_learned)
        stream = list(zip([*(material.said[number] for number in order + tested), *items], heard, strict=True))
        return Session(
            material,
            stream[:n_learned],
            stream[n_learned:n_said],
            dict(stream[n_said:]),
            spoken=hearing.form != "phones",
            pronounced=bool(material.vocabulary) and (not material.english or hearing.hears_arpabet(self.places)),
        )

    def _rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed}/{self.number}/{purpose}")
