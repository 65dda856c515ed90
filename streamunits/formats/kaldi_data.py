"""Kaldi data directories: `wav.scp`, and optionally `segments`, `text` and `utt2spk`."""

import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.names import file_named, folded
from streamunits.formats.text import read_table
from streamunits.formats.utterance import Skipped, Utterance


def read_kaldi(listing: Path, run_pipes: bool = False) -> Iterator[Utterance | Skipped]:
    """List the utterances of the data directory whose `wav.scp` is `listing`, in its own order."""
    folder, recordings = listing.parent, read_table(listing)
    segments = _filled_table(path) if (path := file_named(folder, "segments")) else {}
    texts, speakers = (
        _table_by_utterance(segments or recordings, file_named(folder, name)) for name in ("text", "utt2spk")
    )
    if name := next((name for name, speaker in speakers.items() if "\t" in speaker), None):
        raise InputError(f"{folder / 'utt2spk'}: {name} has more than a speaker on its line")
    for name in segments or recordings:
        span = _span(segments[name]) if segments else (name, 0.0, None)
        if span is None and len(segments[name].split()) == 4:
            yield Skipped(name, f"{folder / 'segments'}: {name} names a channel; give each channel a file of its own")
            continue
        if span is None:
            yield Skipped(name, f"{folder / 'segments'}: {name} needs a recording, a start and a later end")
            continue
        recording, start, end = span
        location = recordings.get(recording)
        words, speaker = tuple(texts[name].split()) if name in texts else None, speakers.get(name) or None
        if not location:
            yield Skipped(name, f"{listing}: no file is given for {recording}")
        elif location.endswith("|") and run_pipes:
            yield Utterance(name, listing, speaker, start, end, words=words, recording=recording, command=location[:-1])
        elif location.endswith("|"):
            yield Skipped(name, f"{listing}: {recording} is a shell command, which is run only with --run-pipes")
        elif re.search(r"\.ark:\d+$", location):
            yield Skipped(name, f"{listing}: {recording} is inside an archive; extract it with wav-copy")
        else:
            yield Utterance(name, _located(location, folder), speaker, start, end, words=words, recording=recording)


def _filled_table(path: Path) -> dict[str, str]:
    if not (table := read_table(path)):
        raise InputError(f"{path}: empty; fill it, or remove it to do without")
    return table


def _table_by_utterance(utterances: Collection[str], path: Path | None) -> dict[str, str]:
    """Read `text` or `utt2spk`. It may leave out some utterances, or list others too, as a whole corpus's does."""
    if not (path and utterances):
        return {}
    table = _filled_table(path)
    if table.keys().isdisjoint(utterances):
        raise InputError(
            f"{path}: its ids, such as {next(iter(table))[:60]!r}, are those of no utterance; "
            "begin each line with an id and a space"
        )
    if not any(table.values()):
        raise InputError(f"{path}: holds only ids")
    strays = {folded(name): name for name in table if name not in utterances}
    if name := next((name for name in utterances if name not in table and folded(name) in strays), None):
        raise InputError(f"{path}: has {strays[folded(name)]!r} for the utterance {name!r}; spell them alike")
    return table


def _located(location: str, folder: Path) -> Path:
    """Find a recording from its path in `wav.scp`, which may be relative to any of several folders.

    Kaldi's paths are relative to the working directory, which in a recipe is two levels above `data/train`. In corpora
    that are published as data directories, they are relative to that directory or, as in speechocean762, its parent.
    """
    if (own := folder / location).exists():
        return own
    roots = (Path(), *folder.absolute().parents[:3])
    return next((path for root in roots if (path := root / location).exists()), own)


def _span(segment: str) -> tuple[str, float, float | None] | None:
    try:
        recording, *times = segment.split()
        start, end = map(float, times)
    except ValueError:
        return None
    if end == -1 and 0 <= start < math.inf:  # Kaldi's way of saying "to the end"
        return recording, start, None
    return (recording, start, end) if 0 <= start < end < math.inf else None
