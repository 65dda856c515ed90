"""A `[corpus]` of the kind "cross_situational": words are heard while referents are seen, and are then tested."""

import random
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal

from streamunits.errors import InputError
from streamunits.files import sha256
from streamunits.formats.trial_orders import parse_order, read_order
from streamunits.stimuli import languages
from streamunits.stimuli.languages import parse_syllables
from streamunits.stimuli.stimulus import with_referents
from streamunits.studies.corpus.artificial import ArtificialCorpus, SyllableStrings
from streamunits.studies.corpus.base import RandomCorpus, ResponseSettings
from streamunits.studies.corpus.material import Material, ReferentTestItem
from streamunits.studies.paths import Places
from streamunits.studies.sections import Seconds

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnpstv" for vowel in "aeiou"]


class CrossSituational(RandomCorpus, ArtificialCorpus):
    """A cross-situational experiment. A word names the referent of the same label, unless `meanings` differs."""

    kind: Literal["cross_situational"]
    order: list[str] | None = None  # one string for each learning trial
    file: str | None = None  # in place of `order`
    condition: str | None = None  # the id of the order to use, if the file has several
    meanings: dict[str, str] = {}
    choices: dict[str, list[str]] = {}  # the things on offer for a word in the test; by default, all
    forms: dict[str, str] = {}  # each word's syllables; by default two are drawn for each participant
    syllables: SyllableStrings = _SYLLABLES
    pause: Seconds = 2.5  # after each word
    fresh: bool = True

    def source(self, places: Places) -> object:
        """Return the hash of the file of trials, if there is one."""
        return sha256(self._path(places)) if self.file else ()

    def material(self, places: Places, rng: random.Random, variant: int = 0) -> Material:
        """Draw the words' syllables, and make the trials and the test.

        Every word whose referent was seen is tested. The items are in numeric order, or else in order of first mention.
        """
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
        heard = {label: self._talker().say((form,), self.pause) for label, form in forms.items()}
        items = []
        for label in labels:
            if (thing := self.meanings.get(label, label)) in seen:
                if not (foils := tuple(dict.fromkeys(own for own in offers.get(label, seen) if own != thing))):
                    raise InputError(f"the test of the word {label!r} has no other thing to choose")
                items.append(ReferentTestItem(replace(heard[label], pause=0.0), label, thing, foils))
        if not items:
            raise InputError("no word has the label of a thing; say under meanings which thing each word names")
        material = self._material(list(forms.values()), [], [], ResponseSettings(), named=bool(self.forms))
        said = [with_referents([heard[word] for word in words], things) for words, things in trials]
        return replace(material, said=said, referent_items=tuple(items))

    def _forms(self, labels: list[str], rng: random.Random) -> list[languages.Syllables]:
        if self.forms:
            return parse_syllables([self.forms[label] for label in labels])
        templates = languages.templates([2] * len(labels))
        assignment = languages.assign_syllables(templates, [own for [own] in parse_syllables(self.syllables, 1)], rng)
        return [tuple(map(assignment.__getitem__, template)) for template in templates]

    def _path(self, places: Places) -> Path:
        return places.beside_or_in_data(self.file or "")
