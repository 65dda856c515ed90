"""Turn the words of an artificial language into phones and monotone speech."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Literal

from streamunits.formats.labels import is_vowel
from streamunits.formats.transcripts import split_characters
from streamunits.stimuli.languages import Syllables
from streamunits.stimuli.stimulus import Stimulus
from streamunits.stimuli.synthesis import FlatSpeech

StressPosition = Literal["first", "second", "penultimate", "last"]

# The ARPAbet phone of each letter. Any other letter is taken to be the name of an ARPAbet phone.
_LETTER_SOUNDS = {"a": "AA", "e": "EY", "i": "IY", "o": "OW", "u": "UW", "h": "HH", "j": "JH"}


@dataclass(frozen=True)
class Talker:
    """A voice that says syllables at a fixed rate, and may stress one syllable of each word."""

    voice: str
    syllable_seconds: float
    sounds: Mapping[str, str]  # the ARPAbet phones of any letters that are not to be spoken in the default way
    stress: StressPosition | None

    @property
    def letter_sounds(self) -> dict[str, str]:
        """The default phones of the letters, overridden by `sounds`."""
        return _LETTER_SOUNDS | dict(self.sounds)

    def say(self, words: tuple[Syllables, ...], pause: float, stressed: bool = True) -> Stimulus:
        """Return the stimulus that says these words and then pauses.

        Test items are said with `stressed=False`, so that stress alone cannot make one sound like a word.
        """
        phones = tuple(phone for word in words for syllable in word for phone in split_characters(syllable))
        rate = len(phones) / (self.syllable_seconds * sum(map(len, words)))
        stress = tuple(chain(*map(self._stress, words))) if self.stress and stressed else None
        degrees = zip(arpabet(phones, self.letter_sounds), stress or repeat(0), strict=False)
        speech = FlatSpeech(" ".join(phone + "1" * degree for phone, degree in degrees), self.voice, rate)
        return Stimulus(tuple(map("".join, words)), self.voice, (speech,), phones, rate, pause, stress=stress)

    def _stress(self, word: Syllables) -> list[int]:
        """Mark the stressed syllable's first vowel, or else its last phone, with 1, and all other phones with 0."""
        place = {"first": 0, "second": 1, "penultimate": len(word) - 2, "last": len(word) - 1}[self.stress or "first"]
        syllables = list(map(split_characters, word))
        own = syllables[place := min(max(place, 0), len(word) - 1)]
        vowel = next((at for at, letter in enumerate(own) if is_vowel(self.sounds.get(letter, letter))), len(own) - 1)
        return [int((number, at) == (place, vowel)) for number, part in enumerate(syllables) for at in range(len(part))]


def arpabet(letters: Sequence[str], sounds: Mapping[str, str]) -> tuple[str, ...]:
    """Return the ARPAbet phone of each letter. A letter that `sounds` lacks is taken as the name of a phone."""
    return tuple(sounds.get(letter, letter.upper()) for letter in letters)
