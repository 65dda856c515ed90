"""What all kinds of artificial language share: the settings for how they are spoken."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, ClassVar

from pydantic import Field

from streamunits.formats.transcripts import split_characters
from streamunits.stimuli.languages import Syllables
from streamunits.stimuli.talker import StressPosition, Talker
from streamunits.studies.corpus.base import Corpus, ResponseSettings
from streamunits.studies.corpus.material import Material
from streamunits.studies.sections import Seconds

SyllableStrings = Annotated[
    list[Annotated[str, Field(pattern=r"\S", max_length=200)]], Field(min_length=1, max_length=200)
]


class ArtificialCorpus(Corpus):
    """The settings for how an artificial language is presented, as phones or as speech."""

    synthetic: ClassVar[bool] = True

    pause: Seconds = 0.5  # after each sentence
    syllable_seconds: Annotated[float, Field(ge=0.05, le=5)] = 0.25
    voice: str = "flite:slt"
    sounds: dict[str, str] = {}
    stress: StressPosition | None = None  # which syllable of each word is stressed

    def _material(
        self,
        words: Sequence[Syllables],
        sentences: Sequence[tuple[Sequence[Syllables], float]],
        pairs: Sequence[tuple[Syllables, Syllables]],
        test: ResponseSettings,
        named: bool,
    ) -> Material:
        """Make material from sentences, each with the pause after it, and pairs of a target and a foil."""
        said = cache((talker := self._talker()).say)
        return Material(
            [said(tuple(sentence), pause) for sentence, pause in sentences],
            {"".join(word): [split_characters("".join(word))] for word in words},
            english=False,
            ordered=True,
            named=named,
            choices=tuple((said((target,), 0, False), said((foil,), 0, False)) for target, foil in pairs),
            response=test.metric,
            sounds=talker.letter_sounds,
        )

    def _talker(self) -> Talker:
        return Talker(self.voice, self.syllable_seconds, self.sounds, self.stress)
