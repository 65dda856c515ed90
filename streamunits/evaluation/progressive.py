"""Progressive validation: the one loop that takes a learner through a stream, testing it before it learns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from streamunits.evaluation.curve import LearningCurve
from streamunits.evaluation.protocol import CheckedLearner, OnlineLearner
from streamunits.evaluation.reference import Reference
from streamunits.lattice import Lattice
from streamunits.learner import Word
from streamunits.referents import Referents, saliences

# Units and words are paired by the utterances that they share, and a very long utterance has them all.
_MOST_WORDS_UNDIVIDED = 100


class Step(NamedTuple):
    """A piece has been learned from."""

    words: list[Word]  # as it was segmented beforehand
    seconds: float  # the exposure
    last: bool  # of its utterance


class Follower:
    """Gives a learner its lattices, and keeps in `curve` all that is known of the true words.

    The learner meets `evaluation.protocol`. `segmenting`, `word_errors`, `acquisition` and `comprehension` say whether
    to prepare for those measures, as far as it can give them. With `acquisition` its units are looked at after every
    piece, and `curve.acquisitions(learner)` has exact times. `on_words` sees each piece's words, and the exposure,
    before the learner learns from it. The follower has no state of its own, so a saved curve can go on with a new one.
    """

    def __init__(
        self,
        learner: OnlineLearner,
        curve: LearningCurve,
        segmenting: bool = True,
        word_errors: bool = True,
        on_words: Callable[[list[Word], float], None] | None = None,
        acquisition: bool = False,
        comprehension: bool = True,
    ) -> None:
        self.learner, self.curve, self._on_words = CheckedLearner(learner), curve, on_words
        self._segmenting = segmenting and self.learner.gives("segmentation")
        self._acquisition = acquisition and self.learner.gives("acquisition")
        # Words with no pronunciations are dated by their units, which are found as for the word errors.
        self._keeping = (word_errors or (acquisition and not curve.labeller)) and self.learner.gives("word_errors")
        self._understanding = comprehension and self.learner.gives("comprehension")
        self._tallying = self._acquisition and not self.learner.has("units")

    def hear(
        self,
        pieces: Sequence[Lattice],
        reference: Reference | None,
        before: float,
        after: float,
        referents: Referents | None = None,
    ) -> Iterator[Step]:
        """Learn from an utterance, yielding after each piece so that the caller can measure.

        `before` is the exposure at second 0 of the pieces' clock, and `after` that at the utterance's end.
        With no pieces there is one step. `referents` are in view throughout.
        """
        learner, curve, true_words = self.learner, self.curve, reference.words if reference else ()
        long = len(pieces) > 1 and len(true_words) > _MOST_WORDS_UNDIVIDED
        divided = reference.by_piece(pieces) if reference and len(pieces) > 1 else None
        # Words that cannot be placed in a piece are counted with the last.
        counted = divided if divided and tuple(chain(*divided)) == true_words else [()] * len(pieces[1:]) + [true_words]
        if (in_view := saliences(referents)) and self._understanding:
            curve.comprehension.test(learner, pieces, in_view)
        said: list[Word] = []
        words: list[Word] = []
        for number, piece in enumerate(pieces, 1):
            seconds = after if number == len(pieces) else before + float(piece.node_seconds[-1])
            if self._segmenting or self._tallying:
                said += (words := learner.segment(piece, in_view))
                curve.observe(words)
                if self._on_words:
                    self._on_words(words, seconds)
            learner.learn_one(piece, in_view)
            curve.count(counted[number - 1])
            if self._acquisition:
                curve.look(learner, words, seconds)
            if divided and long and self._keeping:
                curve.heard.add(learner, [piece], divided[number - 1])
            if number < len(pieces):
                yield Step(words, seconds, False)
        if not pieces:
            curve.count(true_words)
        if reference:
            if self._acquisition and not curve.labeller:
                curve.note_pronunciations(reference)
            if self._segmenting:
                curve.segmentation.add_utterance(said, reference, pieces)
            if self._keeping and not long:
                curve.heard.add(learner, pieces, reference.words)
        yield Step(words, after, True)
