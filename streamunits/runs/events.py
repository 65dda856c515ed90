"""Report the words that a run hears, and the changes to its units, as they happen."""

from collections.abc import Callable, Sequence
from typing import Any

from streamunits.lattice import Lattice
from streamunits.learner import Learner, Word
from streamunits.runs.listening import Heard

EventHandler = Callable[[dict[str, Any]], None]


class Events:
    """Passes each event to `handler`, as a dict that can be written as JSON."""

    def __init__(self, learner: Learner, handler: EventHandler) -> None:
        self._learner, self._handler, self._known = learner, handler, learner.spellings()

    def words(self, heard: Heard, words: Sequence[Word], seconds: float) -> None:
        """Report the words of one piece of an utterance, at an exposure of `seconds`."""
        self._handler(
            {
                "event": "words",
                "seconds": round(seconds, 3),
                "utterance": heard.id,
                "words": [w._asdict() for w in words],
            }
        )

    def units(self, seconds: float) -> None:
        """Report each unit that has appeared, changed its phones or gone since the last call.

        A unit that has gone counts as merged or split if the remaining units cover all its phones, and otherwise as
        retired.
        """
        before, self._known = self._known, self._learner.spellings()
        for number, phones in (before | self._known).items():
            event: dict[str, Any] = {"event": "born", "seconds": round(seconds, 3), "unit": number, "phones": phones}
            if number not in self._known:
                successors = [word.unit for word in self._learner.segment(Lattice.from_phones(phones))]
                event |= (
                    {"event": "retired"}
                    if None in successors or not successors
                    else {"event": "split" if successors[1:] else "merged", "into": successors}
                )
            elif number in before:
                event["event"] = "respelled"
            if before.get(number) != self._known.get(number):
                self._handler(event)
