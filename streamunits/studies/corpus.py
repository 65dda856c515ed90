"""The `[corpus]` of a study: what is said, and by whom."""

import random
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from streamunits.corpora import Lexicon, Utterance, read_lexicon, read_whole
from streamunits.corpora.folders import DIGITS
from streamunits.corpora.word_clips import Layout, read_word_clips
from streamunits.errors import InputError
from streamunits.evaluation.english import EnglishEvidence, english_spellings, is_arpabet
from streamunits.evaluation.labelling import english_intruders
from streamunits.formats.lexicon import spelling
from streamunits.formats.text import read_lines
from streamunits.recognizer import Recognizer
from streamunits.stimuli.strings import LENGTHS, Said, join_clips, spoken
from streamunits.stimuli.synthesis import VOICES
from streamunits.studies.settings import Count, Places, Table
from streamunits.symbols import SILENCE

Words = Literal["digits"] | Annotated[list[str], Field(min_length=1)]
Lengths = Annotated[list[Annotated[int, Field(ge=1, le=100)]], Field(min_length=1)]


class Pointing(NamedTuple):
    """A test item: a word is heard, and its thing must be chosen from among others."""

    said: Said
    label: str
    thing: str
    foils: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Material:
    """What can be heard in a trial, and what is known about it."""

    said: list[Said]
    vocabulary: Lexicon  # empty if no pronunciations are known
    english: bool = True  # whether English intruders belong among the labels
    late_words: tuple[str, ...] = ()
    n_early: int = 0  # so many utterances lack the late words, and come first
    ordered: bool = False  # whether every trial hears the corpus in its own order
    named: bool = True  # whether every trial has the same words
    choices: tuple[tuple[Said, Said], ...] = ()  # each target with its foil
    pointing: tuple[Pointing, ...] = ()  # in place of those
    response: str = ""  # the metric of the test
    sounds: Mapping[str, str] | None = None  # how the vocabulary's letters are spoken, if they are not ARPAbet
    contents: str = ""  # a hash of the user's stimuli

    @cached_property
    def words(self) -> list[str]:
        """The words of the vocabulary or, with no pronunciations, all that are said."""
        return list(self.vocabulary) or sorted({word for said in self.said for word in said.words})

    @cached_property
    def inventory(self) -> list[str]:
        """The phones that one can be misheard as."""
        lexicons = [self.vocabulary, english_intruders() if self.english else {}]
        phones = {p for lexicon in lexicons for variants in lexicon.values() for variant in variants for p in variant}
        given = (own for said in self.said for own in (said.phones or (), *(piece.phones for piece in said.lattices)))
        return sorted(phones.union(*given) - {SILENCE})

    @property
    def is_in_arpabet(self) -> bool:
        """Whether its phones are CMUdict's."""
        return not self.sounds and bool(self.inventory) and is_arpabet(self.inventory)

    @cached_property
    def as_spoken(self) -> "Material":
        """The same, with an artificial language's letters turned into the ARPAbet phones that they are spoken as."""
        if not (sounds := self.sounds):
            return self

        def spoken(said: Said) -> Said:
            return replace(said, phones=arpabet(said.phones or (), sounds), parts=tuple(map(spoken, said.parts)))

        return replace(
            self,
            said=list(map(spoken, self.said)),
            vocabulary={word: [arpabet(phones, sounds)] for word, [phones] in self.vocabulary.items()},
            choices=tuple((spoken(target), spoken(foil)) for target, foil in self.choices),
            pointing=tuple(item._replace(said=spoken(item.said)) for item in self.pointing),
            sounds=None,
        )

    def order(self, rng: random.Random) -> list[int]:
        """Draw the order in which a trial hears the utterances."""
        if self.ordered:
            return list(range(len(self.said)))
        parts = (range(self.n_early), range(self.n_early, len(self.said)))
        return [number for part in parts for number in rng.sample(part, len(part))]


def arpabet(letters: Sequence[str], sounds: Mapping[str, str]) -> tuple[str, ...]:
    """Return the phones that letters are spoken as. One that `sounds` lacks is the name of a phone."""
    return tuple(sounds.get(letter, letter.upper()) for letter in letters)


class Responding(Table):
    """What all tests have in common."""

    response: Literal["choice", "listening"] = "choice"

    @property
    def metric(self) -> str:
        """The name of the test's result."""
        return "accuracy" if self.response == "choice" else "listening_to_foils"


class Corpus(Table):
    """A `kind` of corpus. Trials that have the same edition of it hear the same material."""

    synthetic: ClassVar[bool] = False  # whether its speech is

    def edition(self, places: Places, number: int) -> int:
        """Return the edition that a trial hears."""
        return 0

    def source(self, places: Places) -> object:
        """Sum up the files that the material is made from, or return None if only the material itself can tell."""
        return None

    @abstractmethod
    def material(self, places: Places, rng: random.Random, edition: int = 0) -> Material:
        """Make an edition. `rng` is seeded by the study and the edition."""


class Drawn(Corpus):
    """A corpus that can be drawn anew for each trial."""

    fresh: bool = False

    def edition(self, places: Places, number: int) -> int:
        """Return the trial's number if the corpus is `fresh`."""
        return number * self.fresh


