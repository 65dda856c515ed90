"""The trials of a cross-situational experiment: which words are heard, and which things are seen."""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from streamunits.errors import InputError
from streamunits.formats.text import read_lines


class TrialOrder(NamedTuple):
    """The labels of the words heard and the things seen in each trial, and the choices in the test."""

    trials: list[tuple[list[str], list[str]]]
    choices: dict[str, list[str]]  # the things on offer for a word in the test, if not all


def parse_order(lines: Iterable[str], where: str) -> TrialOrder:
    """Read lines of `word word | thing thing`. With no bar the list of things is empty, meaning the words' referents.

    >>> parse_order(["1, 2", "a | a b"], "order").trials
    [(['1', '2'], []), (['a'], ['a', 'b'])]
    """
    trials = []
    for number, line in enumerate(lines, 1):
        sides = [side.replace(",", " ").replace(";", " ").split() for side in line.split("|")]
        if sides != [[]]:
            if len(sides) > 2 or not all(sides):
                raise InputError(f"{where}, line {number}: expected words, and then perhaps one | and the things")
            trials.append((sides[0], sides[1] if len(sides) > 1 else []))
    if not trials:
        raise InputError(f"{where}: has no trials")
    return TrialOrder(trials, {})


def read_order(path: Path, condition: str | None) -> TrialOrder:
    """Read the lines of `parse_order`, or else JSON lines, among which `condition` chooses.

    Each JSON line has an `id`, its trials' `words` and `objects`, and optionally a `test`.
    """
    lines = read_lines(path)
    if not "".join(lines).lstrip().startswith("{"):
        if condition is not None:
            raise InputError(f"{path}: has one list of trials, so it takes no condition")
        return parse_order(lines, str(path))
    orders = _json_orders(tuple(lines), path)
    if (name := next(iter(orders)) if condition is None and len(orders) == 1 else condition) not in orders:
        raise InputError(f"{path}: condition must be one of its ids, such as {', '.join(list(orders)[:5])}")
    return orders[str(name)]


@lru_cache(maxsize=2)  # every condition and trial of a study may come from one file
def _json_orders(lines: tuple[str, ...], path: Path) -> dict[str, TrialOrder]:
    orders = {}
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                own = json.loads(line)
                pairs = zip(own["words"], own["objects"], strict=True)
                trials = [(_labels(words), _labels(things)) for words, things in pairs]
                choices = {str(item["word"]): _labels(item["choices"]) for item in own.get("test") or ()}
                if not trials or (name := str(own.get("id", number))) in orders:
                    raise ValueError
                orders[name] = TrialOrder(trials, choices)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(
                f"{path}, line {number}: expected JSON with an id of its own, and each trial's words and objects"
            ) from error
    return orders


def _labels(values: object) -> list[str]:
    if not (isinstance(values, list) and values and all(type(value) in (int, str) for value in values)):
        raise ValueError
    return list(map(str, values))
