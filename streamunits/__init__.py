"""Simulate how a listener discovers words in a stream of speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamunits import audio, corpora, evaluation
    from streamunits.errors import InputError
    from streamunits.lattice import Lattice
    from streamunits.learner import Learner, Unit
    from streamunits.nmf import OnlineNMF, factorize
    from streamunits.recognizer import Recognizer

__all__ = [
    "InputError",
    "Lattice",
    "Learner",
    "OnlineNMF",
    "Recognizer",
    "Unit",
    "audio",
    "corpora",
    "evaluation",
    "factorize",
]

_HOMES = {
    "InputError": "errors",
    "Lattice": "lattice",
    "Learner": "learner",
    "OnlineNMF": "nmf",
    "Recognizer": "recognizer",
    "Unit": "learner",
    "factorize": "nmf",
}


def __getattr__(name: str) -> Any:
    # Names load on first use, so that `streamunits --help` does not wait for numba.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
