"""How well a learner understands speech, judged by the things that were in view."""

from collections import Counter
from collections.abc import Collection, Sequence

from streamunits.evaluation.protocol import CheckedLearner
from streamunits.evaluation.word_errors import HeardSample, word_error_rate
from streamunits.lattice import Lattice
from streamunits.state import saved


@saved("comprehension", "things n_tested n_right")
class Comprehension:
    """Before it sees the things in view, the learner says which one an utterance is about."""

    def __init__(self) -> None:
        self.things: set[str] = set()  # all that have been in view
        self.n_tested = self.n_right = 0

    def test(self, learner: CheckedLearner, pieces: Sequence[Lattice], in_view: Collection[str]) -> None:
        """Count whether the thing that the speech evokes most is in view. To evoke nothing is to be wrong."""
        evoked = Counter[str]()
        for piece in pieces:
            evoked.update(learner.meaning(piece))
        self.things.update(in_view)
        self.n_tested += 1
        self.n_right += any(strength and thing in in_view for thing, strength in evoked.most_common(1))

    def values(self) -> dict[str, float]:
        """Return `comprehension`, in percent of the utterances since this was last called."""
        (n_tested, n_right), self.n_tested, self.n_right = (self.n_tested, self.n_right), 0, 0
        return {"comprehension": 100 * n_right / n_tested} if n_tested else {}

    def misunderstood(self, learner: CheckedLearner, heard: HeardSample) -> dict[str, float]:
        """Return `words_misunderstood`: edits from the things that the heard words name to the true words, in percent.

        Only the true words that are spelled as some thing count, and only the units that name one. Nothing pairs units
        with words but the learner's own meanings.
        """
        if not (self.things and learner.gives("units")):
            return {}
        things = {thing.casefold() for thing in self.things}
        said = [[word.casefold() for word in words if word.casefold() in things] for words in heard.words]
        if not any(said):
            return {}
        names = {
            own.number: max(own.referents, key=own.referents.__getitem__).casefold()
            for own in learner.units()
            if own.referents
        }
        named = [[unit for unit in units if unit in names] for units in heard.segmented(learner)]
        return {"words_misunderstood": 100 * word_error_rate(named, said, names)}
