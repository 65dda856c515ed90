"""Corpora of connected words that are made on the spot: spoken by synthetic voices, or joined from FSDD's clips."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streamunits.corpora.folders import DIGITS, audio_files, bare_file
from streamunits.corpora.synthesis import Speech
from streamunits.corpora.utterance import Utterance
from streamunits.errors import InputError
from streamunits.lattice.graph import PHONES_PER_SECOND

LENGTHS = (2, 3, 4, 5, 7)  # equally likely, they give the 4.2 words of an utterance of TI-Digits

_SPEEDS, _PITCHES = (0.8, 1.1), (0.93, 1.07)


@dataclass(frozen=True)
class Said:
    """Words, and the sounds that say them when played one after another."""

    words: tuple[str, ...]
    speaker: str | None = None
    sounds: tuple[Speech | Utterance, ...] = ()
    phones: tuple[str, ...] | None = None  # if not those that the lexicon gives
    phones_per_second: float = PHONES_PER_SECOND
    pause: float = 0.0  # the seconds of silence after it


def spoken(words: Sequence[str], voices: Sequence[str], rng: random.Random) -> Said:
    """Have one of the voices say the words, at a random speed and pitch."""
    voice, speed, pitch = rng.choice(voices), round(rng.uniform(*_SPEEDS), 2), round(rng.uniform(*_PITCHES), 2)
    return Said(tuple(words), voice, (Speech(" ".join(words), voice, speed, pitch),))


def fsdd_strings(folder: Path, lengths: Sequence[int], rng: random.Random) -> list[Said]:
    """Butt each speaker's clips end to end, in random order, using each once. Speakers come one after another."""
    clips: dict[str, list[tuple[str, Utterance]]] = {}
    for path in audio_files(folder):
        digit, *rest = path.stem.split("_")
        if len(rest) != 2 or digit not in tuple("0123456789"):
            raise InputError(f"{path}: FSDD's recordings are named DIGIT_SPEAKER_NUMBER")
        clips.setdefault(rest[0], []).append((DIGITS[int(digit)], bare_file(path)))
    strings = []
    for speaker, own in sorted(clips.items()):
        rng.shuffle(own)
        while len(own) >= (length := rng.choice(lengths)):
            words, sounds = zip(*(own.pop() for _ in range(length)), strict=True)
            strings.append(Said(words, speaker, sounds))
    return strings
