"""Progressive validation: take a learner through a stream, testing it on each piece before it learns from it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from streamunits.evaluation.curve import LearningCurve
from streamunits.evaluation.protocol import CheckedLearner, OnlineLearner
from streamunits.evaluation.reference import Reference
from streamunits.lattice import Lattice
from streamunits.lattice.rows import PhoneRows
from streamunits.learner import Word
from streamunits.referents import Referents, saliences

# Units and words are paired by the utterances that they share. A very long utterance contains nearly all of both, so
# one with more words than this is kept as separate pieces.
_MOST_WORDS_UNDIVIDED = 100


class Step(NamedTuple):
    """What `Follower.hear` yields once the learner has learned from a piece of speech."""

    words: list[Word]  # the piece as it was segmented before it was learned from
    seconds: float  # the exposure at the end of the piece
    last: bool  # whether this is the last piece of its utterance


class Follower:
    """Feeds lattices to a learner, and records in `curve` how the learner's output compares with the true words.

    The learner follows `evaluation.protocol`. `segmenting`, `word_errors`, `acquisition` and `comprehension` say
    whether to collect the data for those measures, where the learner supports them. With `acquisition`, its units are
    inspected after every piece, so that `curve.acquisitions(learner)` has exact times. `on_words` is called with each
    piece's words and the exposure, before the learner learns from the piece. A follower has no state of its own, so a
    saved curve can be continued with a new one.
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
        # Words with no pronunciation are dated by the units that they are paired with, which needs the kept speech too.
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

        `before` is the exposure at time 0 of the pieces' timestamps, and `after` is the exposure at the end of the
        utterance. If there are no pieces, one step is still yielded. The `referents` are in view throughout.
        """
        learner, curve, true_words = self.learner, self.curve, reference.words if reference else ()
        long = len(pieces) > 1 and len(true_words) > _MOST_WORDS_UNDIVIDED
        divided = reference.by_piece(pieces) if reference and len(pieces) > 1 else None
        # Words that cannot be assigned to a piece are counted with the last piece.
        counted = divided if divided and tuple(chain(*divided)) == true_words else [()] * len(pieces[1:]) + [true_words]
        if (in_view := saliences(referents)) and self._understanding:
            curve.comprehension.test(learner, pieces, in_view)
        said: list[Word] = []
        words: list[Word] = []
        kept: list[Lattice | PhoneRows] = list(pieces)
        for number, piece in enumerate(pieces, 1):
            seconds = after if number == len(pieces) else before + float(piece.node_seconds[-1])
            if self._segmenting or self._tallying:
                kept[number - 1] = learner.kept_form(piece)
                said += (words := learner.segment(kept[number - 1], in_view))
                curve.observe(words)
                if self._on_words:
                    self._on_words(words, seconds)
            learner.learn_one(piece, in_view)
            curve.count(counted[number - 1])
            if self._acquisition:
                curve.look(learner, words, seconds)
            if divided and long and self._keeping:
                curve.heard.add(learner, [kept[number - 1]], divided[number - 1])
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
                curve.heard.add(learner, kept, reference.words)
        yield Step(words, after, True)
