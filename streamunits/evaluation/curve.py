"""Track what a learner knows against how much it has heard."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from streamunits.evaluation.acquisition import Acquisition, UnitHistory
from streamunits.evaluation.comprehension import Comprehension
from streamunits.evaluation.labelling import Label, Labeller, Score
from streamunits.evaluation.protocol import CheckedLearner, OnlineLearner
from streamunits.evaluation.reference import Reference
from streamunits.evaluation.segmentation import SegmentationScores
from streamunits.evaluation.word_errors import MOST_UTTERANCES, HeardSample
from streamunits.learner import Unit, Word
from streamunits.state import saved

_GROWTH = 1.05  # between points, so that a stream of days gives a curve of a few hundred
_LABELLING = ("labelling_errors", "spurious_units", "readout_errors")


@saved("point", "seconds utterances metric value")
class Point(NamedTuple):
    """One metric at one exposure."""

    seconds: float
    utterances: int
    metric: str
    value: float


@saved(
    "curve",
    "points tokens acquired acquired_tokens labels score segmentation heard history pronunciations comprehension",
    n_phones="_n_phones",
    n_explained="_n_explained",
)
class LearningCurve:
    """Measures against exposure. It only reads the learner, and so cannot change what is learned.

    Without a `labeller`, only the measures that need no pronunciations are taken. At most `most_kept` utterances are
    kept for the word error rate.
    """

    labeller: Labeller | None = None  # it is not saved

    def __init__(self, labeller: Labeller | None = None, most_kept: int | None = MOST_UTTERANCES) -> None:
        self.labeller = labeller
        self.points: list[Point] = []
        self.tokens: dict[str, int] = {}  # of each true word so far
        self.acquired: dict[str, float] = {}  # the seconds from which each word has been found at every look
        self.acquired_tokens: dict[str, int] = {}  # its tokens until then
        self.labels: list[Label] = []  # of the latest units
        self.score: Score | None = None
        self.segmentation = SegmentationScores()
        self.heard = HeardSample(most_kept)
        self.history = UnitHistory()
        self.comprehension = Comprehension()
        self.pronunciations: dict[str, tuple[str, ...]] = {}  # of each word's first token, where the reference has them
        self._n_phones = self._n_explained = 0

    def due(self, seconds: float) -> bool:
        """Say whether the exposure has grown enough for another point."""
        return not self.points or seconds >= _GROWTH * self.points[-1].seconds

    def latest(self, metric: str) -> Point | None:
        """Return the last point of a metric, if it has any."""
        return next((point for point in reversed(self.points) if point.metric == metric), None)

    def observe(self, words: Iterable[Word]) -> None:
        """Note how an utterance was segmented before it was learned from."""
        for word in words:
            self._n_phones += len(word.phones)
            if word.unit is not None:
                self._n_explained += len(word.phones)

    def count(self, words: Iterable[str]) -> None:
        """Note the true words of an utterance."""
        tokens, recent = self.tokens, self.history.recent_counts
        for word in words:
            tokens[word] = recent[word] = tokens.get(word, 0) + 1

    def note_pronunciations(self, reference: Reference) -> None:
        """Keep the true phones of any words that have none yet."""
        for place, word in enumerate(reference.words):
            if word not in self.pronunciations and (phones := reference.phones_of(place)):
                self.pronunciations[word] = phones

    def look(self, learner: CheckedLearner, words: Sequence[Word], seconds: float) -> None:
        """Note which words the learner knows, after it has learned from a piece that it segmented as `words`."""
        if score := self.history.look(learner, words, seconds, self.labeller):
            self._note_found(score, seconds)

    def acquisitions(self, learner: OnlineLearner) -> list[Acquisition]:
        """Return a row for each true word, the earliest acquired first, and then the most frequent.

        The times are exact if a `Follower` was asked for `acquisition`. This changes nothing, so it can be called at
        any exposure.
        """
        checked, vocabulary = CheckedLearner(learner), self.labeller.vocabulary if self.labeller else {}
        unpronounced = [word for word in self.tokens if word not in vocabulary]
        paired = self.history.paired(checked, self.heard) if unpronounced and checked.has("segment") else {}
        rows = []
        for word in (*vocabulary, *unpronounced):
            if word in vocabulary:
                phones, date = vocabulary[word][0], (self.acquired.get(word), self.acquired_tokens.get(word))
            else:
                phones, date = self.pronunciations.get(word, ()), paired.get(word, (None, None))
            rows.append(
                Acquisition(word, " ".join(phones) or None, len(phones) or None, self.tokens.get(word, 0), *date)
            )
        return sorted(rows, key=lambda row: (row.acquired_seconds is None, row.acquired_seconds, -row.tokens, row.word))

    def measure(self, units: Sequence[Unit], seconds: float, utterances: int) -> None:
        """Add a point of each metric that the units, and the segmentations so far, can give."""
        values: dict[str, float] = {"units": len(units), **self.segmentation.values(), **self.comprehension.values()}
        if self._n_phones:
            values["phones_explained"] = self._n_explained / self._n_phones
            self._n_phones = self._n_explained = 0
        self.record(values | self.labelling(units, seconds), seconds, utterances)

    def record(self, values: Mapping[str, float], seconds: float, utterances: int) -> None:
        """Add points. They take the place of any that the same metrics have at this very exposure."""
        first = len(self.points)
        while first and self.points[first - 1][:2] == (seconds, utterances):
            first -= 1
        merged = {point.metric: point.value for point in self.points[first:]} | dict(values)
        self.points[first:] = [Point(seconds, utterances, metric, value) for metric, value in merged.items()]

    def labelling(self, units: Sequence[Unit], seconds: float) -> dict[str, float]:
        """Label the units, note which words are acquired, and return the errors. It needs a labeller."""
        if not self.labeller:
            return {}
        self.labels = self.labeller.label_all([unit.features for unit in units])
        self.score = score = self.labeller.score(self.labels)
        self._note_found(score, seconds)
        readout_errors = self.labeller.score(unit.phones for unit in units).errors
        return dict(zip(_LABELLING, (score.errors, score.spurious, readout_errors), strict=True))

    def relabel(self, labeller: Labeller | None) -> None:
        """Go on with another labeller, and drop all that the last one found."""
        self.labeller, self.score, self.labels, self.acquired, self.acquired_tokens = labeller, None, [], {}, {}
        self.points = [point for point in self.points if point.metric not in _LABELLING]

    def _note_found(self, score: Score, seconds: float) -> None:
        assert self.labeller
        found = self.labeller.vocabulary.keys() - score.missed
        for word in self.acquired.keys() - found:
            del self.acquired[word]
            self.acquired_tokens.pop(word, None)
        for word in sorted(found - self.acquired.keys()):
            self.acquired[word], self.acquired_tokens[word] = seconds, self.tokens.get(word, 0)
