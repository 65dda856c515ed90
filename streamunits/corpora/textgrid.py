"""Praat's TextGrids. A tier of words, if there is one, is for the evaluator."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from streamunits.corpora.reading import Reading
from streamunits.corpora.text import require_size
from streamunits.corpora.utterance import Utterance
from streamunits.errors import InputError
from streamunits.lattice.building import plain_phone
from streamunits.lattice.graph import cut_slots
from streamunits.symbols import SILENCE

_PHONES = re.compile(r"(.* - )?(phon(e|eme|etic)s?|phn|mau|segments?)(_\d+)?", re.IGNORECASE)
_WORDS = re.compile(r"(.* - )?(words?|wrd|ort-mau)", re.IGNORECASE)


def read_textgrid(path: Path, reading: Reading) -> Iterator[Utterance]:
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    require_size(path, path.stat().st_size)
    try:
        grid = textgrid.openTextgrid(str(path), False, reportingMode="silence", duplicateNamesMode="rename")
    except (PraatioException, ValueError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"{path}: not a TextGrid in UTF-8 or UTF-16, or a damaged one ({error})") from error
    tiers = {tier.name: tier.entries for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)}
    names = [name for name in tiers if name == reading.tier or (not reading.tier and _PHONES.fullmatch(name))]
    if len(names) != 1:
        found = "several interval tiers" if names else "no interval tier"
        wanted = repr(reading.tier) if reading.tier else "like phones"
        raise InputError(f"{path}: has {found} named {wanted}; choose among {list(tiers)} with --tier")
    phones: list[str] = []
    times = [0.0]
    for start, end, label in tiers[names[0]]:
        if len((phone := plain_phone(unicodedata.normalize("NFC", label))).split()) > 1:
            raise InputError(f"{path}: the interval at {start:g} s holds {label!r}, which is more than one phone")
        if start > times[-1] + 1e-4:
            phones.append(SILENCE)
            times.append(start)
        phones.append(phone)
        times.append(max(end, times[-1]))
    if not phones:
        raise InputError(f"{path}: the tier {names[0]!r} is empty")
    prefix, spelled = names[0].rpartition(" - ")[0], None
    if words := [
        tier for name, tier in tiers.items() if _WORDS.fullmatch(name) and name.rpartition(" - ")[0] == prefix
    ]:
        starts = [word.start for word in words[0]]
        timed = zip(phones, times, times[1:], strict=False)
        owned = [(bisect_right(starts, (start + end) / 2), phone) for phone, start, end in timed if phone != SILENCE]
        spelled = tuple(tuple(phone for _, phone in word) for _, word in groupby(owned, lambda pair: pair[0]))
    yield Utterance(path.stem, path, spelled=spelled, lattices=partial(cut_slots, [{p: 1.0} for p in phones], times))
