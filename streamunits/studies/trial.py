"""One trial: draw an order, let every learner hear it, and measure each as it goes."""

import random
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from streamunits.baselines import BatchRecipe
from streamunits.errors import InputError
from streamunits.evaluation import Labeller, Point, map_units, word_error_rate
from streamunits.learner import Learner
from streamunits.studies.corpus import Material
from streamunits.studies.file import Condition, Measure, Settings
from streamunits.studies.hearing import Heard
from streamunits.studies.learners import Student, make_learner
from streamunits.studies.settings import Places

_LOOK_EVERY = 5  # utterances, while a late word is awaited

_materials: dict[tuple[str, Places, object], Material] = {}


class Trial(NamedTuple):
    """Its random draws follow from `seed` and `number` alone, so conditions and learners share them."""

    condition: Condition
    learners: dict[str, Settings]
    seed: int
    number: int
    places: Places

    def material(self) -> Material:
        corpus = self.condition.corpus
        seed = f"{self.seed}/{self.number}/corpus" if corpus.fresh else self.seed
        if (key := (corpus.model_dump_json(), self.places, seed)) not in _materials:
            if len(_materials) >= 4:
                _materials.clear()
            _materials[key] = corpus.material(self.places, random.Random(seed))
        return _materials[key]

    def plan(self) -> tuple[list[int], list[int]]:
        """Return the numbers of the utterances to learn from, and of those to be tested on."""
        material, measure, rng = self.material(), self.condition.measure, self._rng("order")
        order, tested = material.order(rng), []
        if measure.held_out:
            speakers = sorted({said.speaker or "" for said in material.said})
            held = set(rng.sample(speakers, round(measure.held_out * len(speakers))))
            words = set(measure.test_words or material.vocabulary)
            tested = [
                n for n in order if (material.said[n].speaker or "") in held and words >= {*material.said[n].words}
            ]
            order = [n for n in order if (material.said[n].speaker or "") not in held]
            if not (order and tested):
                raise InputError(f"held_out leaves nothing to learn from or to test on, among {len(speakers)} speakers")
        if (most := max(measure.exposures, default=len(order))) > len(order):
            raise InputError(f"an exposure of {most} needs more than the {len(order)} utterances that there are")
        return order[:most], tested

    def run(self) -> dict[str, list[Point]]:
        material, (order, tested) = self.material(), self.plan()
        with threadpool_limits(1):
            heard = list(self.condition.hearing.stream(material, order + tested, self.places, self._rng("hearing")))
            stream = [(material.said[number].words, one) for number, one in zip(order + tested, heard, strict=True)]
            seed, points = self._rng("learner").getrandbits(32), {}
            for name, settings in self.learners.items():
                learner = make_learner(settings, len(material.vocabulary), seed)
                points[name] = _follow(
                    learner, stream[: len(order)], stream[len(order) :], material, self.condition.measure
                )
        return points

    def _rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed}/{self.number}/{purpose}")


Stream = Sequence[tuple[tuple[str, ...], Heard]]


@lru_cache(maxsize=4)
def _labeller(material: Material) -> Labeller:
    return Labeller(material.vocabulary, None if material.english else {})


def _follow(learner: Student, stream: Stream, test: Stream, material: Material, measure: Measure) -> list[Point]:
    labeller, points, seconds = _labeller(material), [], 0.0
    tokens: Counter[str] = Counter()
    waited: dict[str, int] = {}  # the tokens of each late word, when it was found for good
    for count, (words, heard) in enumerate(stream, 1):
        for piece in heard.pieces:
            learner.learn_one(piece)
        tokens.update(words)
        seconds += heard.seconds
        due = count in measure.exposures or count == len(stream)
        if not due and not (material.late_words and count > material.n_early and count % _LOOK_EVERY == 0):
            continue
        units = learner.units()
        score = labeller.score(labeller.label(unit.features) for unit in units)
        waited = {word: waited.get(word, tokens[word]) for word in material.late_words if word not in score.missed}
        if not due:
            continue
        values: dict[str, float] = {
            "labelling_errors": score.errors,
            "spurious_units": score.spurious,
            "readout_errors": labeller.score(unit.phones for unit in units).errors,
            "words_found": 100 * (1 - score.errors / len(material.vocabulary)),
            "seconds": seconds,
        }
        if material.late_words and count > material.n_early:
            values["late_words_found"] = 100 * len(waited) / len(material.late_words)
            values["late_word_tokens"] = max(waited.get(word, tokens[word]) for word in material.late_words)
        if isinstance(learner, BatchRecipe):
            values["divergence"] = learner.divergence
        if test and isinstance(learner, Learner):
            names = map_units(*_segmented(learner, stream[:count]))
            values["word_error_rate"] = 100 * word_error_rate(*_segmented(learner, test), names)
        for word in material.vocabulary if measure.words else ():
            values[f"tokens:{word}"], values[f"found:{word}"] = tokens[word], 100 * (word not in score.missed)
            if word in score.missed and units:
                standing = labeller.standing(word, (unit.features for unit in units))
                values[f"true_label_rank:{word}"], values[f"true_label_divergence:{word}"] = standing
        points += [Point(seconds, count, metric, value) for metric, value in values.items()]
    return points


def _segmented(learner: Learner, stream: Stream) -> tuple[list[list[int | None]], list[tuple[str, ...]]]:
    units = [[word.unit for piece in heard.pieces for word in learner.segment(piece)] for _, heard in stream]
    return units, [words for words, _ in stream]
