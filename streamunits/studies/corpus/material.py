"""The stimuli of one trial, together with their vocabulary and test items."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from streamunits.evaluation.english import is_arpabet
from streamunits.evaluation.labelling import english_intruders
from streamunits.formats.lexicon import Lexicon
from streamunits.stimuli.stimulus import Stimulus
from streamunits.stimuli.talker import arpabet
from streamunits.symbols import SILENCE


class ReferentTestItem(NamedTuple):
    """A test item in which a word is heard, and its referent must be chosen from among foils."""

    said: Stimulus
    label: str
    thing: str
    foils: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Material:
    """The stimuli that a trial can present, with their vocabulary and the items of the test."""

    said: list[Stimulus]
    vocabulary: Lexicon  # empty if no pronunciations are known
    english: bool = True  # whether common English words compete with the vocabulary as labels of units
    late_words: tuple[str, ...] = ()
    n_early: int = 0  # the number of utterances that come before the first late word
    ordered: bool = False  # whether every trial hears the corpus in its own order
    named: bool = True  # whether every trial has the same words
    choices: tuple[tuple[Stimulus, Stimulus], ...] = ()  # a two-alternative test, as pairs of a target and a foil
    referent_items: tuple[ReferentTestItem, ...] = ()  # or else a test of word meanings
    response: str = ""  # the metric of the test
    sounds: Mapping[str, str] | None = None  # how the vocabulary's letters are spoken, if they are not ARPAbet
    contents: str = ""  # a hash of the user's stimuli

    @cached_property
    def words(self) -> list[str]:
        """The words of the vocabulary or, with no pronunciations, all that are said."""
        return list(self.vocabulary) or sorted({word for said in self.said for word in said.words})

    @cached_property
    def inventory(self) -> list[str]:
        """The phones from which simulated substitutions and insertions are drawn."""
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
        """A copy in which an artificial language's letters are replaced by their ARPAbet phones."""
        if not (sounds := self.sounds):
            return self

        def spoken(said: Stimulus) -> Stimulus:
            return replace(said, phones=arpabet(said.phones or (), sounds), parts=tuple(map(spoken, said.parts)))

        return replace(
            self,
            said=list(map(spoken, self.said)),
            vocabulary={word: [arpabet(phones, sounds)] for word, [phones] in self.vocabulary.items()},
            choices=tuple((spoken(target), spoken(foil)) for target, foil in self.choices),
            referent_items=tuple(item._replace(said=spoken(item.said)) for item in self.referent_items),
            sounds=None,
        )

    def order(self, rng: random.Random) -> list[int]:
        """Draw the order in which a trial hears the utterances."""
        if self.ordered:
            return list(range(len(self.said)))
        parts = (range(self.n_early), range(self.n_early, len(self.said)))
        return [number for part in parts for number in rng.sample(part, len(part))]
