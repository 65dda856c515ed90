"""Decide whether transcribed speech is English, so that CMUdict may pronounce its words.

Spelling cannot decide it: a foreign corpus may be transcribed with English glosses. So the phones that were heard
are compared with those that CMUdict expects.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from streamunits.corpora import Lexicon, read_lexicon
from streamunits.evaluation.phone_errors import phone_errors
from streamunits.formats.lexicon import ARPABET
from streamunits.state import saved
from streamunits.symbols import FILLER, SILENCE

# Speech is English if its phone error rate is under the first of these after at least so many phones.
_MOST_ERRORS, _LEAST_PHONES = 0.75, 300
_MOST_ERRORS_IF_SHORT = 0.5  # the stricter limit for a corpus that ends before it has been judged
MOST_PHONES = 1000  # Speech that has not passed the test after this many phones is not English.


def is_arpabet(phones: Iterable[str]) -> bool:
    """Return whether all of a recogniser's phones are in CMUdict's phone set."""
    return ARPABET.issuperset(set(phones) - {SILENCE, FILLER})


def english_spellings(tokens: Collection[str]) -> Lexicon:
    """Return CMUdict's entries for these words, or an empty lexicon if it lacks more than half of the tokens."""
    lexicon = read_lexicon(words=set(tokens))
    return lexicon if 2 * sum(token in lexicon for token in tokens) >= len(tokens) else {}


@saved("english_evidence", "edits phones verdict")
@dataclass
class EnglishEvidence:
    """The phone errors of best paths against CMUdict. `verdict` is None until enough has been heard, and then final."""

    edits: int = 0
    phones: int = 0
    verdict: bool | None = None

    def add(self, heard: Sequence[str], words: Sequence[str], cmudict: Lexicon) -> None:
        """Compare an utterance's best path with its words. The phones of unknown words count as insertions."""
        if self.verdict is None:
            errors = phone_errors(heard, [word for word in words if word in cmudict], cmudict)
            self.edits, self.phones = self.edits + errors.edits, self.phones + errors.phones
            if self.phones >= _LEAST_PHONES and self.edits < _MOST_ERRORS * self.phones:
                self.verdict = True
            elif self.phones >= MOST_PHONES:
                self.verdict = False

    def final_verdict(self) -> bool:
        """Return whether the speech is English, given that no more of it will be heard."""
        return self.edits < _MOST_ERRORS_IF_SHORT * self.phones if self.verdict is None else self.verdict
