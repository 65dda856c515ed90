"""A `[corpus]` of the kind "published": an artificial language as its authors gave it to their participants."""

import random
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from streamunits.errors import InputError
from streamunits.files import sha256
from streamunits.formats.stimulus_sets import StimulusSet, read_stimulus_sets, unspaced
from streamunits.stimuli.languages import Syllables, divide
from streamunits.studies.corpus.artificial import ArtificialCorpus
from streamunits.studies.corpus.base import ResponseSettings
from streamunits.studies.corpus.material import Material
from streamunits.studies.paths import Places, matching

Letters = Annotated[str, Field(pattern=r"\S", max_length=200), AfterValidator(unspaced)]
Written = Annotated[list[Letters], Field(min_length=1, max_length=200)]


class PublishedTest(ResponseSettings):
    """Targets and foils in the file's own characters. Either alone selects among the file's pairs."""

    targets: Written | None = None
    foils: Written | None = None


class Published(ArtificialCorpus):
    """Sets of stimuli that are read from files. Trial n takes set n, and after the last set they start again."""

    kind: Literal["published"]
    file: str  # or a pattern of names
    condition: str | None = None  # only the sets of this condition are used
    words: Written | None = None  # needed only for a bare stream, which does not list its words
    syllables: dict[Letters, Letters] = {}  # how the file's characters are spelled; by default, as themselves
    test: PublishedTest = PublishedTest()

    def variant(self, places: Places, number: int) -> int:
        """Return the index of the set that a trial hears."""
        return (number - 1) % len(self._sets(places))

    def source(self, places: Places) -> object:
        """Return the hashes of the files."""
        return _read(self.file, self.condition, places)[1]

    def material(self, places: Places, rng: random.Random, variant: int = 0) -> Material:
        """Translate one set from the file's characters into syllables, and divide its sentences into words."""
        sets = self._sets(places)
        try:
            return self._spelled(sets[variant], named=len({own.lexicon for own in sets}) == 1)
        except InputError as error:
            raise InputError(f"{sets[variant].place}: {error}") from error

    def _sets(self, places: Places) -> Sequence[StimulusSet]:
        return _read(self.file, self.condition, places)[0]

    def _spelled(self, stimuli: StimulusSet, named: bool) -> Material:
        if bool(stimuli.lexicon) == bool(self.words):
            raise InputError("it lists its own words, so leave corpus.words out" if self.words else _NO_WORDS)
        written = list(stimuli.lexicon) or self.words or []
        pairs = self._pairs(written, stimuli.test)
        strings = dict.fromkeys([*written, *(string for pair in pairs for string in pair)])
        parts = {
            string: divide(string, self.syllables, "under corpus.syllables") if self.syllables else list(string)
            for string in strings
        }
        spellings: dict[str, str] = {}
        for part in (part for own in parts.values() for part in own):
            if spellings.setdefault(letters := self.syllables.get(part, part), part) != part:
                raise InputError(f"corpus.syllables spells both {spellings[letters]!r} and {part!r} as {letters!r}")
        spelled: dict[str, Syllables] = {
            string: tuple(self.syllables.get(part, part) for part in own) for string, own in parts.items()
        }
        pause = self.pause * (len(stimuli.sentences) > 1)
        return self._material(
            [spelled[word] for word in written],
            [
                ([spelled[word] for word in divide(line, written, "among the words")], pause)
                for line in stimuli.sentences
            ],
            [(spelled[target], spelled[foil]) for target, foil in pairs],
            self.test,
            named,
        )

    def _pairs(self, words: list[str], own: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        """Return the test's targets and foils: all combinations of those given, or a selection of the file's own."""
        targets, foils = self.test.targets or [], self.test.foils or []
        if foils and (targets or not own):
            return list(product(targets or words, foils))
        pairs = [
            (target, foil) for target, foil in own if target in (targets or [target]) and foil in (foils or [foil])
        ]
        if absent := {*targets, *foils} - {string for pair in pairs for string in pair}:
            raise InputError(f"none of its test items has {min(absent)!r}; give both test.targets and test.foils")
        return pairs


_NO_WORDS = "it has no line that begins with 'Lexicon:'; if it is a bare stream, list its words as corpus.words"


@lru_cache(maxsize=64)
def _read(pattern: str, condition: str | None, places: Places) -> tuple[list[StimulusSet], list[str]]:
    """Return the sets of a condition, and the hashes of their files."""
    files = [_read_file(places.corpus(name), places.run) for name in matching(places.data or Path(), pattern)]
    sets = [one for own, _ in files for one in own]
    conditions = list(dict.fromkeys(one.condition for one in sets))
    if condition not in conditions and (condition or len(conditions) > 1):
        known = ", ".join(filter(None, conditions))
        raise InputError(f"{pattern}: corpus.condition must be {f'one of {known}' if known else 'left out'}")
    return [one for one in sets if condition is None or one.condition == condition], [hashed for _, hashed in files]


@lru_cache(maxsize=4)
def _read_file(path: Path, run: str) -> tuple[list[StimulusSet], str]:
    return read_stimulus_sets(path), sha256(path)
