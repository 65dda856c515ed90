"""The `[learners]` section of a study file. Each entry has a `kind`, which names a class, and its arguments."""

import inspect
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, reduce
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, cast, get_type_hints

from pydantic import TypeAdapter, ValidationError

from streamunits.behaviour.choices import CHOICE_RULE, require_choice_rule
from streamunits.errors import InputError
from streamunits.evaluation.protocol import CheckedLearner
from streamunits.studies.user_code import UserCode

SHORT_NAMES = {
    "streamunits": "streamunits:Learner",
    "human": "streamunits:Learner.human",
    "batch": "streamunits.baselines:BatchRecipe",
    "minibatch_nmf": "streamunits.baselines:MiniBatchNMF",
    "gap_encoder": "streamunits.baselines:GapEncoder",
    "shuffled": "streamunits.baselines:Shuffled",
    "transitional_probability": "streamunits.baselines:TransitionalProbability",
    "parser": "streamunits.baselines:Parser",
    "unigram": "streamunits.baselines:Unigram",
    "puddle": "streamunits.baselines:Puddle",
    "dibs": "streamunits.baselines:DiBS",
    "tracx": "streamunits.baselines:Tracx",
    "fazly": "streamunits.baselines:Fazly",
    "kachergis": "streamunits.baselines:Kachergis",
    "propose_but_verify": "streamunits.baselines:ProposeButVerify",
}

_MODULE_AND_CLASS = re.compile(r"(\w+(?:\.\w+)*):(\w+(?:\.\w+)*)")


class _Signature(NamedTuple):
    defaults: dict[str, Any]  # of its named arguments, and of its base classes' if it has `**kwargs`
    has_kwargs: bool
    takes_any: bool  # whether it and all its base classes have `**kwargs`, so that any keyword is accepted


@dataclass(frozen=True, repr=False)
class LearnerKind:
    """A class of learners, or a function that makes them.

    Its `repr` includes a hash of the user's source code, so that saved trials are not reused after an edit.
    """

    name: str  # as in the study file
    code: UserCode | None = None  # None for a built-in kind

    @classmethod
    def named(cls, name: object, folder: Path) -> "LearnerKind":
        """Find a short name's class, or `module:Class` with the module in `folder` or installed."""
        if not (isinstance(name, str) and (parts := _MODULE_AND_CLASS.fullmatch(SHORT_NAMES.get(name, name)))):
            raise InputError(
                f'a learner\'s kind is one of {", ".join(SHORT_NAMES)}, or "module:Class" for your own, not {name!r}'
            )
        module = parts[1].removesuffix(".py")
        return cls(name, None if module.partition(".")[0] == "streamunits" else UserCode.of(module, folder))

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"LearnerKind({self.name!r}, {self.code and self.code.digest()})"

    def running(self) -> AbstractContextManager[None]:
        """Return the context within which its learners must be used."""
        return self.code.running() if self.code else nullcontext()

    def settings(self) -> dict[str, Any]:
        """Return the settings that the class accepts, and those of the choice rule, with their defaults."""
        return CHOICE_RULE | {name: value for name, value in self._signature().defaults.items() if name != "seed"}

    def takes(self, setting: str) -> bool:
        """Say whether this kind accepts a setting that a condition gives to all its learners."""
        return setting not in ("kind", "seed") and (setting in self.settings() or self._signature().takes_any)

    def make(self, settings: dict[str, Any], n_words: int, seed: int) -> CheckedLearner:
        """Make a learner, after checking its settings.

        `n_units = "vocabulary"` stands for `n_words`. It is the default if the class requires `n_units`.
        """
        signature, known = self._signature(), self.settings()
        if unknown := [name for name in settings if name == "seed" or not (name in known or signature.has_kwargs)]:
            others = "it comes from the study's seed" if "seed" in unknown else f"it has {', '.join(known) or 'none'}"
            raise InputError(f"{self} has no setting {'seed' if 'seed' in unknown else min(unknown)!r}; {others}")
        arguments = dict(settings)
        if "n_units" in known | settings and (known | settings)["n_units"] in ("vocabulary", inspect.Parameter.empty):
            if not n_words:
                raise InputError(f"{self} needs n_units, since the corpus does not give its words")
            arguments["n_units"] = n_words
        if "seed" in signature.defaults or signature.takes_any:
            arguments["seed"] = seed
        if not self.code:
            _check_types(self._factory(), arguments)
        require_choice_rule(**(rule := {name: settings[name] for name in CHOICE_RULE if name in settings}))
        for name in rule:
            if not (name in signature.defaults or signature.takes_any):
                del arguments[name]  # the class does not take it, so the study applies it to the scores
        with self.running():
            return CheckedLearner(self._factory()(**arguments))

    def _factory(self) -> Callable[..., Any]:
        module, _, path = SHORT_NAMES.get(self.name, self.name).partition(":")
        with self.running():
            try:
                found = import_module(module := module.removesuffix(".py"))
            except ModuleNotFoundError as error:
                if not f"{module}.".startswith(f"{error.name}."):
                    raise
                raise InputError(f"there is no module {module}") from error
            factory: Any = reduce(lambda owner, name: getattr(owner, name, None), path.split("."), cast(Any, found))
        if not callable(factory):
            raise InputError(f"{getattr(found, '__file__', module)} has no class {path}")
        return factory

    def _signature(self) -> _Signature:
        return _signature(self)


def make_learner(table: dict[str, Any], n_words: int, seed: int) -> CheckedLearner:
    """Make a learner from one of the tables of `Study.learners`."""
    return table["kind"].make({name: value for name, value in table.items() if name != "kind"}, n_words, seed)


def _constructor(factory: Callable[..., Any]) -> Any:
    """A class method that takes only `**changes`, such as `Learner.human`, has the settings of its class."""
    parameters = inspect.signature(factory).parameters.values() if inspect.ismethod(factory) else ()
    return factory.__self__ if [p.kind for p in parameters] == [inspect.Parameter.VAR_KEYWORD] else factory  # type: ignore[attr-defined]


@cache
def _signature(kind: LearnerKind) -> _Signature:
    factory = _constructor(kind._factory())
    bases = [base for base in getattr(factory, "__mro__", ())[1:-1] if "__init__" in vars(base)]
    defaults: dict[str, Any] = {}
    for depth, maker in enumerate([factory, *bases]):
        try:
            parameters = inspect.signature(maker).parameters.values()
        except ValueError:  # a class that is written in C, such as dict, has no signature
            return _Signature(defaults, depth > 0, False)
        for parameter in parameters:
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                # A subclass may supply what its base requires.
                defaults.setdefault(
                    parameter.name, None if depth and parameter.default is parameter.empty else parameter.default
                )
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return _Signature(defaults, depth > 0, False)
    return _Signature(defaults, True, True)


def _check_types(factory: Callable[..., Any], arguments: dict[str, Any]) -> None:
    """Check arguments against the annotations of a built-in class.

    A user's annotations are not enforced, since they may not match what TOML gives, such as a list for a tuple.
    """
    for name, value in arguments.items():
        try:
            _checker(_constructor(factory), name).validate_python(value, strict=True)
        except ValidationError as error:
            raise InputError(f"{name} cannot be {value!r}: {error.errors()[0]['msg']}") from error


@cache
def _checker(factory: type, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(factory.__init__).get(name, Any))  # type: ignore[misc]
