"""What a model must do to be measured. Our learner, the baselines and a user's own class all meet this protocol.

learn_one(lattice)     required: learn from one piece of speech; if it takes `referents`, it gets the things in view
meaning(lattice)       how strongly the speech evokes each thing: a dict of numbers that are 0 or more
familiarity(lattice)   a finite number, on a log scale, that is higher for a more familiar test item
segment(lattice)       the best path as words: each a `Word`, or just a sequence of phones
units()                the lexicon: each a `Unit`, or just a sequence of phones
temperature            an attribute: how carelessly test items are chosen; 1 if there is none
referent_temperature   an attribute: the same for choices among things
lapse                  an attribute: the share of its choices that are guesses; 0 if there is none
refits                 an attribute: true if `units()` fits the model anew, and so is too slow to call after every piece
divergence             an attribute: the loss of that fit, which a study reports

Only `learn_one` may change the model. Evaluators call a model through `CheckedLearner`, and in no other way.
"""

import hashlib
import inspect
import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain, pairwise
from numbers import Integral, Real
from typing import Any, Literal, Protocol

from streamunits.baselines.segmenter import Segmenter
from streamunits.errors import InputError
from streamunits.evaluation.choices import CHOICE_RULE, require_choice_rule
from streamunits.lattice import Lattice
from streamunits.lattice.rows import PhoneRows
from streamunits.learner import Learner, Unit, Word
from streamunits.lexicon.model import Model
from streamunits.lexicon.unit import string_features
from streamunits.referents import Saliences
from streamunits.symbols import SILENCE

Method = Literal["familiarity", "meaning", "segment", "units"]

# Each family of measures, and the methods of which a model needs one to give it.
MEASURES: dict[str, tuple[Method, ...]] = {
    "choices": ("familiarity",),
    "comprehension": ("meaning",),
    "segmentation": ("segment",),
    "word_errors": ("segment",),
    "units": ("units",),
    "labelling": ("units",),
    "acquisition": ("units", "segment"),
}


class OnlineLearner(Protocol):
    """The required part of the protocol."""

    def learn_one(self, lattice: Lattice, /) -> object:
        """Learn from one piece of speech."""


