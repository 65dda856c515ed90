"""The learning curve: what a learner knows, as a function of its exposure in seconds of speech."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from streamunits.evaluation.acquisition import Acquisition, UnitHistory
from streamunits.evaluation.comprehension import Comprehension
from streamunits.evaluation.labelling import Label, Labeller, Score
from streamunits.evaluation.pairing import Units
from streamunits.evaluation.protocol import CheckedLearner, OnlineLearner
from streamunits.evaluation.reference import Reference
from streamunits.evaluation.segmentation import SegmentationScores
from streamunits.evaluation.word_errors import MOST_UTTERANCES, HeardSample
from streamunits.learner import Unit, Word
from streamunits.state import saved

# Exposure grows by this factor between points, so that even days of speech give only a few hundred points.
_GROWTH = 1.05
_LABELLING = ("labelling_errors", "spurious_units", "readout_errors")


@saved("point", "seconds utterances metric value")
class Point(NamedTuple):
    """The value of one metric at one exposure."""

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
    """Metrics as a function of exposure. It only reads the learner, so it cannot change what is learned.

    Without a `labeller`, only the measures that need no pronunciations are taken. At most `most_kept` utterances are
    kept for the word error rate.
    """

    # These two are not saved.
    labeller: Labeller | None = None
    provisional = False  # whether `relabel` may still take away some of the labeller's pronunciations

    def __init__(self, labeller: Labeller | None = None, most_kept: int | None = MOST_UTTERANCES) -> None:
        self.labeller = labeller
        self.points: list[Point] = []
        self.tokens: dict[str, int] = {}  # the count of each true word so far
        self.acquired: dict[str, float] = {}  # the exposure from which each word has been found without a break
        self.acquired_tokens: dict[str, int] = {}  # the word's count at that exposure
        self.labels: list[Label] = []  # of the units at the latest point
        self.score: Score | None = None
        self.segmentation = SegmentationScores()
        self.heard = HeardSample(most_kept)
        self.history = UnitHistory()
        self.comprehension = Comprehension()
        self.pronunciations: dict[str, tuple[str, ...]] = {}  # each word's first token, if its phones are known
        self._n_phones = self._n_explained = 0

    def due(self, seconds: float) -> bool:
        """Return whether the exposure has grown enough for another point."""
        return not self.points or seconds >= _GROWTH * self.points[-1].seconds

    def latest(self, metric: str) -> Point | None:
        """Return the last point of a metric, if it has any."""
        return next((point for point in reversed(self.points) if point.metric == metric), None)

    def observe(self, words: Iterable[Word]) -> None:
        """Count the phones inside known units, in speech that was segmented before it was learned from."""
        for word in words:
            self._n_phones += len(word.phones)
            if word.unit is not None:
                self._n_explained += len(word.phones)

    def count(self, words: Iterable[str]) -> None:
        """Count the true words of an utterance."""
        tokens, recent = self.tokens, self.history.recent_counts
        for word in words:
            tokens[word] = recent[word] = tokens.get(word, 0) + 1

    def note_pronunciations(self, reference: Reference) -> None:
        """Record the true phones of any words that have no recorded pronunciation yet."""
        for place, word in enumerate(reference.words):
            if word not in self.pronunciations and (phones := reference.phones_of(place)):
                self.pronunciations[word] = phones

    def look(self, learner: CheckedLearner, words: Sequence[Word], seconds: float) -> None:
        """Record which words the learner knows, after it has learned from a piece that it segmented as `words`."""
        pronounced = self.labeller.vocabulary if self.labeller and not self.provisional else ()
        if (found := self.history.look(learner, words, seconds, self.labeller, pronounced)) is not None:
            self._note_found(found, seconds)

    def acquisitions(self, learner: OnlineLearner, segmented: Sequence[Units] | None = None) -> list[Acquisition]:
        """Return a row for each true word, the earliest acquired first, and then the most frequent.

        The times are exact if a `Follower` was asked for `acquisition`. This changes nothing, so it can be called at
        any exposure. `segmented` is the result of `self.heard.segmented(learner)`, if the caller already has it.
        """
        checked, vocabulary = CheckedLearner(learner), self.labeller.vocabulary if self.labeller else {}
        unpronounced = [word for word in self.tokens if word not in vocabulary]
        paired = {}
        if unpronounced and checked.has("segment"):
            segmented = self.heard.segmented(checked) if segmented is None else segmented
            paired = self.history.paired(checked, segmented, self.heard.words)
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
        """Add a point for each metric that can be computed from the units and from the segmentations so far."""
        values: dict[str, float] = {"units": len(units), **self.segmentation.values(), **self.comprehension.values()}
        if self._n_phones:
            values["phones_explained"] = self._n_explained / self._n_phones
            self._n_phones = self._n_explained = 0
        self.record(values | self.labelling(units, seconds), seconds, utterances)

    def measure_word_errors(self, learner: OnlineLearner, seconds: float, utterances: int) -> list[Units]:
        """Segment the kept speech again, and add points for `word_error_rate` and `words_misunderstood` if possible.

        Return that segmentation, which is slow to compute and can be passed on to `acquisitions`.
        """
        segmented = self.heard.segmented(checked := CheckedLearner.of(learner))
        if (percent := self.heard.error_percent(checked, segmented=segmented)) is not None:
            misunderstood = self.comprehension.misunderstood(checked, self.heard, segmented)
            self.record({"word_error_rate": percent} | misunderstood, seconds, utterances)
        return segmented

    def record(self, values: Mapping[str, float], seconds: float, utterances: int) -> None:
        """Add points. They replace any points that the same metrics already have at exactly this exposure."""
        first = len(self.points)
        while first and self.points[first - 1][:2] == (seconds, utterances):
            first -= 1
        merged = {point.metric: point.value for point in self.points[first:]} | dict(values)
        self.points[first:] = [Point(seconds, utterances, metric, value) for metric, value in merged.items()]

    def labelling(self, units: Sequence[Unit], seconds: float) -> dict[str, float]:
        """Label the units, record which words are acquired, and return the errors, or nothing without a labeller."""
        if not self.labeller:
            return {}
        self.labels = self.history.labels(units, self.labeller)
        self.score = score = self.labeller.score(self.labels)
        self._note_found(self.labeller.vocabulary.keys() - score.missed, seconds)
        readout_errors = self.labeller.score(unit.phones for unit in units).errors
        return dict(zip(_LABELLING, (score.errors, score.spurious, readout_errors), strict=True))

    def relabel(self, labeller: Labeller | None) -> None:
        """Switch to another labeller and discard the results of the previous one, which must be `provisional`."""
        self.labeller, self.score, self.labels, self.acquired, self.acquired_tokens = labeller, None, [], {}, {}
        self.points = [point for point in self.points if point.metric not in _LABELLING]

    def _note_found(self, found: Set[str], seconds: float) -> None:
        if self.acquired.keys() == found:
            return
        for word in self.acquired.keys() - found:
            del self.acquired[word]
            self.acquired_tokens.pop(word, None)
        for word in sorted(found - self.acquired.keys()):
            self.acquired[word], self.acquired_tokens[word] = seconds, self.tokens.get(word, 0)
