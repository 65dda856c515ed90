"""A `[corpus]` of the kind "language": an artificial language, its stream, and the test that follows."""

import random
import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import chain, cycle, islice, repeat
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from streamunits.errors import InputError
from streamunits.formats.labels import is_vowel
from streamunits.formats.transcripts import split_characters
from streamunits.stimuli import items, languages
from streamunits.stimuli.languages import Syllables
from streamunits.stimuli.strings import Said
from streamunits.stimuli.synthesis import FlatSpeech
from streamunits.studies.corpus import Corpus, Drawn, Lengths, Material, Responding, arpabet
from streamunits.studies.settings import Count, Places, Seconds, Table

Strings = Annotated[list[Annotated[str, Field(pattern=r"\S", max_length=200)]], Field(min_length=1, max_length=200)]

# How letters are spoken. Any other is taken to be the name of an ARPAbet phone.
_SOUNDS = {"a": "AA", "e": "EY", "i": "IY", "o": "OW", "u": "UW", "h": "HH", "j": "JH"}
_FILE_NAME = re.compile(
    r"\.(wav|flac|mp3|ogg|opus|aiff?|sph|m4a|aac|mp4|mov|mkv|webm|txt|csv|slf|lat|npy|cha|eaf|lab|textgrid)\s*$", re.I
)


class Lexis(Table):
    """Words are syllables with spaces between them."""

    words: Strings | None = None
    word_lengths: Lengths | None = None  # in place of `words`; they repeat until there are `n_words`
    n_words: Annotated[int, Field(ge=1, le=200)] | None = None
    frequencies: Literal["equal", "zipfian"] | list[Annotated[float, Field(gt=0)]] = "equal"
    tokens: Count

    def templates(self, first: int) -> list[Syllables]:
        """Return the words. Placeholders are numbered from `first`."""
        if self.words and not self.word_lengths:
            return syllables_of(self.words)
        if self.words or not self.word_lengths:
            raise InputError("a language needs either words or word_lengths")
        lengths = list(islice(cycle(self.word_lengths), self.n_words or len(self.word_lengths)))
        return languages.templates([0] * first + lengths)[first:]

    def odds(self, n_words: int, rng: random.Random) -> list[float]:
        """Return each word's relative frequency. Zipfian ranks are drawn."""
        if not isinstance(self.frequencies, list):
            odds = [1 / rank if self.frequencies == "zipfian" else 1.0 for rank in range(1, n_words + 1)]
            return rng.sample(odds, n_words)
        if len(self.frequencies) != n_words:
            raise InputError(f"the language has {n_words} words, but {len(self.frequencies)} frequencies")
        return self.frequencies


class Test(Responding):
    """The rules or lists from which a language's test items are made."""

    targets: Literal["words", "frequent", "rare", "pieces"] | Strings = "words"
    foils: Literal["part_words", "non_words", "matched"] | Strings = "part_words"
    language: Literal[1, 2] = 1
    choices: Annotated[int, Field(ge=1, le=10_000)] = 30


class Artificial(Corpus):
    """How an artificial language is heard, as phones or as speech."""

    synthetic: ClassVar[bool] = True

    pause: Seconds = 0.5  # after each sentence
    syllable_seconds: Annotated[float, Field(ge=0.05, le=5)] = 0.25
    voice: str = "flite:slt"
    sounds: dict[str, str] = {}
    stress: Literal["first", "second", "penultimate", "last"] | None = None  # the syllable of each word that has it

    def _material(
        self,
        words: Sequence[Syllables],
        sentences: Sequence[tuple[list[Syllables], float]],
        pairs: Sequence[tuple[Syllables, Syllables]],
        test: Responding,
        named: bool,
    ) -> Material:
        """Each of the `sentences` comes with the pause after it."""
        said = cache(self._said)
        return Material(
            [said(tuple(sentence), pause) for sentence, pause in sentences],
            {"".join(word): [split_characters("".join(word))] for word in words},
            english=False,
            ordered=True,
            named=named,
            choices=tuple((said((target,), 0, False), said((foil,), 0, False)) for target, foil in pairs),
            response=test.metric,
            sounds=_SOUNDS | self.sounds,
        )

    def _said(self, words: tuple[Syllables, ...], pause: float, stressed: bool = True) -> Said:
        """A test item is not `stressed`, so that it does not sound like a word by its stress alone."""
        phones = tuple(phone for word in words for syllable in word for phone in split_characters(syllable))
        seconds, sounds = self.syllable_seconds * sum(map(len, words)), _SOUNDS | self.sounds
        stress = tuple(chain(*map(self._stress, words))) if self.stress and stressed else None
        spoken = (
            phone + "1" * degree for phone, degree in zip(arpabet(phones, sounds), stress or repeat(0), strict=False)
        )
        speech = FlatSpeech(" ".join(spoken), self.voice, len(phones) / seconds)
        return Said(
            tuple(map("".join, words)), self.voice, (speech,), phones, len(phones) / seconds, pause, stress=stress
        )

    def _stress(self, word: Syllables) -> list[int]:
        """Return the degree of each phone. It is 1 for the first vowel of one syllable, or else for its last phone."""
        place = {"first": 0, "second": 1, "penultimate": len(word) - 2, "last": len(word) - 1}[self.stress or "first"]
        syllables = list(map(split_characters, word))
        own = syllables[place := min(max(place, 0), len(word) - 1)]
        vowel = next((at for at, letter in enumerate(own) if is_vowel(self.sounds.get(letter, letter))), len(own) - 1)
        return [int((number, at) == (place, vowel)) for number, part in enumerate(syllables) for at in range(len(part))]


