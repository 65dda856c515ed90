"""Track what a learner knows against how much it has heard."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from streamunits.evaluation.labelling import Label, Labeller, Score
from streamunits.evaluation.segmentation import SegmentationScores
from streamunits.learner import Unit, Word

_GROWTH = 1.05  # between points, so that a stream of days gives a curve of a few hundred


class Point(NamedTuple):
    seconds: float
    utterances: int
    metric: str
    value: float


class LearningCurve:
    """It is handed copies of the units, never the learner, and so cannot change what is learned.

    Without a `labeller`, only the measures that need no transcript are taken.
    """

    def __init__(self, labeller: Labeller | None = None) -> None:
        self.labeller = labeller
        self.points: list[Point] = []
        self.acquired: dict[str, float] = {}  # the seconds from which each word has been found at every point
        self.labels: list[Label] = []  # of the latest units
        self.score: Score | None = None
        self.segmentation = SegmentationScores()
        self._n_phones = self._n_explained = 0

    def due(self, seconds: float) -> bool:
        return not self.points or seconds >= _GROWTH * self.points[-1].seconds

    def observe(self, words: Iterable[Word]) -> None:
        """Note how an utterance was segmented before it was learned from."""
        for word in words:
            self._n_phones += len(word.phones)
            self._n_explained += len(word.phones) * (word.unit is not None)

    def measure(self, units: Sequence[Unit], seconds: float, utterances: int) -> None:
        values: dict[str, float] = {"units": len(units), **self.segmentation.values()}
        if self._n_phones:
            values["phones_explained"] = self._n_explained / self._n_phones
            self._n_phones = self._n_explained = 0
        if self.labeller:
            self.labels = [self.labeller.label(unit.features) for unit in units]
            self.score = score = self.labeller.score(self.labels)
            values["labelling_errors"], values["spurious_units"] = score.errors, score.spurious
            values["readout_errors"] = self.labeller.score(unit.phones for unit in units).errors
            missed = set(score.missed)
            self.acquired = {
                word: self.acquired.get(word, seconds) for word in self.labeller.vocabulary if word not in missed
            }
        self.points += [Point(seconds, utterances, metric, value) for metric, value in values.items()]
