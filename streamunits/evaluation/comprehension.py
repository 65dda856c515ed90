"""How well a learner understands speech, judged by the referents (the things in view) of each utterance."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from streamunits.evaluation.pairing import Units
from streamunits.evaluation.protocol import CheckedLearner
from streamunits.evaluation.word_errors import HeardSample, word_error_rate
from streamunits.lattice import Lattice
from streamunits.state import saved


@saved("comprehension", "things n_tested n_right")
class Comprehension:
    """A running test in which the learner guesses an utterance's referent before it is shown what is in view."""

    def __init__(self) -> None:
        self.things: set[str] = set()  # every referent that has been in view
        self.n_tested = self.n_right = 0

    def test(self, learner: CheckedLearner, pieces: Sequence[Lattice], in_view: Collection[str]) -> None:
        """Count an utterance as right if the referent that it evokes most is in view. Evoking nothing is an error."""
        evoked = learner.meaning(pieces[0]) if len(pieces) == 1 else _summed(learner, pieces)
        guess = max(evoked, key=evoked.__getitem__, default=None)
        self.things.update(in_view)
        self.n_tested += 1
        self.n_right += bool(guess is not None and evoked[guess] and guess in in_view)

    def values(self) -> dict[str, float]:
        """Return `comprehension`: the percentage of right guesses since this method was last called."""
        (n_tested, n_right), self.n_tested, self.n_right = (self.n_tested, self.n_right), 0, 0
        return {"comprehension": 100 * n_right / n_tested} if n_tested else {}

    def misunderstood(
        self, learner: CheckedLearner, heard: HeardSample, segmented: Sequence[Units] | None = None
    ) -> dict[str, float]:
        """Return `words_misunderstood`: the word error rate, in percent, when each unit stands for its referent.

        Only the true words that are spelled like some referent count, and only the units that name a referent. Units
        are matched with words by the learner's own meanings, with no pairing by the evaluator. `segmented` is the
        result of `heard.segmented(learner)`, if the caller already has it.
        """
        if not (self.things and learner.gives("units")):
            return {}
        things = {thing.casefold() for thing in self.things}
        said = [[word.casefold() for word in words if word.casefold() in things] for words in heard.words]
        if not any(said):
            return {}
        names = {
            unit.number: max(unit.referents, key=unit.referents.__getitem__).casefold()
            for unit in learner.units()
            if unit.referents
        }
        segmented = heard.segmented(learner) if segmented is None else segmented
        named = [[unit for unit in units if unit in names] for units in segmented]
        return {"words_misunderstood": 100 * word_error_rate(named, said, names)}


def _summed(learner: CheckedLearner, pieces: Sequence[Lattice]) -> Mapping[str, float]:
    """Return how strongly all the pieces together evoke each referent."""
    evoked = Counter[str]()
    for piece in pieces:
        evoked.update(learner.meaning(piece))
    return evoked
