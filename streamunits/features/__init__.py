"""Front ends, which turn a piece of audio into the feature frames that the acoustic model scores."""

from dataclasses import fields
from typing import Any

from streamunits.errors import InputError
from streamunits.features.front_end import FrontEnd
from streamunits.features.mfcc import MFCC
from streamunits.features.neural import Neural
from streamunits.features.normaliser import Normaliser
from streamunits.features.plp import PLP

__all__ = ["MFCC", "PLP", "FrontEnd", "Neural", "Normaliser", "front_end_named"]

_KINDS: dict[str, type[FrontEnd]] = {kind.name: kind for kind in (MFCC, PLP, Neural)}


def front_end_named(name: str, **settings: Any) -> FrontEnd:
    """Return the front end called "mfcc", "plp" or "neural". Settings that are None keep their defaults."""
    if name not in _KINDS:
        raise InputError(f"the features must be one of {', '.join(_KINDS)}, not {name!r}")
    given = {key: value for key, value in settings.items() if value is not None}
    if unknown := given.keys() - {field.name for field in fields(_KINDS[name])}:
        raise InputError(f"{name} features take no {' or '.join(sorted(unknown))}")
    return _KINDS[name](**given)
