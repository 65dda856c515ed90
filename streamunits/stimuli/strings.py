"""Corpora of connected words that are made on the spot: spoken by synthetic voices, or joined from clips of words."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from streamunits.corpora.folders import bare_file
from streamunits.corpora.word_clips import WordClip, read_word_clips
from streamunits.formats.alignments import Alignment, Interval
from streamunits.formats.utterance import Utterance
from streamunits.lattice.graph import PHONES_PER_SECOND, Lattice
from streamunits.stimuli.synthesis import Speech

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
    pause: float | None = None  # the seconds of silence after it, in an experiment, where that is known
    joined: bool = False  # whether each sound is a clip of one of the words
    stress: tuple[int, ...] | None = None  # of each of the `phones`
    id: str = ""  # in the corpus that it was read from
    referents: tuple[tuple[str, float], ...] = ()  # the things in view, with their saliences
    parts: tuple["Said", ...] = ()  # which are heard one by one, and reach the learner as one lattice
    # Only for a stimulus that was read from a user's file:
    name: str = ""
    lattices: tuple[Lattice, ...] = ()  # in place of sounds or phones
    spelled: tuple[tuple[str, ...], ...] | None = None  # the phones of each word

    @property
    def title(self) -> str:
        """What tables call it."""
        return self.name or " ".join(self.words)

    def times(self) -> Alignment | None:
        """Return when the words are said in the sounds, if that is known."""
        recordings = [sound for sound in self.sounds if isinstance(sound, Utterance)]
        if not self.joined:
            return recordings[0].times if recordings else None
        spans = pairwise(accumulate((clip.audio().seconds for clip in recordings), initial=0.0))
        return Alignment(tuple(Interval(*span, word) for span, word in zip(spans, self.words, strict=True)))


def spoken(words: Sequence[str], voices: Sequence[str], rng: random.Random) -> Said:
    """Have one of the voices say the words, at a random speed and pitch."""
    voice, speed, pitch = rng.choice(voices), round(rng.uniform(*_SPEEDS), 2), round(rng.uniform(*_PITCHES), 2)
    return Said(tuple(words), voice, (Speech(" ".join(words), voice, speed, pitch),))


def fsdd_strings(folder: Path, lengths: Sequence[int], rng: random.Random) -> list[Said]:
    """Join all the clips of a folder such as FSDD's."""
    return join_clips(read_word_clips(folder), lengths, rng)


def join_clips(word_clips: Sequence[WordClip], lengths: Sequence[int], rng: random.Random) -> list[Said]:
    """Butt each speaker's clips end to end, in random order, using each once. Speakers come one after another."""
    clips: dict[str, list[tuple[str, Utterance]]] = {}
    for clip in word_clips:
        clips.setdefault(clip.speaker, []).append((clip.word, bare_file(clip.path)))
    strings = []
    for speaker, own in sorted(clips.items()):
        rng.shuffle(own)
        while len(own) >= (length := rng.choice(lengths)):
            words, sounds = zip(*(own.pop() for _ in range(length)), strict=True)
            strings.append(Said(words, speaker or None, sounds, joined=True))
    return strings
