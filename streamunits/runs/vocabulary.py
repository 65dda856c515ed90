"""The pronunciations of a run's true words. Only the evaluator uses them, and never the learner."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from streamunits.corpora import Lexicon, read_lexicon
from streamunits.errors import InputError
from streamunits.evaluation import Labeller
from streamunits.evaluation.english import MOST_PHONES, EnglishEvidence, english_spellings, is_arpabet
from streamunits.formats.lexicon import spelling
from streamunits.runs.listening import Listener
from streamunits.state import saved


@saved("vocabulary", "words unpronounced english provisional evidence opening")
@dataclass
class Vocabulary:
    """The true words with their pronunciations, and those that have none.

    If the user gives no lexicon, words are looked up in CMUdict. Those pronunciations are `provisional` until the
    recognised phones show whether the speech is English.
    """

    words: Lexicon = field(default_factory=dict)
    unpronounced: set[str] = field(default_factory=set)
    # Only for English do other English words compete to label a unit. They would mean nothing in another language.
    english: bool = False
    provisional: Lexicon = field(default_factory=dict)
    evidence: EnglishEvidence = field(default_factory=EnglishEvidence)
    opening: list[str] = field(default_factory=list)  # the first phones of a stream whose words have no times

    def extend(self, listener: Listener) -> None:
        """Add the words of the inputs' transcripts. With no transcripts, a lexicon says which words to expect."""
        lexicon, recognizer = listener.reading.lexicon, listener.recognizer
        tokens = [spelling(word) for said in listener.utterances.audio for word in said.words or ()]
        spoken = set(tokens)
        spelled = {word: [phones] for word, phones in listener.utterances.spellings.items()}
        known: Lexicon = {}
        if lexicon and (spoken or not spelled):
            known = read_lexicon(lexicon, spoken or None)
            if not (known or spelled):
                raise InputError(
                    f"{lexicon}: has none of the words in the transcripts" if spoken else f"{lexicon}: is empty"
                )
            self.unpronounced |= spoken - known.keys()
        elif spoken and recognizer and is_arpabet(recognizer.model.topology.phones):
            looked_up = {} if self.evidence.verdict is False else english_spellings(tokens)
            self.unpronounced |= spoken - looked_up.keys() if looked_up else set()
            if self.english:
                known = looked_up
            else:
                self.provisional |= looked_up
        self.words = dict(sorted((self.words | known | spelled).items()))

    def hear(self, phones: Sequence[str], words: Sequence[str]) -> None:
        """Add an utterance's best path to the evidence of English, and call `settle` once that is conclusive."""
        self.evidence.add(phones, words, self.provisional)
        if self.evidence.verdict is not None:
            self.settle()

    def hear_opening(self, phones: Sequence[str], words: Sequence[str], ended: bool) -> None:
        """Do the same for a piece of a stream whose `words` have no times.

        The stream's first phones are gathered, and compared with as many of its first words as have that many phones.
        """
        self.opening += phones
        if ended or len(self.opening) >= MOST_PHONES:
            opening, self.opening, n_phones, n_words = self.opening, [], 0, 0
            while n_words < len(words) and n_phones < len(opening):
                n_phones, n_words = n_phones + len(self.provisional.get(words[n_words], [()])[0]), n_words + 1
            self.hear(opening, words[:n_words])
            self.settle()  # later pieces cannot be matched to their words, so no more evidence will come

    def settle(self) -> None:
        """Keep the provisional pronunciations if the speech so far sounds English, and drop them otherwise."""
        if self.provisional and self.evidence.final_verdict():
            self.words, self.english = dict(sorted((self.provisional | self.words).items())), True
        elif self.provisional:
            self.unpronounced = set() if self.evidence.verdict is False else self.unpronounced
            self.evidence.verdict = False
        self.provisional = {}

    def labeller(self) -> Labeller | None:
        """Return a labeller for the words that have pronunciations, provisional or not."""
        words = dict(sorted((self.provisional | self.words).items()))
        return Labeller(words, None if self.english or self.provisional else {}) if words else None
