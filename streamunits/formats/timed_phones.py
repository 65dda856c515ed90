"""Phones with their times, one to a line, as Allosaurus, Audacity, HTK and CTM files have them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.alignments import Interval, speech_tier
from streamunits.formats.reading import Reading
from streamunits.formats.symbol_tables import is_symbol_table, read_symbols
from streamunits.formats.text import read_lines
from streamunits.formats.tiers import timed_phones
from streamunits.formats.time_tables import read_ctm
from streamunits.formats.utterance import Utterance

_TIME = r"(\d{1,15}(?:[.,]\d+)?(?:[eE][-+]?\d\d?)?)"  # spreadsheets write decimal commas and exponents
# Allosaurus may list other candidates after the best, and HTK a score and a word.
_LINE = re.compile(rf"\s*{_TIME}\s+{_TIME}(?:\s+(\S+).*|\s*)")
_LONGEST_GAP_SECONDS = 0.25  # Allosaurus times only a spike within each phone, so a shorter gap is no silence
_HTK_UNITS = 10_000_000  # HTK counts time in units of 100 ns


def read_timed(path: Path, reading: Reading) -> Iterator[Utterance]:
    """Read one utterance from lines of `start duration phone` or `start end phone`."""
    rows = []
    for number, line in enumerate(read_lines(path), 1):
        if found := _LINE.fullmatch(line):
            rows.append((float(found[1].replace(",", ".")), float(found[2].replace(",", ".")), found[3] or ""))
        elif line.strip():
            raise InputError(f"{path}, line {number}: expected two times and a phone, not {line[:60]!r}")
    if not rows:
        return
    if all(a.is_integer() and b.is_integer() for a, b, _ in rows) and rows[-1][1] >= 1000:
        if any(end % 1000 for _, end, _ in rows[:-1]) or rows[-1][1] < _HTK_UNITS / 100:
            raise InputError(f"{path}: its times seem to count samples or milliseconds; give them in seconds")
        rows = [(start / _HTK_UNITS, end / _HTK_UNITS, label) for start, end, label in rows]
    rows.sort(key=lambda row: row[0])
    # The second column holds durations if it is ever less than the first, or if consecutive lines share its value.
    if any(second < start for start, second, _ in rows) or any(a[1] == b[1] > b[0] for a, b in pairwise(rows)):
        starts = [start for start, _, _ in rows[1:]] + [float("inf")]
        rows = [
            (start, following if following - start - length <= _LONGEST_GAP_SECONDS else start + length, label)
            for (start, length, label), following in zip(rows, starts, strict=True)
        ]
    yield timed_phones(path.stem, path, [Interval(*row) for row in rows])


def read_phone_ctm(path: Path, reading: Reading) -> Iterator[Utterance]:
    """Read a CTM file of phones, with an utterance for each name and channel. Kaldi's labels are numbers."""
    tiers = read_ctm(path, by_channel=True)
    labels = {phone.label for phones in tiers.values() for phone in phones}
    table = reading.symbol_file(path) if labels and all(map(str.isdecimal, labels)) else None
    if table and (reading.symbols or is_symbol_table(table)):
        symbols = read_symbols(table)
        if unknown := labels - symbols.keys():
            raise InputError(f"{path}: label {min(unknown)} is not in {table}; name its table with --symbols")
        tiers = {
            name: speech_tier(phone._replace(label=symbols[phone.label]) for phone in phones)
            for name, phones in tiers.items()
        }
    return (timed_phones(name, path, phones) for name, phones in tiers.items() if phones)
