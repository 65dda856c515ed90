"""Take one learner through one trial, and measure it at each checkpoint."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from streamunits.behaviour.choices import target_chance
from streamunits.errors import InputError
from streamunits.evaluation import Follower, Labeller, LearningCurve, Point, Reference
from streamunits.evaluation.protocol import CheckedLearner
from streamunits.evaluation.word_errors import HeardSample
from streamunits.learner import Unit
from streamunits.runs.charts import MOST_CLOSED
from streamunits.stimuli.stimulus import Stimulus
from streamunits.studies.conditions import Measure
from streamunits.studies.corpus.material import Material, ReferentTestItem
from streamunits.studies.item_results import padded
from streamunits.studies.outcomes import Outcome
from streamunits.studies.sections import Settings
from streamunits.studies.session import Session

if TYPE_CHECKING:
    from streamunits.evaluation.categories import PhoneCategories

# How often the units of a learner that refits them, which is slow, are examined between checkpoints.
_LOOK_EVERY = 5  # utterances, once the late words have begun
_GROWTH = 1.1  # the factor by which the exposure must grow, for ages of acquisition
_LEAST_STRENGTH = 1e-12  # added to each referent's strength, so that an unknown word leads to a guess


@lru_cache(maxsize=4)
def _labeller(material: Material, spoken: bool) -> Labeller:
    return Labeller((material.as_spoken if spoken else material).vocabulary, None if material.english else {})


def _phone_categories() -> "PhoneCategories":
    from streamunits.evaluation.categories import PhoneCategories  # it imports scipy.stats, which is slow

    return PhoneCategories()


class Measurer:
    """Trains a learner on a session, and takes every measure that the learner's methods allow.

    A temperature or a lapse rate among the `settings` overrides the learner's own.
    """

    def __init__(
        self,
        learner: CheckedLearner,
        session: Session,
        measure: Measure,
        test_only: bool,
        settings: Settings,
    ) -> None:
        self.learner, self.session, self.test_only, self.settings = learner, session, test_only, settings
        if test_only:
            measure = Measure(
                exposures=measure.exposures, seconds=measure.seconds, word_errors=False, acquisition=False
            )
        elif measure.segmentation is None and len(session.material.words) > MOST_CLOSED:
            measure = measure.model_copy(update={"segmentation": True})
        self.measure, material, labelled = measure, session.material, session.pronounced and not test_only
        self.curve = LearningCurve(_labeller(material, session.spoken) if labelled else None, None)
        self.seconds, self.count, self.outcome = 0.0, 0, Outcome()
        self.categories = _phone_categories() if measure.categories else None
        wanted = (
            not test_only and bool(material.words) and (measure.acquisition is not False or bool(material.late_words))
        )
        self._tracks_acquisition = wanted and not learner.missing(["acquisition"], session.pronounced)

    def run(self) -> Outcome:
        """Train the learner on the exposure, and return its measurements at each checkpoint."""
        measure, material, outcome, looked = self.measure, self.session.material, self.outcome, 0.0
        marks = measure.checkpoints()
        for whole in self._listen():
            over = whole and self.count == len(self.session.exposure)
            place = self.seconds if measure.seconds else self.count
            if names := [name for name, mark in marks.items() if over or place >= mark - 1e-6]:
                marks = {name: mark for name, mark in marks.items() if name not in names}
                values = self._test(names) | ({} if self.test_only else dict(self._values()))
                outcome.points += [
                    (name, Point(self.seconds, self.count, *pair)) for name in names for pair in values.items()
                ]
                if not marks:
                    break
            elif self._tracks_acquisition and self.learner.refits:
                awaited = material.late_words and self.count > material.n_early and self.count % _LOOK_EVERY == 0
                if awaited or (measure.acquisition and self.seconds > _GROWTH * looked):
                    looked = self.seconds
                    self.curve.look(self.learner, [], self.seconds)
        if self._tracks_acquisition:
            outcome.acquisitions = self.curve.acquisitions(self.learner)
        outcome.notes = [] if self.test_only else list(self._notes())
        return outcome

    def _listen(self) -> Iterator[bool]:
        """Train the learner on one piece at a time, and after each yield whether it ended an utterance."""
        measure, exposure, exact = (
            self.measure,
            self.session.exposure,
            self._tracks_acquisition and not self.learner.refits,
        )
        if len(silent := self.session.silent_files) == len(exposure):
            raise InputError(f"{silent[0]}: no speech was found in it, or in any of the exposure")
        for piece, in_view in self.session.prior:
            self.learner.learn_one(piece, in_view)
        unscored = len(exposure) - (measure.score_last or len(exposure))
        followers = [
            Follower(
                self.learner,
                self.curve,
                scored,
                measure.word_errors,
                acquisition=exact,
                comprehension=not self.test_only,
            )
            for scored in (False, bool(measure.segmentation))
        ]
        for number, (said, heard) in enumerate(zip(exposure, self.session.heard, strict=True)):
            if self.categories is not None:
                if not ((times := said.times()) and times.phones):
                    raise InputError("measure.categories needs a corpus that has the times of its true phones")
                self.categories.add(heard.pieces, times.phones, said.speaker)
            reference = None if self.test_only else self._reference(said)
            for step in followers[number >= unscored].hear(
                heard.pieces, reference, self.seconds, self.seconds + heard.seconds, dict(said.referents)
            ):
                self.seconds, self.count = step.seconds, self.count + step.last
                yield step.last

    def _reference(self, said: Stimulus) -> Reference | None:
        """Return what is known of an utterance's true words, phones and times."""
        spoken, labeller = self.session.spoken, self.curve.labeller
        if said.spelled:
            return Reference(said.words, said.spelled, exact=not self.session.misheard)
        if not said.words:
            return None
        if spoken and (self.measure.segmentation or not said.joined) and (times := said.times()) is not None:
            return Reference(said.words, times=times)
        if not (labeller and all(word in labeller.vocabulary for word in said.words)):
            return Reference(said.words)
        phones = [labeller.vocabulary[word][0] for word in said.words]
        return Reference(said.words, phones, phones_per_second=None if spoken else said.phones_per_second)

    def _values(self) -> Iterator[tuple[str, float]]:
        """Yield the name and the value of every metric except the test's."""
        learner, units = self.learner, []
        yield from self.curve.segmentation.values().items()
        if self.categories is not None:
            yield from self.categories.values().items()
            self.categories = _phone_categories()
        yield from self.curve.comprehension.values().items()
        if learner.gives("units"):
            units = learner.units()
            yield from self.curve.labelling(units, self.seconds).items()
            yield "units", len(units)
        if self.curve.labeller and (learner.gives("units") or self._tracks_acquisition):
            yield from self._words(self.curve.labeller, units)
        if learner.divergence is not None:
            yield "divergence", learner.divergence
        if self.measure.word_errors and self.curve.heard.n_heard and (percent := self._word_errors()) is not None:
            yield "word_error_rate", percent
            yield from self.curve.comprehension.misunderstood(learner, self.curve.heard).items()
        yield "seconds", self.seconds

    def _word_errors(self) -> float | None:
        test = HeardSample(None)
        for said, heard in self.session.held_out:
            test.add(self.learner, heard.pieces, said.words)
        return self.curve.heard.error_percent(self.learner, test if test.n_heard else None)

    def _test(self, exposures: Sequence[str]) -> dict[str, float]:
        """Give the test, record each item's advantages under these checkpoints, and return the mean response.

        If no speech was found in a target or a foil, the learner guesses between them.
        """
        material, learner, outcome = self.session.material, self.learner, self.outcome
        if material.choices and learner.gives("choices"):
            scores = {said: learner.familiarity(lattice) for said, lattice in self.session.items.items() if lattice}
            advantages = [
                [scores[target] - scores[foil] if target in scores and foil in scores else 0.0]
                for target, foil in material.choices
            ]
            outcome.items, rule = (
                [(target.title, foil.title) for target, foil in material.choices],
                learner.choice_rule(),
            )
        elif material.referent_items and learner.gives("comprehension"):
            advantages = list(map(self._referent_advantages, material.referent_items))
            outcome.items, rule = (
                [(item.label, "") for item in material.referent_items],
                learner.choice_rule(among_things=True),
            )
        else:
            return {}
        outcome.advantages |= dict.fromkeys(exposures, advantages)
        outcome.choice_rule = {name: self.settings.get(name, own) for name, own in rule.items()}
        return {material.response: 100 * float(target_chance(padded([advantages]), **outcome.choice_rule).mean())}

    def _referent_advantages(self, item: ReferentTestItem) -> list[float]:
        """Return the log ratio of the correct referent's strength to each foil's."""
        evoked = self.learner.meaning(lattice) if (lattice := self.session.items[item.said]) else {}
        target, *foils = (math.log(evoked.get(thing, 0) + _LEAST_STRENGTH) for thing in (item.thing, *item.foils))
        return [target - foil for foil in foils]

    def _notes(self) -> Iterator[str]:
        """Yield a note on each measure that could not be taken, and on stimuli in which no speech was found."""
        measure, material = self.measure, self.session.material
        if (seeing := any(said.referents for said in self.session.exposure)) and not self.learner.takes_referents:
            yield f"nothing is in view, since {self.learner.name}.learn_one has no argument referents"
        asked = {
            "choices": material.response if material.choices else "",
            "comprehension": material.response if material.referent_items else "comprehension" * seeing,
            "units": "units",
            "segmentation": "segmentation scores" * bool(measure.segmentation),
            "word_errors": "word_error_rate" * measure.word_errors,
            "labelling": "labelling errors",
            "acquisition": "ages of acquisition" * (measure.acquisition is not False),
        }
        if not material.words:
            if measure.segmentation or measure.words or measure.acquisition:
                yield "no measures of words, since the corpus does not give its words"
            asked = {family: asked[family] for family in ("choices", "comprehension", "units")}
        missing = self.learner.missing(filter(asked.get, asked), self.session.pronounced)
        for reason in dict.fromkeys(missing.values()):
            yield f"no {' or '.join(asked[family] for family in missing if missing[family] == reason)}, since {reason}"
        if (
            material.words
            and asked["segmentation"]
            and not ("segmentation" in missing or self.curve.segmentation.values())
        ):
            yield "no segmentation scores, since the words have neither times nor pronunciations"
        if self._tracks_acquisition and self.learner.refits:
            looks = "each 10% more exposure" if measure.acquisition else "the exposures"
            yield f"ages of acquisition are looked for only at {looks}, since {self.learner.name} refits its units"
        for name in self.session.silent_files:
            yield f"no speech was found in {name}, so it is heard as a pause"
        if None in self.session.items.values():
            yield "no speech was found in some test items, so their pairs count as guesses"

    def _words(self, labeller: Labeller, units: Sequence[Unit]) -> Iterator[tuple[str, float]]:
        """Yield the metrics of how many words are found, and those for each word."""
        material, measure, acquired = self.session.material, self.measure, self.curve.acquired
        tokens = {word: self.curve.tokens.get(word, 0) for word in material.vocabulary}
        if counted := [word for word in tokens if tokens[word] >= measure.least_tokens]:
            yield "words_found", 100 * float(np.mean([word in acquired for word in counted]))
        if material.late_words and self.count > material.n_early:
            yield "late_words_found", 100 * float(np.mean([word in acquired for word in material.late_words]))
            yield "late_word_tokens", max(self.curve.acquired_tokens.get(w, tokens[w]) for w in material.late_words)
        # If each trial has a language of its own, words are identified by their position in the vocabulary.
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