class Language(Lexis, Drawn, Artificial):
    """A language and its test, made up by rule."""

    kind: Literal["language"]
    syllables: Strings | None = None  # if given, the words' syllables are placeholders for these
    sentence: Lengths | Annotated[int, Field(ge=0)] = 0  # words; 0 is one unbroken stream
    repeats: bool = False
    then: Lexis | None = None  # a second language
    switch_pause: Seconds = 0.0
    test: Test = Test()
    fresh: bool = True

    def source(self, places: Places) -> object:
        """It reads no file."""
        return ()

    def material(self, places: Places, rng: random.Random, edition: int = 0) -> Material:
        """Draw the words, the stream and the test."""
        parts = [self, self.then] if self.then else [self]
        if self.test.language > len(parts) or (not self.syllables and any(part.word_lengths for part in parts)):
            raise InputError("word_lengths needs syllables, and a test of language 2 needs [corpus.then]")
        templates = [part.templates(200 * number) for number, part in enumerate(parts)]
        letters = {letter for words in templates for word in words for letter in "".join(word)}
        for item in chain(*(own for own in (self.test.targets, self.test.foils) if isinstance(own, list))):
            if set(item) & set("./\\") - letters:
                raise _not_syllables(item)
        casting = (
            languages.cast(list(chain(*templates)), [s for [s] in syllables_of(self.syllables, 1)], rng)
            if self.syllables
            else {}
        )

        def spelled(strings: list[Syllables]) -> list[Syllables]:
            if casting and (unknown := {part for string in strings for part in string} - casting.keys()):
                raise InputError(f"the test has the placeholder {min(unknown)!r}, which is in no word")
            return [tuple(casting.get(part, part) for part in string) for string in strings]

        lexicons = list(map(spelled, templates))
        odds = [part.odds(len(words), rng) for part, words in zip(parts, lexicons, strict=True)]
        streams = [
            [words[number] for number in languages.stream(own, part.tokens, self.repeats, rng)]
            for part, words, own in zip(parts, lexicons, odds, strict=True)
        ]
        sentences = self._sentences(streams, rng)

        test, words = self.test, lexicons[self.test.language - 1]
        ranked = [
            word for _, word in sorted(zip(odds[test.language - 1], words, strict=True), key=lambda pair: -pair[0])
        ]
        rules = {
            "words": words,
            "pieces": items.pieces(words),
            "frequent": ranked[: len(words) // 2],
            "rare": ranked[len(words) // 2 :],
        }
        if not (
            targets := rules[test.targets] if isinstance(test.targets, str) else spelled(syllables_of(test.targets))
        ):
            raise InputError(f"the language has no {test.targets} to test")
        heard, pairs = [sum(sentence, ()) for sentence, _ in sentences] if test.foils == "matched" else [], []
        for target in targets:
            if isinstance(test.foils, str):
                foils = items.foils(test.foils, target, words, heard, rng)
                foils = [foil for foil in foils if not any(foil in own for own in lexicons)] or foils
                foils = rng.choices(foils, k=-(-test.choices // len(targets)))
            else:
                foils = spelled(syllables_of(test.foils))
            pairs += [(target, foil) for foil in foils]
        return self._material(list(chain(*lexicons)), sentences, pairs, test, named=not self.syllables)

    def _sentences(self, streams: list[list[Syllables]], rng: random.Random) -> list[tuple[list[Syllables], float]]:
        """Return each sentence with the pause after it."""
        if not self.switch_pause:
            streams = [list(chain(*streams))]
        sentences = []
        for stream in streams:
            start = 0
            while start < len(stream):
                length = rng.choice(self.sentence) if isinstance(self.sentence, list) else self.sentence or len(stream)
                sentences.append((stream[start : start + length], self.pause * bool(self.sentence)))
                start += length
            if stream is not streams[-1]:
                sentences[-1] = (sentences[-1][0], self.switch_pause)
        return sentences


def _not_syllables(string: str) -> InputError:
    return InputError(f"{string!r} looks like a file name, but a language's words and test items are syllables")


def syllables_of(strings: list[str], most: int = 100) -> list[Syllables]:
    """Split each string at its spaces, into at most so many syllables."""
    if name := next(filter(_FILE_NAME.search, strings), None):
        raise _not_syllables(name)
    parsed = [tuple(unicodedata.normalize("NFC", string).split()) for string in strings]
    if long := next((string for string in parsed if len(string) > most), None):
        raise InputError(f"{' '.join(long)!r} has too many syllables")
    return parsed
