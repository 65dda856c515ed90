"""Files of referents: lines of `utterance-id referent referent …`."""

import re
import unicodedata
from pathlib import Path

from streamunits.errors import InputError
from streamunits.files import plain_id
from streamunits.formats.text import parse_at, read_lines
from streamunits.referents import MOST_REFERENTS, Saliences, saliences

_WEIGHTED = re.compile(r"(.+)=([-+]?[\d.]+(?:[eE][-+]?\d+)?)")


def read_referents(path: Path) -> dict[str, Saliences]:
    """Return the things in view during each utterance, with their saliences, which a file gives as in `dog=0.5`."""
    scenes: dict[str, Saliences] = {}
    for number, line in enumerate(read_lines(path), 1):
        if fields := line.split():
            if fields[0] in scenes:
                raise InputError(f"{path}, line {number}: {fields[0]} is listed twice")
            scenes[fields[0]] = parse_at(f"{path}, line {number}", parse_scene, fields[1:])
    if not (things := set().union(*scenes.values())):
        raise InputError(f"{path}: names no referents; each line is an id and then the things, with spaces between")
    if len(things) > MOST_REFERENTS:
        raise InputError(f"{path}: has more than the limit of {MOST_REFERENTS:,} different referents")
    return scenes


def scene_id(utterance_id: str) -> str:
    """Return an utterance's id as a file of referents has it, with an underscore for each space."""
    return unicodedata.normalize("NFC", plain_id(utterance_id))


def parse_scene(fields: list[str]) -> Saliences:
    """Read the things of one line.

    >>> parse_scene(["dog=2", "cup", "a=b"])
    {'a=b': 0.5, 'cup': 0.5, 'dog': 1.0}
    """
    weights: dict[str, float] = {}
    for field in fields:
        if len(field) > 1 and "," in field:
            raise InputError(f"{field!r} has a comma; put spaces between things, and points in numbers")
        try:
            name, weight = (parts[1], float(parts[2])) if (parts := _WEIGHTED.fullmatch(field)) else (field, 1.0)
        except ValueError:
            raise InputError(f"{field!r} has a salience that is no number") from None
        weights[name] = max(weights.get(name, weight), weight)
    return saliences(weights)
