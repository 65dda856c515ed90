"""Take one learner through a trial's stream, and measure it on the way."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from streamunits.baselines import BatchRecipe
from streamunits.corpora.strings import Said
from streamunits.evaluation import Labeller, Point, SegmentationScores, choice_probability, map_units, word_error_rate
from streamunits.evaluation.segmentation import phone_times
from streamunits.learner import Learner, Word
from streamunits.studies.corpus import Material
from streamunits.studies.file import Measure
from streamunits.studies.hearing import Heard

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


@lru_cache(maxsize=4)
def _labeller(material: Material, spoken: bool) -> Labeller:
    vocabulary, sounds = material.vocabulary, material.sounds
    if spoken and sounds:
        vocabulary = {word: [tuple(sounds.get(p, p.upper()) for p in phones)] for word, [phones] in vocabulary.items()}
    return Labeller(vocabulary, None if material.english else {})


class Follower:
    """A learner is measured by what it can do: give units, segment, or find an item familiar."""

    def __init__(self, learner: Any, session: Session, measure: Measure) -> None:
        self.learner, self.session, self.measure = learner, session, measure
        self.labeller = _labeller(session.material, session.spoken)
        self.seconds, self.count, self.segmentation = 0.0, 0, SegmentationScores()
        self.tokens: Counter[str] = Counter()
        self.acquired: dict[str, tuple[float, int]] = {}  # the seconds and tokens from which a word was always found

    def follow(self) -> list[tuple[str, Point]]:
        """Return the measurements, each with the name of its exposure, which is empty if there is only one."""
        measure, material, points, looked = self.measure, self.session.material, [], 0.0
        marks = measure.marks()
        for whole in self._listen():
            over, place = (
                whole and self.count == len(self.session.stream),
                self.seconds if measure.seconds else self.count,
            )
            names = [name for name, mark in marks.items() if over or place >= mark - 1e-6]
            marks = {name: mark for name, mark in marks.items() if name not in names}
            if names:
                values = dict(self._values())
                points += [(name, Point(self.seconds, self.count, *pair)) for name in names for pair in values.items()]
                if not marks:
                    break
            elif hasattr(self.learner, "units"):
                awaited = material.late_words and self.count > material.n_early and self.count % _LOOK_EVERY == 0
                if awaited or (measure.acquisition and self.seconds > _GROWTH * looked):
                    looked = self.seconds
                    self._look(self.learner.units())
        return points

    def _listen(self) -> Iterator[bool]:
        """Learn from each piece, and then yield whether its utterance is over."""
        for said, heard in self.session.stream:
            before, words = self.seconds, []
            for number, piece in enumerate(heard.pieces, 1):
                if self.measure.segmentation and hasattr(self.learner, "segment"):
                    words += self.learner.segment(piece)
                self.learner.learn_one(piece)
                if number < len(heard.pieces):
                    self.seconds = before + float(piece.node_seconds[-1])
                    yield False
            self._score(said, heard, words)
            self.tokens.update(said.words)
            self.seconds, self.count = before + heard.seconds, self.count + 1
            yield True

    def _score(self, said: Said, heard: Heard, words: list[Word]) -> None:
        vocabulary = self.labeller.vocabulary
        if not (self.measure.segmentation and hasattr(self.learner, "segment") and vocabulary.keys() >= {*said.words}):
            return
        reference = [vocabulary[word][0] for word in said.words]
        phones = [phone for word in reference for phone in word]
        seconds = [place / said.phones_per_second for place in range(len(phones) + 1)]
        self.segmentation.add_timed(
            words, reference, phone_times(heard.pieces, phones) if self.session.spoken and words else seconds
        )

    def _look(self, units: Sequence[Any]) -> Any:
        score = self.labeller.score(self.labeller.label(unit.features) for unit in units)
        found = self.labeller.vocabulary.keys() - set(score.missed)
        self.acquired = {word: self.acquired.get(word, (self.seconds, self.tokens[word])) for word in found}
        return score

    def _values(self) -> Iterator[tuple[str, float]]:
        learner, session = self.learner, self.session
        if session.items:
            yield from self._choices()
        yield from self.segmentation.values().items()
        if hasattr(learner, "units"):
            yield from self._units()
        if isinstance(learner, BatchRecipe):
            yield "divergence", learner.divergence
        if session.held_out and isinstance(learner, Learner):
            names = map_units(*self._segmented(session.stream[: self.count]))
            yield "word_error_rate", 100 * word_error_rate(*self._segmented(session.held_out), names)
        yield "seconds", self.seconds

    def _choices(self) -> Iterator[tuple[str, float]]:
        material, learner = self.session.material, self.learner
        if not hasattr(learner, "familiarity"):
            return
        scores = {said: sum(map(learner.familiarity, heard.pieces)) for said, heard in self.session.items.items()}
        targets, foils = np.array([[scores[target], scores[foil]] for target, foil in material.choices]).T
        chances = 100 * choice_probability(targets, foils, learner.temperature)
        yield material.response, float(chances.mean())
        for temperature in self.measure.temperatures:
            yield (
                f"{material.response}_at:{temperature:g}",
                100 * float(choice_probability(targets, foils, temperature).mean()),
            )

    def _units(self) -> Iterator[tuple[str, float]]:
        labeller, material, measure, units = self.labeller, self.session.material, self.measure, self.learner.units()
        score = self._look(units)
        yield "labelling_errors", score.errors
        yield "spurious_units", score.spurious
        yield "readout_errors", labeller.score(unit.phones for unit in units).errors
        yield "units", len(units)
        counted = [word for word in material.vocabulary if self.tokens[word] >= measure.least_tokens]
        if counted:
            yield "words_found", 100 * float(np.mean([word in self.acquired for word in counted]))
        if material.late_words and self.count > material.n_early:
            yield "late_words_found", 100 * float(np.mean([word in self.acquired for word in material.late_words]))
            yield (
                "late_word_tokens",
                max(self.acquired.get(word, (0, self.tokens[word]))[1] for word in material.late_words),
            )
        # In a language that is made afresh, a word is known by its place.
        for place, word in enumerate(material.vocabulary, 1):
            name = word if material.named else f"word {place}"
            if measure.acquisition and word in self.acquired:
                yield f"acquired:{name}", self.acquired[word][0]
            if measure.words or measure.acquisition:
                yield f"found:{name}", 100 * (word in self.acquired)
            if measure.words:
                yield f"tokens:{name}", self.tokens[word]
                if word not in self.acquired and units:
                    rank, divergence = labeller.standing(word, (unit.features for unit in units))
                    yield from {f"true_label_rank:{name}": rank, f"true_label_divergence:{name}": divergence}.items()

    def _segmented(self, stream: Stream) -> tuple[list[list[int | None]], list[tuple[str, ...]]]:
        units = [[word.unit for piece in heard.pieces for word in self.learner.segment(piece)] for _, heard in stream]
        return units, [said.words for said, _ in stream]
