"""When a study measures a learner, and which figures it takes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from streamunits.baselines import BatchRecipe
from streamunits.corpora.strings import Said
from streamunits.errors import InputError
from streamunits.evaluation import Follower, Labeller, LearningCurve, Point, Reference, choice_probability
from streamunits.evaluation.categories import PhoneCategories
from streamunits.evaluation.word_errors import HeardSample
from streamunits.studies.corpus import Material
from streamunits.studies.file import Measure
from streamunits.studies.hearing import Heard
from streamunits.studies.outcomes import Outcome

Stream = Sequence[tuple[Said, Heard]]

_LOOK_EVERY = 5  # utterances, while a late word is awaited
_GROWTH = 1.1  # of the exposure between looks, for ages of acquisition


class Session(NamedTuple):
    """What every learner of a trial hears."""

    material: Material
    stream: Stream
    held_out: Stream
    items: dict[Said, Heard]
    spoken: bool  # so that the phones are the recogniser's
    pronounced: bool  # whether the vocabulary's pronunciations are in the phones that are heard


@lru_cache(maxsize=4)
def _labeller(material: Material, spoken: bool) -> Labeller:
    vocabulary, sounds = material.vocabulary, material.sounds
    if spoken and sounds:
        vocabulary = {word: [tuple(sounds.get(p, p.upper()) for p in phones)] for word, [phones] in vocabulary.items()}
    return Labeller(vocabulary, None if material.english else {})


class Measurer:
    """A learner is measured by what it can do: give units, segment, or find an item familiar."""

    def __init__(self, learner: Any, session: Session, measure: Measure, test_only: bool = False) -> None:
        self.learner, self.session, self.test_only, self.outcome = learner, session, test_only, Outcome()
        self.measure = (
            Measure(exposures=measure.exposures, seconds=measure.seconds, word_errors=False) if test_only else measure
        )
        labelled = session.pronounced and not test_only
        self.curve = LearningCurve(_labeller(session.material, session.spoken) if labelled else None, None)
        self.seconds, self.count, self.categories = 0.0, 0, PhoneCategories()

    def run(self) -> Outcome:
        """Let the learner hear the stream, and measure it at each exposure."""
        measure, material, points, looked = self.measure, self.session.material, self.outcome.points, 0.0
        marks = measure.marks()
        for whole in self._listen():
            over, place = (
                whole and self.count == len(self.session.stream),
                self.seconds if measure.seconds else self.count,
            )
            names = [name for name, mark in marks.items() if over or place >= mark - 1e-6]
            marks = {name: mark for name, mark in marks.items() if name not in names}
            if names:
                values = self._test(names) | ({} if self.test_only else dict(self._values()))
                points += [(name, Point(self.seconds, self.count, *pair)) for name in names for pair in values.items()]
                if not marks:
                    break
            elif self.curve.labeller and hasattr(self.learner, "units"):
                awaited = material.late_words and self.count > material.n_early and self.count % _LOOK_EVERY == 0
                if awaited or (measure.acquisition and self.seconds > _GROWTH * looked):
                    looked = self.seconds
                    self.curve.labelling(self.learner.units(), self.seconds)
        return self.outcome

    def _listen(self) -> Iterator[bool]:
        """Learn from each piece, and then yield whether its utterance is over."""
        measure, stream = self.measure, self.session.stream
        unscored = len(stream) - (measure.score_last or len(stream))
        for number, (said, heard) in enumerate(stream):
            scored = measure.segmentation and number >= unscored
            if measure.categories:
                if not ((times := said.times()) and times.phones):
                    raise InputError("measure.categories needs a corpus that has the times of its true phones")
                self.categories.add(heard.pieces, times.phones, said.speaker)
            follower = Follower(self.learner, self.curve, scored, measure.word_errors)
            for step in follower.hear(heard.pieces, self._reference(said), self.seconds, self.seconds + heard.seconds):
                self.seconds, self.count = step.seconds, self.count + step.last
                yield step.last

    def _reference(self, said: Said) -> Reference:
        spoken, labeller = self.session.spoken, self.curve.labeller
        if spoken and (self.measure.segmentation or not said.joined) and (times := said.times()) is not None:
            return Reference(said.words, times=times)
        if not (labeller and all(word in labeller.vocabulary for word in said.words)):
            return Reference(said.words)
        phones = [labeller.vocabulary[word][0] for word in said.words]
        return Reference(said.words, phones, phones_per_second=None if spoken else said.phones_per_second)

    def _values(self) -> Iterator[tuple[str, float]]:
        learner = self.learner
        yield from self.curve.segmentation.values().items()
        yield from self.categories.values().items()
        self.categories = PhoneCategories()
        if hasattr(learner, "units"):
            units = learner.units()
            yield from self.curve.labelling(units, self.seconds).items()
            yield "units", len(units)
            if self.curve.labeller:
                yield from self._words(self.curve.labeller, units)
        if isinstance(learner, BatchRecipe):
            yield "divergence", learner.divergence
        if self.curve.heard.n_heard and (percent := self._word_errors()) is not None:
            yield "word_error_rate", percent
        yield "seconds", self.seconds

    def _word_errors(self) -> float | None:
        test = HeardSample(None)
        for said, heard in self.session.held_out:
            test.add(self.learner, heard.pieces, said.words)
        return self.curve.heard.error_percent(self.learner, test if test.n_heard else None)

    def _test(self, exposures: Sequence[str]) -> dict[str, float]:
        """Note each item's advantage under these exposures, and return the mean response."""
        material, learner, outcome = self.session.material, self.learner, self.outcome
        if not (material.choices and hasattr(learner, "familiarity")):
            return {}
        scores = {said: sum(map(learner.familiarity, heard.pieces)) for said, heard in self.session.items.items()}
        advantages = [float(scores[target] - scores[foil]) for target, foil in material.choices]
        outcome.items = [(" ".join(target.words), " ".join(foil.words)) for target, foil in material.choices]
        outcome.advantages |= dict.fromkeys(exposures, advantages)
        outcome.temperature = learner.temperature
        return {material.response: 100 * float(choice_probability(advantages, 0, outcome.temperature).mean())}

    def _words(self, labeller: Labeller, units: Sequence[Any]) -> Iterator[tuple[str, float]]:
        material, measure, acquired = self.session.material, self.measure, self.curve.acquired
        tokens = {word: self.curve.tokens.get(word, 0) for word in material.vocabulary}
        if counted := [word for word in tokens if tokens[word] >= measure.least_tokens]:
            yield "words_found", 100 * float(np.mean([word in acquired for word in counted]))
        if material.late_words and self.count > material.n_early:
            yield "late_words_found", 100 * float(np.mean([word in acquired for word in material.late_words]))
            yield "late_word_tokens", max(self.curve.acquired_tokens.get(w, tokens[w]) for w in material.late_words)
        # In a language that is made afresh, a word is known by its place.
        for place, word in enumerate(material.vocabulary, 1):
            name = word if material.named else f"word {place}"
            if measure.acquisition and word in acquired:
                yield f"acquired:{name}", acquired[word]
            if measure.words or measure.acquisition:
                yield f"found:{name}", 100 * (word in acquired)
            if measure.words:
                yield f"tokens:{name}", tokens[word]
                if word not in acquired and units:
                    rank, divergence = labeller.standing(word, (unit.features for unit in units))
                    yield from {f"true_label_rank:{name}": rank, f"true_label_divergence:{name}": divergence}.items()
