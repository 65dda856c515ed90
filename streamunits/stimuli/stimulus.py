"""One utterance of an experiment or a corpus, as sounds, phones or lattices."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

from streamunits.formats.alignments import Alignment, Interval
from streamunits.formats.utterance import Utterance
from streamunits.lattice import Lattice
from streamunits.lattice.graph import PHONES_PER_SECOND
from streamunits.referents import saliences
from streamunits.stimuli.synthesis import Speech


@dataclass(frozen=True)
class Stimulus:
    """An utterance to present: its words, and the sounds, phones or lattices that realise them."""

    words: tuple[str, ...]
    speaker: str | None = None
    sounds: tuple[Speech | Utterance, ...] = ()
    phones: tuple[str, ...] | None = None  # None means those of the words in the lexicon
    phones_per_second: float = PHONES_PER_SECOND
    pause: float | None = None  # the seconds of silence after it, in an experiment, where that is known
    joined: bool = False  # whether each sound is a clip of one of the words
    stress: tuple[int, ...] | None = None  # of each of the `phones`
    id: str = ""  # in the corpus that it was read from
    referents: tuple[tuple[str, float], ...] = ()  # the things in view, with their saliences
    parts: tuple["Stimulus", ...] = ()  # stimuli that are decoded separately and then joined into one lattice
    # Only for a stimulus that was read from a user's file:
    name: str = ""
    lattices: tuple[Lattice, ...] = ()  # in place of sounds or phones
    spelled: tuple[tuple[str, ...], ...] | None = None  # the phones of each word

    @property
    def title(self) -> str:
        """The name by which tables refer to it."""
        return self.name or " ".join(self.words)

    def times(self) -> Alignment | None:
        """Return when the words are said in the sounds, if that is known."""
        recordings = [sound for sound in self.sounds if isinstance(sound, Utterance)]
        if not self.joined:
            return recordings[0].times if recordings else None
        spans = pairwise(accumulate((clip.audio().seconds for clip in recordings), initial=0.0))
        return Alignment(tuple(Interval(*span, word) for span, word in zip(spans, self.words, strict=True)))


def with_referents(words: list[Stimulus], things: list[str]) -> Stimulus:
    """Return one cross-situational learning trial: words that are said in turn while referents are in view."""
    return Stimulus(
        tuple(word.words[0] for word in words),
        words[0].speaker,
        tuple(word.sounds[0] for word in words),
        parts=tuple(words),
        referents=tuple(saliences(things).items()),
    )
