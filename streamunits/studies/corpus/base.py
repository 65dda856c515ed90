"""The base classes of the kinds of corpus."""

import random
from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from streamunits.corpora import Lexicon, Utterance, read_lexicon
from streamunits.corpora.folders import DIGITS
from streamunits.errors import InputError
from streamunits.evaluation.english import EnglishEvidence, english_spellings
from streamunits.evaluation.labelling import english_intruders
from streamunits.formats.lexicon import spelling
from streamunits.recognizer import Recognizer
from streamunits.stimuli.stimulus import Stimulus
from streamunits.studies.corpus.material import Material
from streamunits.studies.paths import Places
from streamunits.studies.sections import Section

Words = Literal["digits"] | Annotated[list[str], Field(min_length=1)]
Lengths = Annotated[list[Annotated[int, Field(ge=1, le=100)]], Field(min_length=1)]


class ResponseSettings(Section):
    """The setting that all tests share: whether participants choose an item or listen to it."""

    response: Literal["choice", "listening"] = "choice"

    @property
    def metric(self) -> str:
        """The name of the test's result."""
        return "accuracy" if self.response == "choice" else "listening_to_foils"


class Corpus(Section):
    """A `kind` of corpus. It may have several variants, such as counterbalanced lists or random draws."""

    synthetic: ClassVar[bool] = False  # whether its speech is synthesised

    def variant(self, places: Places, number: int) -> int:
        """Return the number of the variant that a trial hears. Trials with the same variant share their material."""
        return 0

    def source(self, places: Places) -> object:
        """Return hashes of the files that the material comes from, or None if the material itself must be hashed."""
        return None

    @abstractmethod
    def material(self, places: Places, rng: random.Random, variant: int = 0) -> Material:
        """Make the material of one variant. `rng` is seeded by the study's seed and the variant."""


class RandomCorpus(Corpus):
    """A corpus that is drawn at random: once for the study, or anew for each trial if it is `fresh`."""

    fresh: bool = False

    def variant(self, places: Places, number: int) -> int:
        """Return the trial's number if the corpus is `fresh`, and otherwise 0."""
        return number * self.fresh


class CorpusWithLexicon(Corpus):
    """A corpus whose words are looked up in a lexicon."""

    lexicon: str | None = None

    def _pronounce(self, words: list[str], places: Places) -> Lexicon:
        """Return the pronunciations of these words, all of which must be in the lexicon."""
        is_common = not self.lexicon and english_intruders().keys() >= set(words)  # this saves reading CMUdict again
        lexicon = english_intruders() if is_common else _lexicon(self.lexicon, frozenset(words), places)
        if missing := sorted(set(words) - lexicon.keys()):
            raise InputError(f"{self.lexicon or 'CMUdict'} has no pronunciation of {', '.join(missing[:5])}")
        return {word: lexicon[word] for word in words}

    def _material(self, said: list[Stimulus], places: Places, shuffle: bool) -> Material:
        """Make material whose vocabulary is the words that are in the lexicon. Others are still heard."""
        vocabulary = _lexicon(self.lexicon, frozenset(word for one in said for word in one.words), places)
        if not vocabulary:
            raise InputError(f"the corpus has no usable utterance with a word of {self.lexicon or 'CMUdict'}")
        return Material(said, vocabulary, not self.lexicon, ordered=not shuffle)

    def _recordings(self, said: list[Stimulus], places: Places, shuffle: bool, corpus: Sequence[Stimulus]) -> Material:
        """Make material from recordings in any language. CMUdict is used only if `corpus` is English."""
        if self.lexicon or _is_english(tuple(corpus), places):
            return self._material(said, places, shuffle)
        return Material(said, {}, english=False, ordered=not shuffle)


@lru_cache(maxsize=8)
def _lexicon(name: str | None, words: frozenset[str], places: Places) -> Lexicon:
    """Read the entries of these words from the named lexicon or from CMUdict, once in each run."""
    return read_lexicon(name and places.study / name, words)


@lru_cache(maxsize=4)
def _is_english(corpus: tuple[Stimulus, ...], places: Places) -> bool:
    """Decide whether recordings are English, by comparing a sample of decodings with CMUdict.

    It uses a separate recogniser and a fixed seed, so that every condition and trial gets the same answer.
    """
    if not (cmudict := english_spellings([word for said in corpus for word in said.words])):
        return False
    evidence, recognizer = EnglishEvidence(), Recognizer()
    for said in random.Random(0).sample(corpus, len(corpus)):
        if sounds := [sound.audio().samples() for sound in said.sounds if isinstance(sound, Utterance)]:
            pieces = recognizer.stream(np.concatenate(sounds), speaker=said.speaker)
            evidence.add([phone for piece in pieces for phone in piece.best_path()], said.words, cmudict)
        if evidence.verdict is not None:
            break
    return evidence.final_verdict()


def word_list(words: Words) -> list[str]:
    """Return the different words of a `words` setting, in the form in which they are looked up."""
    return list(DIGITS if words == "digits" else dict.fromkeys(map(spelling, words)))
