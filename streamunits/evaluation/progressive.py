"""Progressive validation: the one loop that takes a learner through a stream, testing it before it learns."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from streamunits.evaluation.curve import LearningCurve
from streamunits.evaluation.protocol import CheckedLearner, OnlineLearner
from streamunits.evaluation.reference import Reference
from streamunits.lattice import Lattice
from streamunits.learner import Word

# Units and words are paired by the utterances that they share, and a very long utterance has them all.
_MOST_WORDS_UNDIVIDED = 100


class Step(NamedTuple):
    """A piece has been learned from."""

    words: list[Word]  # as it was segmented beforehand
    seconds: float  # the exposure
    last: bool  # of its utterance


class Follower:
    """Gives a learner its lattices, and keeps in `curve` all that is known of the true words.

    The learner needs `learn_one`. Its `segment` is used if it has one. `segmenting` and `word_errors`
    say whether to prepare for those measures. `on_words` sees each piece's words, and the exposure, before the
    learner learns from it. The follower has no state of its own, so a saved curve can go on with a new one.
    """

    def __init__(
        self,
        learner: OnlineLearner,
        curve: LearningCurve,
        segmenting: bool = True,
        word_errors: bool = True,
        on_words: Callable[[list[Word], float], None] | None = None,
    ) -> None:
        self.learner, self.curve, self._on_words = CheckedLearner(learner), curve, on_words
        self._segmenting = segmenting and self.learner.gives("segmentation")
        self._word_errors = word_errors and self.learner.gives("word_errors")

    def hear(
        self, pieces: Sequence[Lattice], reference: Reference | None, before: float, after: float
    ) -> Iterator[Step]:
        """Learn from an utterance, yielding after each piece so that the caller can measure.

        `before` is the exposure at second 0 of the pieces' clock, and `after` that at the utterance's end.
        With no pieces there is one step.
        """
        learner, curve = self.learner, self.curve
        long = reference is not None and len(pieces) > 1 and len(reference.words) > _MOST_WORDS_UNDIVIDED
        divided = reference.by_piece(pieces) if reference and long and self._word_errors else None
        said: list[Word] = []
        words: list[Word] = []
        for number, piece in enumerate(pieces, 1):
            seconds = after if number == len(pieces) else before + float(piece.node_seconds[-1])
            if self._segmenting:
                said += (words := learner.segment(piece))
                curve.observe(words)
                if self._on_words:
                    self._on_words(words, seconds)
            learner.learn_one(piece)
            if divided:
                curve.heard.add(learner, [piece], divided[number - 1])
            if number < len(pieces):
                yield Step(words, seconds, False)
        if reference:
            curve.count(reference.words)
            if self._segmenting:
                curve.segmentation.add_utterance(said, reference, pieces)
            if self._word_errors and not long:
                curve.heard.add(learner, pieces, reference.words)
        yield Step(words, after, True)
