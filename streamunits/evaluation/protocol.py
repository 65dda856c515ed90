"""The protocol that a model must follow to be measured. Our learner, the baselines and users' classes all follow it.

learn_one(lattice)     Required. Learns from one piece of speech. If it takes `referents`, it gets the things in view.
meaning(lattice)       How strongly the speech evokes each referent, as a dict of numbers that are 0 or more.
familiarity(lattice)   A finite number, on a log scale, that is higher for a more familiar test item.
segment(lattice)       The best path as words. Each is a `Word`, or just a sequence of phones.
units()                The lexicon. Each entry is a `Unit`, or just a sequence of phones.

These attributes are optional too.

temperature            The softmax temperature of choices between test items. The default is 1.
referent_temperature   The softmax temperature of choices among referents. The default is 1.
lapse                  The fraction of choices that are random guesses. The default is 0.
refits                 True if `units()` fits the model again, and so is too slow to call after every piece.
divergence             The loss of that fit, which a study reports.

Only `learn_one` may change the model. Evaluators call a model only through `CheckedLearner`.
"""

import inspect
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, Protocol

from streamunits.baselines.segmenter import Segmenter
from streamunits.behaviour.choices import CHOICE_RULE, require_choice_rule
from streamunits.errors import InputError
from streamunits.evaluation.string_units import string_unit
from streamunits.evaluation.validation import (
    checked_familiarity,
    checked_lexicon,
    checked_meaning,
    checked_segmentation,
    is_finite,
)
from streamunits.lattice import Lattice
from streamunits.lattice.rows import PhoneRows
from streamunits.learner import Learner, Unit, Word
from streamunits.lexicon.model import Model
from streamunits.referents import Saliences

Method = Literal["familiarity", "meaning", "segment", "units"]

# Each family of measures can be taken if the model has at least one of these methods.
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
    """A wrapper that gives any model the whole protocol, and checks and converts what the model returns.

    Wrapping is cheap, holds no state, and may be repeated. `model` is the object that was wrapped. Ask `has` or
    `gives` before calling an optional method.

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
        # `Learner` needs no checks, and its `segment` accepts `PhoneRows`. Neither can be assumed of a subclass.
        self._native = type(self.model) is Learner

    @classmethod
    def of(cls, model: OnlineLearner) -> "CheckedLearner":
        """Wrap a model, unless it is wrapped already."""
        return model if isinstance(model, cls) else cls(model)

    def has(self, method: Method) -> bool:
        """Return whether the model has one of the optional methods."""
        return callable(getattr(self.model, method, None))

    def gives(self, measure: str) -> bool:
        """Return whether the model has a method with which this one of the `MEASURES` can be taken."""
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
        """Return the `temperature` and `lapse` rate of the model's choices between test items, or among referents."""
        owner = self.model.choice_rule if self._native else self.model
        rule = {name: getattr(owner, name, default) for name, default in CHOICE_RULE.items()}
        if among_things:
            rule["temperature"] = getattr(owner, "referent_temperature", 1.0)
        require_choice_rule(**rule, owner=f"{self.name}.")
        return {name: float(value) for name, value in rule.items()}

    @property
    def refits(self) -> bool:
        """Whether each call of `units` fits the model again."""
        return getattr(self.model, "refits", False) is True

    @property
    def divergence(self) -> float | None:
        """The loss of the latest fit, if the model refits and gives one."""
        loss = getattr(self.model, "divergence", math.nan)
        return float(loss) if self.refits and is_finite(loss) else None

    @property
    def teaches(self) -> bool:
        """Whether the model's words can supervise a recogniser's adaptation, as those of `Learner("auto")` can."""
        return callable(getattr(self.model, "sure_words", None)) and getattr(self.model, "n_units", "auto") == "auto"

    @cached_property
    def takes_referents(self) -> bool:
        """Whether the model's `learn_one` has an argument named `referents`."""
        return "referents" in inspect.signature(self.model.learn_one).parameters

    def learn_one(self, lattice: Lattice, referents: Saliences | None = None) -> None:
        """Learn from one piece of speech, and from the things in view if the model takes them."""
        if referents and self.takes_referents:
            self.model.learn_one(lattice, referents=dict(referents))
        else:
            self.model.learn_one(lattice)

    def meaning(self, lattice: Lattice) -> Mapping[str, float]:
        """Return how strongly the speech evokes each referent."""
        evoked = self._call("meaning", lattice)
        return evoked if self._native else checked_meaning(f"{self.name}.meaning", evoked)

    def familiarity(self, lattice: Lattice) -> float:
        """Return the model's score for a test item."""
        return checked_familiarity(f"{self.name}.familiarity", self._call("familiarity", lattice))

    def segment(self, lattice: Lattice | PhoneRows, referents: Saliences | None = None) -> list[Word]:
        """Divide the best path into words. Only our own `Learner` is shown the `referents` while it does so."""
        if self._native or isinstance(lattice, PhoneRows):
            return self.model.segment(lattice, referents)
        return checked_segmentation(f"{self.name}.segment", self._call("segment", lattice), lattice, self.has("units"))

    def units(self) -> list[Unit]:
        """Return the lexicon. Units that are given as phones are made by `string_unit`, with equal weights."""
        if self._native:
            return self.model.units()
        entries = self.lexicon()
        return [entry if isinstance(entry, Unit) else string_unit(entry, 1 / len(entries)) for entry in entries]

    def lexicon(self) -> list[Unit | tuple[str, ...]]:
        """Return what `units()` gives, checked and without repeats. Strings of phones are left as they are."""
        return checked_lexicon(f"{self.name}.units", self._call("units"))

    def strings(self) -> dict[int, tuple[str, ...]] | None:
        """Return the phones of each unit, by number, if the model is a baseline whose units are plain strings."""
        own = isinstance(self.model, Segmenter) and type(self.model).units is Segmenter.units
        return self.model.spellings() if own else None

    def growing_model(self) -> Model | None:
        """Return the lexicon model that `units()` reads, if this is a `Learner` that finds its own number of units."""
        return self.model._units.model if self._native and self.model.n_units == "auto" else None

    def kept_form(self, lattice: Lattice | PhoneRows) -> Lattice | PhoneRows:
        """Return the smallest form of a lattice that `segment` accepts, for keeping it to segment again."""
        return PhoneRows.of(lattice) if self._native and isinstance(lattice, Lattice) else lattice

    def _call(self, method: Method, *arguments: object) -> Any:
        if not self.has(method):
            raise InputError(self._lacks(method))
        return getattr(self.model, method)(*arguments)

    def _lacks(self, *methods: Method) -> str:
        calls = (method + ("()" if method == "units" else "(lattice)") for method in methods)
        return f"{self.name} has no {' or '.join(calls)}"
