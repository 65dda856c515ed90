"""Tables of timed words or phones: CTM, ZeroSpeech's, and GRID's `.align`."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.alignments import Interval, Tier, speech_tier
from streamunits.formats.text import read_lines

_GRID_RATE = 25_000
_CONFIDENCE = re.compile(r"\d*\.\d+([eE][-+]?\d+)?|NA")
_EMPTY_LAST_CELL_BUT_ONE = re.compile(r"\S\t\t[\d.]+\s*$")


def read_ctm(path: Path, by_channel: bool = False) -> dict[str, Tier]:
    """Read NIST's lines of `name channel start duration label`, which may end with a confidence.

    With `by_channel`, a name that has several channels becomes `name-channel`.
    """
    lines = list(_rows(path, "name channel start duration label", (5, 6)))
    # Without its label, a line with a confidence has as many fields as a whole one that has none.
    doubtful = [(where, fields[4]) for where, fields in lines if len(fields) == 5 and _CONFIDENCE.fullmatch(fields[4])]
    if doubtful and (len(doubtful) == len(lines) or any(len(fields) == 6 for _, fields in lines)):
        raise InputError(f"{doubtful[0][0]}: has no label, only what seems to be the confidence {doubtful[0][1]}")
    n_channels = Counter(name for name, _ in {(fields[0], fields[1]) for _, fields in lines})
    rows = []
    for where, (name, channel, first, length, label, *confidence) in lines:
        start, duration = _seconds(where, first), _seconds(where, length)
        if confidence and confidence != ["NA"]:
            _number(where, confidence[0], "a confidence")
        name = f"{name}-{channel}" if by_channel and n_channels[name] > 1 else name
        rows.append((name, _interval(where, start, start + duration, label)))
    return _tiers(rows)


def read_zerospeech(path: Path) -> dict[str, Tier]:
    """Read lines of `name start end label`."""
    return _tiers(
        (name, _interval(where, _seconds(where, start), _seconds(where, end), label))
        for where, (name, start, end, label) in _rows(path, "name start end label", (4,))
    )


def read_align(path: Path) -> list[Interval]:
    """Read GRID's lines of `start end word`, which count in 1/25,000 s. Silences are kept."""
    return [
        _interval(where, _grid_seconds(where, start), _grid_seconds(where, end), label)
        for where, (start, end, label) in _rows(path, "start end word", (3,))
    ]


def _tiers(rows: Iterable[tuple[str, Interval]]) -> dict[str, Tier]:
    named: dict[str, list[Interval]] = {}
    for name, interval in rows:
        named.setdefault(name, []).append(interval)
    return {name: speech_tier(intervals) for name, intervals in named.items()}


def _rows(path: Path, form: str, sizes: tuple[int, ...]) -> Iterator[tuple[str, list[str]]]:
    """Yield each line's file and number, for error messages, and its fields."""
    name, lines = str(path), read_lines(path, normalise=False)
    if all(line.lstrip().startswith(";;") for line in lines if line.strip()):
        raise InputError(f"{path}: empty, it holds no times")
    for number, line in enumerate(lines, 1):
        if (fields := line.split()) and not fields[0].startswith(";;"):
            if len(fields) not in sizes or (len(fields) < sizes[-1] and _EMPTY_LAST_CELL_BUT_ONE.search(line)):
                raise InputError(f"{path}, line {number}: expected `{form}`, not {line[:100]!r}")
            yield f"{name}, line {number}", fields


def _number(where: str, text: str, meaning: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{where}: {text!r} is not {meaning}") from None


def _seconds(where: str, text: str) -> float:
    if not 0 <= (seconds := _number(where, text, "a time")) < math.inf:
        raise InputError(f"{where}: {text!r} is not a time")
    return seconds


def _grid_seconds(where: str, text: str) -> float:
    samples = _seconds(where, text)
    if not text.isdecimal():  # it may be in seconds, or have a point between its thousands
        raise InputError(f"{where}: {text!r} is not a whole number of 1/{_GRID_RATE:,} s")
    return samples / _GRID_RATE


def _interval(where: str, start: float, end: float, label: str) -> Interval:
    if end < start:
        raise InputError(f"{where}: {label!r} ends before it starts")
    return Interval(start, end, unicodedata.normalize("NFC", label))
