"""The kinds of corpus that synthetic voices speak: random strings of words, and lines of text."""

import random
import re
from typing import Annotated, Literal

from pydantic import Field

from streamunits.errors import InputError
from streamunits.evaluation.labelling import english_intruders
from streamunits.files import sha256
from streamunits.formats.lexicon import spelling
from streamunits.formats.text import read_lines
from streamunits.stimuli.strings import LENGTHS, draw_distinct_words, spoken
from streamunits.stimuli.synthesis import VOICES
from streamunits.studies.corpus.base import CorpusWithLexicon, Lengths, RandomCorpus, Words, word_list
from streamunits.studies.corpus.material import Material
from streamunits.studies.paths import Places
from streamunits.studies.sections import Count


class Strings(CorpusWithLexicon, RandomCorpus):
    """Words in random order, spoken whole by synthetic voices."""

    synthetic = True

    kind: Literal["strings"]
    words: Words | Count = "digits"
    frequencies: list[Annotated[float, Field(gt=0)]] | None = None
    utterances: Count
    lengths: Lengths = list(LENGTHS)
    voices: Annotated[list[str], Field(min_length=1)] = list(VOICES)
    late_words: Annotated[int, Field(ge=0)] = 0
    late_after: Count = 1000

    def source(self, places: Places) -> object:
        """Return the hash of the lexicon, which is the only file that is read."""
        return sha256(places.study / self.lexicon) if self.lexicon else ()

    def material(self, places: Places, rng: random.Random, variant: int = 0) -> Material:
        """Draw the words and the strings, each with its voice, speed and pitch."""
        if isinstance(self.words, int):
            words = draw_distinct_words(english_intruders(), self.words, rng)
        else:
            words = word_list(self.words)
        odds, n_early = self.frequencies or [1.0] * len(words), len(words) - self.late_words
        if len(odds) != len(words):
            raise InputError(f"the corpus has {len(words)} different words, but {len(odds)} frequencies")
        if self.late_words and (n_early < 1 or self.late_after >= self.utterances):
            raise InputError("late words need other words to come before them, and utterances after late_after")
        said = []
        for number in range(self.utterances):
            n_words = n_early if number < self.late_after else len(words)
            string = rng.choices(words[:n_words], self.frequencies and odds[:n_words], k=rng.choice(self.lengths))
            said.append(spoken(string, self.voices, rng))
        late = tuple(words[n_early:])
        return Material(
            said,
            self._pronounce(words, places),
            not self.lexicon,
            late,
            self.late_after if late else 0,
            named=not (self.fresh and isinstance(self.words, int)),
        )


class Sentences(CorpusWithLexicon, RandomCorpus):
    """Lines of ordinary text, spoken by synthetic voices."""

    synthetic = True

    kind: Literal["sentences"]
    file: str
    voices: Annotated[list[str], Field(min_length=1)] = list(VOICES)
    shuffle: bool = True

    def material(self, places: Places, rng: random.Random, variant: int = 0) -> Material:
        """Read the lines, and draw a voice, speed and pitch for each."""
        lines = (re.findall(r"\w[\w']*", spelling(line)) for line in read_lines(places.corpus(self.file)))
        said = [spoken(words, self.voices, rng) for words in lines if words]
        return self._material(said, places, self.shuffle)