class Pronounced(Corpus):
    """A corpus whose words are looked up in a lexicon."""

    lexicon: str | None = None

    def _pronounce(self, words: list[str], places: Places) -> Lexicon:
        lexicon = read_lexicon(self.lexicon and places.study / self.lexicon, words)
        if missing := sorted(set(words) - lexicon.keys()):
            raise InputError(f"{self.lexicon or 'CMUdict'} has no pronunciation of {', '.join(missing[:5])}")
        return {word: lexicon[word] for word in words}

    def _material(self, said: list[Said], places: Places, shuffle: bool) -> Material:
        """Words with no pronunciation are heard, but are no part of the vocabulary."""
        vocabulary = read_lexicon(self.lexicon and places.study / self.lexicon, {w for one in said for w in one.words})
        if not vocabulary:
            raise InputError(f"the corpus has no usable utterance with a word of {self.lexicon or 'CMUdict'}")
        return Material(said, vocabulary, not self.lexicon, ordered=not shuffle)

    def _recordings(self, said: list[Said], places: Places, shuffle: bool, corpus: Sequence[Said]) -> Material:
        """The same for speech that may be in any language. CMUdict is used only if all the `corpus` is English."""
        if self.lexicon or _is_english(corpus):
            return self._material(said, places, shuffle)
        return Material(said, {}, english=False, ordered=not shuffle)


def _is_english(corpus: Sequence[Said]) -> bool:
    """Listen to a sample with a recogniser of its own, so that every condition and trial gets the same answer."""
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


def _listed(words: Words) -> list[str]:
    return list(DIGITS if words == "digits" else dict.fromkeys(map(spelling, words)))


class Strings(Pronounced, Drawn):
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

    def material(self, places: Places, rng: random.Random, edition: int = 0) -> Material:
        words = _frequent_words(self.words, rng) if isinstance(self.words, int) else _listed(self.words)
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


def _frequent_words(n_words: int, rng: random.Random) -> list[str]:
    """Draw common English words of three phones or more that sound like no other."""
    frequent = english_intruders()
    uses = Counter(variant for variants in frequent.values() for variant in variants)
    words = sorted(word for word, variants in frequent.items() if all(len(v) > 2 and uses[v] == 1 for v in variants))
    if n_words > len(words):
        raise InputError(f"at most {len(words)} words can be drawn; list them instead")
    return rng.sample(words, n_words)


class _Clips(Pronounced, Drawn):
    """Clips of single words, joined into strings. Each clip is used once before any is used again."""

    folder: str
    layout: Layout = "auto"
    words: Words | None = None  # keeps only their clips
    utterances: Count
    lengths: Lengths = list(LENGTHS)

    def material(self, places: Places, rng: random.Random, edition: int = 0) -> Material:
        folder, wanted = places.corpus(self.folder), self.words and set(_listed(self.words))
        clips = [clip for clip in read_word_clips(folder, self.layout) if not wanted or clip.word in wanted]
        said: list[Said] = []
        while len(said) < self.utterances:
            if not (strings := join_clips(clips, self.lengths, rng)):
                raise InputError(f"{folder}: holds too few clips of words by any one speaker")
            said += rng.sample(strings, min(len(strings), self.utterances - len(said)))
        return self._recordings(said, places, True, join_clips(clips, LENGTHS, random.Random(0)) or said)


class Clips(_Clips):
    """Any folder of word clips."""

    kind: Literal["clips"]


class Fsdd(_Clips):
    """The Free Spoken Digit Dataset's."""

    kind: Literal["fsdd"]
    folder: str = "fsdd/recordings"


class Recorded(Pronounced, Drawn):
    """Any transcribed corpus that `learn` reads. `words` keeps the utterances that have no others."""

    kind: Literal["recorded"]
    folder: str
    within: str | None = None  # keeps the files under a folder of this name
    words: Words | None = None
    shuffle: bool = True

    def material(self, places: Places, rng: random.Random, edition: int = 0) -> Material:
        corpus, wanted = [], self.words and set(_listed(self.words))
        for item in read_whole(places.corpus(self.folder)):
            words = tuple(map(spelling, item.words or ()))
            if words and (not self.within or self.within.casefold() in map(str.casefold, item.path.parts)):
                corpus.append(Said(words, item.speaker, (item,), id=item.id))
        if not (said := [one for one in corpus if not wanted or wanted.issuperset(one.words)]):
            raise InputError(f"{places.corpus(self.folder)}: has no usable utterance with a transcript or word times")
        return self._recordings(said, places, self.shuffle, corpus)


class Transcript(Corpus):
    """One utterance a line, with its true boundaries marked."""

    kind: Literal["transcript"]
    file: str
    format: Literal["chars", "tagged"] = "chars"
    shuffle: bool = True

    def material(self, places: Places, rng: random.Random, edition: int = 0) -> Material:
        lines = read_whole(places.corpus(self.file), self.format)
        said = [
            Said(tuple(map("".join, line.spelled)), phones=line.phones, stress=line.stress, id=line.id)
            for line in lines
            if line.spelled
        ]
        vocabulary = {"".join(word): [word] for line in lines for word in line.spelled or ()}
        if not said:
            raise InputError(f"{places.corpus(self.file)}: has no phones divided into words")
        return Material(said, vocabulary, english=False, ordered=not self.shuffle)


class Sentences(Pronounced, Drawn):
    """Lines of ordinary text, spoken by synthetic voices."""

    synthetic = True

    kind: Literal["sentences"]
    file: str
    voices: Annotated[list[str], Field(min_length=1)] = list(VOICES)
    shuffle: bool = True

    def material(self, places: Places, rng: random.Random, edition: int = 0) -> Material:
        lines = (re.findall(r"\w[\w']*", spelling(line)) for line in read_lines(places.corpus(self.file)))
        said = [spoken(words, self.voices, rng) for words in lines if words]
        return self._material(said, places, self.shuffle)
