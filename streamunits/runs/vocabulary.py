"""The true words of a run's inputs, for the evaluator alone."""

from dataclasses import dataclass, field

from streamunits.corpora import Lexicon, read_lexicon
from streamunits.corpora.lexicon import spelling
from streamunits.errors import InputError
from streamunits.evaluation import Labeller
from streamunits.runs.listening import Listener


@dataclass
class Vocabulary:
    words: Lexicon = field(default_factory=dict)
    unpronounced: set[str] = field(default_factory=set)
    english: bool = False  # English intruders would mean nothing among another language's phones

    def extend(self, listener: Listener) -> None:
        """Add the words of the inputs' transcripts. With no transcripts, a lexicon says which words to expect."""
        lexicon = listener.reading.lexicon
        spoken = {spelling(word) for said in listener.utterances if said.is_audio for word in said.words or ()}
        spelled = {"".join(word): [word] for said in listener.utterances for word in said.spelled or ()}
        known = read_lexicon(lexicon, spoken or None) if spoken or (lexicon and not spelled) else {}
        if lexicon and not (known or spelled):
            raise InputError(
                f"{lexicon}: has none of the words in the transcripts" if spoken else f"{lexicon}: is empty"
            )
        self.words = dict(sorted((self.words | known | spelled).items()))
        self.unpronounced |= spoken - known.keys()
        self.english |= bool(known) and lexicon is None

    def labeller(self) -> Labeller | None:
        return Labeller(self.words, None if self.english else {}) if self.words else None