class CheckedLearner:
    """Any model behind the whole protocol. What it returns is checked, and turned into `Word`s and `Unit`s.

    Wrapping is cheap, holds no state, and may be repeated. `model` is the object that was wrapped. Ask `has` or
    `gives` before calling a method that is optional.

    >>> class Whole:
    ...     def learn_one(self, lattice): ...
    ...     def segment(self, lattice): return [lattice.best_path()]
    >>> learner = CheckedLearner(Whole())
    >>> [word.phones for word in learner.segment(Lattice.from_phones("ab"))]
    [('a', 'b')]
    >>> learner.missing(["choices", "segmentation"])
    {'choices': 'Whole has no familiarity(lattice)'}
    """

    def __init__(self, model: OnlineLearner) -> None:
        self.model: Any = model.model if isinstance(model, CheckedLearner) else model
        self.name = type(self.model).__name__
        if isinstance(self.model, type):
            raise InputError(f"expected a learner, not the class {self.model.__name__} itself")
        if not callable(getattr(self.model, "learn_one", None)):
            raise InputError(f"{self.name} has no learn_one(lattice), which every learner needs")
        # Our own methods return the right types, and can take a lattice's rows in its place. A subclass's may not.
        self._native = type(self.model) is Learner

    def has(self, method: Method) -> bool:
        """Say whether the model has one of the optional methods."""
        return callable(getattr(self.model, method, None))

    def gives(self, measure: str) -> bool:
        """Say whether the model has a method that one of the `MEASURES` can be taken with."""
        return any(map(self.has, MEASURES[measure]))

    def missing(self, measures: Iterable[str] = MEASURES, pronounced: bool = True) -> dict[str, str]:
        """Return those of the `MEASURES` that cannot be taken, each with the reason.

        `pronounced` says whether the true words' pronunciations are known, in the phones that the model hears.
        """
        reasons = {}
        for measure in measures:
            if not self.gives(measure):
                reasons[measure] = self._lacks(*MEASURES[measure])
            elif not pronounced and measure == "labelling":
                reasons[measure] = "the words' pronunciations are not known"
            elif not pronounced and measure == "acquisition" and not self.has("segment"):
                reasons[measure] = f"the words' pronunciations are not known, and {self._lacks('segment')}"
        return reasons

    def choice_rule(self, among_things: bool = False) -> dict[str, float]:
        """Return the `temperature` and the `lapse` of the model's choices between test items, or else among things."""
        rule = {name: getattr(self.model, name, default) for name, default in CHOICE_RULE.items()}
        if among_things:
            rule["temperature"] = getattr(self.model, "referent_temperature", 1.0)
        require_choice_rule(**rule, owner=f"{self.name}.")
        return {name: float(value) for name, value in rule.items()}

    @property
    def refits(self) -> bool:
        """Whether each call of `units` fits the model anew."""
        return getattr(self.model, "refits", False) is True

    @property
    def divergence(self) -> float | None:
        """The loss of the latest fit, if the model refits and gives one."""
        loss = getattr(self.model, "divergence", math.nan)
        return float(loss) if self.refits and _is_finite(loss) else None

    @property
    def teaches(self) -> bool:
        """Whether the model's words can teach a recogniser, as ours can when it finds its own number of units."""
        return callable(getattr(self.model, "sure_words", None)) and getattr(self.model, "n_units", "auto") == "auto"

    @cached_property
    def takes_referents(self) -> bool:
        """Whether the model's `learn_one` has that argument."""
        return "referents" in inspect.signature(self.model.learn_one).parameters

    def learn_one(self, lattice: Lattice, referents: Saliences | None = None) -> None:
        """Learn from one piece of speech, and from the things in view if the model takes them."""
        if referents and self.takes_referents:
            self.model.learn_one(lattice, referents=dict(referents))
        else:
            self.model.learn_one(lattice)

    def meaning(self, lattice: Lattice) -> Mapping[str, float]:
        """Return how strongly the speech evokes each thing."""
        evoked = self._call("meaning", lattice)
        if not (self._native or (isinstance(evoked, Mapping) and _are_weights(evoked.values()))):
            raise self._refusal("meaning", evoked, "a dict of things, with strengths that are 0 or more")
        return evoked

    def familiarity(self, lattice: Lattice) -> float:
        """Return the model's score for a test item."""
        score = self._call("familiarity", lattice)
        if not _is_finite(score):
            raise self._refusal("familiarity", score, "a finite number")
        return float(score)

    def segment(self, lattice: Lattice | PhoneRows, referents: Saliences | None = None) -> list[Word]:
        """Divide the best path into words. Only our own learner is shown the things in view for that.

        A word that is given as phones takes their times. It is its own unit, numbered by `string_number`, and so is
        a `Word` with no unit from a model that has no `units()`.
        """
        if self._native or isinstance(lattice, PhoneRows):
            return self.model.segment(lattice, referents)
        items = self._items("segment", self._call("segment", lattice))
        if items and all(isinstance(item, Word) for item in items):
            return list(map(self._checked_word, items))
        path = lattice.best_path()
        inventory = frozenset(lattice.phones)
        strings = [phones for item in items if (phones := self._phones("segment", item, inventory))]
        if [phone for phones in strings for phone in phones] != path:
            raise self._refusal("segment", items, f"words that together make up the best path, {reprlib.repr(path)}")
        spans, cuts = lattice.best_spans(), pairwise([0, *accumulate(map(len, strings))])
        return [
            Word(phones, string_number(phones), spans[start][0], spans[end - 1][1])
            for phones, (start, end) in zip(strings, cuts, strict=True)
        ]

    def units(self) -> list[Unit]:
        """Return the lexicon. Units that are given as phones are made by `string_unit`, and weigh the same."""
        if self._native:
            return self.model.units()
        entries = self.lexicon()
        return [entry if isinstance(entry, Unit) else string_unit(entry, 1 / len(entries)) for entry in entries]

    def lexicon(self) -> list[Unit | tuple[str, ...]]:
        """Return what `units()` gives, checked and without repeats. Strings of phones are left as they are."""
        items = self._items("units", self._call("units"))
        if set(map(type, items)) <= {tuple, list} and _are_plain(chain.from_iterable(items)):  # usual, and quick
            return list(dict.fromkeys(filter(None, map(tuple, items))))
        if not all(isinstance(item, Unit) for item in items):
            return list(dict.fromkeys(phones for item in items if (phones := self._phones("units", item))))
        for unit in items:
            weights = unit.features.values() if isinstance(unit.features, Mapping) else [math.nan]
            if not (isinstance(unit.number, Integral) and _is_weight(unit.weight) and _are_weights(weights)):
                raise self._refusal("units", unit, "a Unit with a whole number, and weights that are 0 or more")
        if len({unit.number for unit in items}) < len(items):
            raise self._refusal("units", [unit.number for unit in items], "units with different numbers")
        return items

    def strings(self) -> dict[int, tuple[str, ...]] | None:
        """Return the phones of each unit, by number, if the model is a baseline whose units are no more than those."""
        own = isinstance(self.model, Segmenter) and type(self.model).units is Segmenter.units
        return self.model.spellings() if own else None

    def growing_model(self) -> Model | None:
        """Return what `units()` is read from, if the model is our learner and finds its own number of units."""
        return self.model._units.model if self._native and self.model.n_units == "auto" else None

    def kept_form(self, lattice: Lattice) -> Lattice | PhoneRows:
        """Return the least that must be kept of a lattice for `segment` to be given it again."""
        return PhoneRows.of(lattice) if self._native else lattice

    def _call(self, method: Method, *arguments: object) -> Any:
        if not self.has(method):
            raise InputError(self._lacks(method))
        return getattr(self.model, method)(*arguments)

    def _items(self, method: Method, returned: Any) -> list[Any]:
        if isinstance(returned, str | bytes) or not isinstance(returned, Iterable):
            raise self._refusal(method, returned, "a list of words")
        return list(returned)

    def _phones(self, method: Method, item: Any, inventory: frozenset[str] = frozenset()) -> tuple[str, ...]:
        """Read a word, and drop its silences. Text is phones with spaces between, or else one phone a character."""
        if isinstance(item, str):
            phones: tuple[Any, ...] = tuple(
                item.split() if " " in item or item in inventory or item == SILENCE else item
            )
        else:
            phones = tuple(item) if isinstance(item, Iterable) and not isinstance(item, Mapping | set) else (None,)
        if not all(isinstance(phone, str) for phone in phones):
            raise self._refusal(method, item, "a sequence of phones for each word")
        return tuple(phone for phone in phones if phone != SILENCE) if SILENCE in phones else phones

    def _checked_word(self, word: Word) -> Word:
        phones, unit = self._phones("segment", word.phones), word.unit
        if not (phones and isinstance(unit, Integral | None) and _is_finite(word.start) and _is_finite(word.end)):
            raise self._refusal("segment", word, "a Word with phones, a unit's number or None, and finite times")
        if unit is None and not self.has("units"):
            unit = string_number(phones)
        return Word(phones, unit, word.start, word.end)

    def _lacks(self, *methods: Method) -> str:
        calls = (method + ("()" if method == "units" else "(lattice)") for method in methods)
        return f"{self.name} has no {' or '.join(calls)}"

    def _refusal(self, method: Method, returned: object, expected: str) -> InputError:
        shown = " ".join(reprlib.repr(returned).split())
        return InputError(f"{self.name}.{method} gave {shown}, where it must give {expected}")


@lru_cache(maxsize=65_536)
def string_number(phones: tuple[str, ...]) -> int:
    """Number a string of phones by its hash, so that it is the same unit whenever and wherever it is met."""
    return int.from_bytes(hashlib.blake2b(" ".join(phones).encode("utf-8", "replace"), digest_size=7).digest())


def string_unit(phones: Sequence[str], weight: float = 0.0) -> Unit:
    """Return the unit that is just this string. Its features are the string's counts of phones and adjacent pairs."""
    return Unit(string_number(tuple(phones)), tuple(phones), weight, string_features(phones))


def _are_plain(phones: Iterable[Any]) -> bool:
    """Say whether these are all names of phones, and none is silence."""
    try:
        names = set(phones)
    except TypeError:
        return False
    return SILENCE not in names and all(isinstance(name, str) for name in names)


def _is_finite(value: Any) -> bool:
    return isinstance(value, float | Real) and math.isfinite(value)


def _is_weight(value: Any) -> bool:
    return _is_finite(value) and value >= 0


def _are_weights(values: Any) -> bool:
    try:
        return math.isfinite(sum(values)) and min(values, default=0) >= 0
    except TypeError:
        return False
