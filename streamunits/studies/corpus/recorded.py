"""The kinds of corpus that are read from a data set: word clips, recordings and phone transcripts."""

import random
from typing import Literal

from streamunits.corpora import read_whole
from streamunits.corpora.word_clips import Layout, read_word_clips
from streamunits.errors import InputError
from streamunits.formats.lexicon import spelling
from streamunits.stimuli.stimulus import Stimulus
from streamunits.stimuli.strings import LENGTHS, join_clips
from streamunits.studies.corpus.base import Corpus, CorpusWithLexicon, Lengths, RandomCorpus, Words, word_list
from streamunits.studies.corpus.material import Material
from streamunits.studies.paths import Places
from streamunits.studies.sections import Count


class _ClipCorpus(CorpusWithLexicon, RandomCorpus):
    """Clips of single words, joined into strings. Each clip is used once before any is used again."""

    folder: str
    layout: Layout = "auto"
    words: Words | None = None  # only the clips of these words are used
    utterances: Count
    lengths: Lengths = list(LENGTHS)

    def material(self, places: Places, rng: random.Random, variant: int = 0) -> Material:
        """Join the clips into as many strings as were asked for."""
        folder, wanted = places.corpus(self.folder), self.words and set(word_list(self.words))
        clips = [clip for clip in read_word_clips(folder, self.layout) if not wanted or clip.word in wanted]
        said: list[Stimulus] = []
        while len(said) < self.utterances:
            if not (strings := join_clips(clips, self.lengths, rng)):
                raise InputError(f"{folder}: holds too few clips of words by any one speaker")
            said += rng.sample(strings, min(len(strings), self.utterances - len(said)))
        return self._recordings(said, places, True, join_clips(clips, LENGTHS, random.Random(0)) or said)


class Clips(_ClipCorpus):
    """Strings joined from any folder of word clips."""

    kind: Literal["clips"]


class Fsdd(_ClipCorpus):
    """Strings joined from the clips of the Free Spoken Digit Dataset."""

    kind: Literal["fsdd"]
    folder: str = "fsdd/recordings"


class Recorded(CorpusWithLexicon, RandomCorpus):
    """Any transcribed corpus that `learn` reads. `words` selects the utterances that have no other words."""

    kind: Literal["recorded"]
    folder: str
    within: str | None = None  # only the files under a folder of this name are used
    words: Words | None = None
    shuffle: bool = True

    def material(self, places: Places, rng: random.Random, variant: int = 0) -> Material:
        """Read the utterances that have a transcript or word times."""
        corpus, wanted = [], self.words and set(word_list(self.words))
        for item in read_whole(places.corpus(self.folder)):
            words = tuple(map(spelling, item.words or ()))
            if words and (not self.within or self.within.casefold() in map(str.casefold, item.path.parts)):
                corpus.append(Stimulus(words, item.speaker, (item,), id=item.id))
        if not (said := [one for one in corpus if not wanted or wanted.issuperset(one.words)]):
            raise InputError(f"{places.corpus(self.folder)}: has no usable utterance with a transcript or word times")
        return self._recordings(said, places, self.shuffle, corpus)


class Transcript(Corpus):
    """A phone transcript with one utterance on each line, and the true word boundaries marked."""

    kind: Literal["transcript"]
    file: str
    format: Literal["chars", "tagged"] = "chars"
    shuffle: bool = True

    def material(self, places: Places, rng: random.Random, variant: int = 0) -> Material:
        """Read the lines. Each word is named by its phones."""
        lines = read_whole(places.corpus(self.file), self.format)
        said = [
            Stimulus(tuple(map("".join, line.spelled)), phones=line.phones, stress=line.stress, id=line.id)
            for line in lines
            if line.spelled
        ]
        vocabulary = {"".join(word): [word] for line in lines for word in line.spelled or ()}
        if not said:
            raise InputError(f"{places.corpus(self.file)}: has no phones divided into words")
        return Material(said, vocabulary, english=False, ordered=not self.shuffle)
