"""Praat's TextGrids, in its long, short and chronological text forms."""

import codecs
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from streamunits.errors import InputError
from streamunits.formats.alignments import Interval
from streamunits.formats.reading import Reading
from streamunits.formats.text import require_size
from streamunits.formats.tiers import (
    NamedTier,
    aligned_turns,
    phone_tiers,
    read_phone_tiers,
    transcribed_turns,
    transcription_tiers,
    word_tiers,
)
from streamunits.formats.trigraphs import from_trigraphs
from streamunits.formats.turns import Turn
from streamunits.formats.utterance import Utterance

# Praat reads only texts in quotes and free-standing numbers. All else, such as `xmin =` or `[1]`, is comment.
_VALUE = re.compile(r'(?<![^\s=])("[^"]*(?:""[^"]*)*"(?![^\s!])|[-+]?\.?\d\S*)|(?<![^\s"])!.*|\[[^\]\n]*\]')
_SHORTEST_TURN_SECONDS = 0.3  # a tier of single labels that are mostly shorter holds no utterances


def read_textgrid(path: Path, reading: Reading) -> Iterator[Utterance]:
    """Read the tiers of phones as speech to be heard."""
    return read_phone_tiers(path, interval_tiers(path), reading)


def textgrid_turns(path: Path, tiers: list[NamedTier], reading: Reading) -> list[Turn]:
    """List the turns to hear in the recording beside a TextGrid. An empty list means that all of it is heard."""
    if words := word_tiers(tiers):
        return aligned_turns(path, tiers, reading) if reading.speakers and any(t.speaker for t in words) else []
    spoken = [] if phone_tiers(tiers) else transcription_tiers(tiers, reading.tier)
    return transcribed_turns(path, spoken, reading) if any(map(_holds_utterances, spoken)) else []


def _holds_utterances(tier: NamedTier) -> bool:
    lengths = (end - start for start, end, _ in tier.intervals)
    return any(" " in interval.label for interval in tier.intervals) or median(lengths) >= _SHORTEST_TURN_SECONDS


def interval_tiers(path: Path) -> list[NamedTier]:
    """Read the interval tiers, without their empty intervals. A repeated name gets `_2`."""
    try:
        tiers = _parse(filter(None, _VALUE.findall(unicodedata.normalize("NFC", _text(path)))))
    except InputError:
        raise
    except (ValueError, LookupError, StopIteration) as error:
        raise InputError(f"{path}: not a TextGrid, or a damaged one ({str(error) or 'it ends early'})") from error
    seen, named = Counter[str](), []
    for name, intervals in tiers:
        seen[name] += 1
        labelled = sorted((one for one in intervals if one.label), key=lambda one: one[:2])
        named.append(NamedTier(name if seen[name] == 1 else f"{name}_{seen[name]}", labelled))
    return named


def _text(path: Path) -> str:
    """Decode a file. Praat writes UTF-8, UTF-16 or Latin-1, depending on its preferences and on the labels."""
    require_size(path, path.stat().st_size)
    data = path.read_bytes()
    if data.startswith(b"ooBinaryFile"):
        raise InputError(f"{path}: a binary TextGrid; in Praat, choose Save as text file")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16").replace("\r", "\n")
    try:
        return data.decode("utf-8-sig").replace("\r", "\n")
    except UnicodeDecodeError:
        return data.decode("latin-1").replace("\r", "\n")


def _parse(values: Iterator[str]) -> list[tuple[str, list[Interval]]]:
    def text() -> str:
        if not (value := next(values)).startswith('"'):
            raise ValueError(f"expected a text in quotes, not {value[:20]!r}")
        return from_trigraphs(value[1:-1].replace('""', '"').strip())

    def number() -> float:
        if (value := next(values)).startswith('"') or not math.isfinite(found := float(value)):
            raise ValueError(f"expected a number, not {value[:20]!r}")
        return found

    def entry(kind: str) -> Interval:
        start = number()
        if (end := number() if kind == "IntervalTier" else start) < start:
            raise ValueError(f"the interval at {start:g} s ends before it starts")
        return Interval(start, end, text())

    chronological = (header := text()).startswith("Praat chronological")
    if not chronological and not (header.startswith("ooTextFile") and text().partition(" ")[0] == "TextGrid"):
        raise ValueError("it lacks Praat's header")
    number(), number()
    tiers = []
    for _ in range(int(number())):
        kind, name, _start, _end = text(), text(), number(), number()
        tiers.append((kind, name, [] if chronological else [entry(kind) for _ in range(int(number()))]))
    for place in values:
        if not chronological:
            raise ValueError("it holds more than its sizes say")
        kind, _name, entries = tiers[int(place) - 1]
        entries.append(entry(kind))
    return [(name, entries) for kind, name, entries in tiers if kind == "IntervalTier"]
