"""Generate strings of words, either spoken by synthetic voices or joined from clips of single words."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from streamunits.corpora.folders import bare_file
from streamunits.corpora.word_clips import WordClip, read_word_clips
from streamunits.errors import InputError
from streamunits.formats.lexicon import Lexicon
from streamunits.formats.utterance import Utterance
from streamunits.stimuli.stimulus import Stimulus
from streamunits.stimuli.synthesis import Speech

LENGTHS = (2, 3, 4, 5, 7)  # equally likely, they give the 4.2 words of an utterance of TI-Digits

_SPEEDS, _PITCHES = (0.8, 1.1), (0.93, 1.07)


def spoken(words: Sequence[str], voices: Sequence[str], rng: random.Random) -> Stimulus:
    """Return the words as spoken by a random one of the voices, at a random speed and pitch."""
    voice, speed, pitch = rng.choice(voices), round(rng.uniform(*_SPEEDS), 2), round(rng.uniform(*_PITCHES), 2)
    return Stimulus(tuple(words), voice, (Speech(" ".join(words), voice, speed, pitch),))


def fsdd_strings(folder: Path, lengths: Sequence[int], rng: random.Random) -> list[Stimulus]:
    """Join all the clips of a folder such as FSDD's."""
    return join_clips(read_word_clips(folder), lengths, rng)


def join_clips(word_clips: Sequence[WordClip], lengths: Sequence[int], rng: random.Random) -> list[Stimulus]:
    """Join each speaker's clips into strings, in random order, using each clip once. Speakers come in turn."""
    clips: dict[str, list[tuple[str, Utterance]]] = {}
    for clip in word_clips:
        clips.setdefault(clip.speaker, []).append((clip.word, bare_file(clip.path)))
    strings = []
    for speaker, own in sorted(clips.items()):
        rng.shuffle(own)
        while len(own) >= (length := rng.choice(lengths)):
            words, sounds = zip(*(own.pop() for _ in range(length)), strict=True)
            strings.append(Stimulus(words, speaker or None, sounds, joined=True))
    return strings


def draw_distinct_words(lexicon: Lexicon, n_words: int, rng: random.Random) -> list[str]:
    """Draw words that have at least three phones and no homophone in the lexicon."""
    uses = Counter(variant for variants in lexicon.values() for variant in variants)
    words = sorted(word for word, variants in lexicon.items() if all(len(v) > 2 and uses[v] == 1 for v in variants))
    if n_words > len(words):
        raise InputError(f"at most {len(words)} words can be drawn; list them instead")
    return rng.sample(words, n_words)
