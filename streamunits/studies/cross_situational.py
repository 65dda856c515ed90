"""A `[corpus]` of the kind "cross_situational": words are heard while things are seen, and each is then pointed at."""

import random
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal

from streamunits.errors import InputError
from streamunits.files import sha256
from streamunits.formats.trial_orders import parse_order, read_order
from streamunits.referents import saliences
from streamunits.stimuli import languages
from streamunits.stimuli.strings import Said
from streamunits.studies.corpus import Drawn, Material, Pointing, Responding
from streamunits.studies.language import Artificial, Strings, syllables_of
from streamunits.studies.settings import Places, Seconds

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnpstv" for vowel in "aeiou"]


class CrossSituational(Drawn, Artificial):
    """A word means the thing with the same label, unless `meanings` says otherwise."""

    kind: Literal["cross_situational"]
    order: list[str] | None = None  # a trial in each string
    file: str | None = None  # in place of that
    condition: str | None = None  # of a file that has several
    meanings: dict[str, str] = {}
    choices: dict[str, list[str]] = {}  # the things on offer for a word in the test; by default, all
    forms: dict[str, str] = {}  # each word's syllables; by default two are drawn for each participant
    syllables: Strings = _SYLLABLES
    pause: Seconds = 2.5  # after each word
    fresh: bool = True

    def source(self, places: Places) -> object:
        """Return the hash of its file."""
        return sha256(self._path(places)) if self.file else ()

    def material(self, places: Places, rng: random.Random, edition: int = 0) -> Material:
        """Give the words their forms. Those whose things were seen are the items, by number or as first heard."""
        if (self.order is None) == (self.file is None):
            raise InputError("a cross-situational corpus needs either order or file")
        order = read_order(self._path(places), self.condition) if self.file else parse_order(self.order or [], "order")
        trials = [(words, things or [self.meanings.get(own, own) for own in words]) for words, things in order.trials]
        labels, seen = (list(dict.fromkeys(chain(*side))) for side in zip(*trials, strict=True))
        labels = sorted(labels, key=int) if all(map(str.isdecimal, labels)) else labels
        offers = order.choices | self.choices
        if unknown := {*self.meanings, *self.forms, *offers} - set(labels):
            raise InputError(f"the word {min(unknown)!r} is in no trial")
        if self.forms and (lacking := set(labels) - self.forms.keys()):
            raise InputError(f"forms must give every word, but lacks {min(lacking)!r}")
        forms = dict(zip(labels, self._forms(labels, rng), strict=True))
        heard = {label: self._said((form,), self.pause) for label, form in forms.items()}
        items = []
        for label in labels:
            if (thing := self.meanings.get(label, label)) in seen:
                if not (foils := tuple(dict.fromkeys(own for own in offers.get(label, seen) if own != thing))):
                    raise InputError(f"the test of the word {label!r} has no other thing to choose")
                items.append(Pointing(replace(heard[label], pause=0.0), label, thing, foils))
        if not items:
            raise InputError("no word has the label of a thing; say under meanings which thing each word names")
        material = self._material(list(forms.values()), [], [], Responding(), named=bool(self.forms))
        said = [_trial([heard[word] for word in words], things) for words, things in trials]
        return replace(material, said=said, pointing=tuple(items))

    def _forms(self, labels: list[str], rng: random.Random) -> list[languages.Syllables]:
        if self.forms:
            return syllables_of([self.forms[label] for label in labels])
        templates = languages.templates([2] * len(labels))
        casting = languages.cast(templates, [own for [own] in syllables_of(self.syllables, 1)], rng)
        return [tuple(map(casting.__getitem__, template)) for template in templates]

    def _path(self, places: Places) -> Path:
        return places.beside_or_in_data(self.file or "")


def _trial(words: list[Said], things: list[str]) -> Said:
    return Said(
        tuple(word.words[0] for word in words),
        words[0].speaker,
        tuple(word.sounds[0] for word in words),
        parts=tuple(words),
        referents=tuple(saliences(things).items()),
    )
