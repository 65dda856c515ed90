"""Tell what happens in a run as it happens."""

from collections.abc import Callable, Sequence
from typing import Any

from streamunits.lattice import Lattice
from streamunits.learner import Learner, Word
from streamunits.runs.listening import Heard


class Events:
    def __init__(self, learner: Learner, tell: Callable[[dict[str, Any]], None]) -> None:
        self._learner, self._tell, self._known = learner, tell, learner.spellings()

    def words(self, heard: Heard, words: Sequence[Word], seconds: float) -> None:
        self._tell(
            {
                "event": "words",
                "seconds": round(seconds, 3),
                "utterance": heard.id,
                "words": [w._asdict() for w in words],
            }
        )

    def units(self, seconds: float) -> None:
        """A unit that has gone was merged or split if the units that are left now account for all its phones."""
        before, self._known = self._known, self._learner.spellings()
        for number, phones in (before | self._known).items():
            event: dict[str, Any] = {"event": "born", "seconds": round(seconds, 3), "unit": number, "phones": phones}
            if number not in self._known:
                heirs = [word.unit for word in self._learner.segment(Lattice.from_phones(phones))]
                event |= (
                    {"event": "retired"}
                    if None in heirs or not heirs
                    else {"event": "split" if heirs[1:] else "merged", "into": heirs}
                )
            elif number in before:
                event["event"] = "respelled"
            if before.get(number) != self._known.get(number):
                self._tell(event)
