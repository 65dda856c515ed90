"""Find the word times that come with audio: CTM, ZeroSpeech's tables, GRID's `.align`, and TextGrids."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.alignments import Alignment, Tier, speech_tier
from streamunits.formats.names import beside, file_named, folder_named
from streamunits.formats.text import read_lines
from streamunits.formats.textgrid import interval_tiers
from streamunits.formats.tiers import word_times
from streamunits.formats.time_tables import read_align, read_ctm, read_zerospeech
from streamunits.formats.utterance import Skipped, Utterance

_GRID_SLACK_SECONDS = 0.25


def with_word_times(
    items: Iterable[Utterance | Skipped], folder: Path | None = None, tier: str | None = None
) -> Iterator[Utterance | Skipped]:
    """Give utterances their times, and their words if they have no transcript.

    The times come from the tables in `folder`, or else from a file of each recording's own. A fault in such a file
    skips its utterances, and one in a table raises `InputError`. `tier` names the phones of a TextGrid.
    """
    tables, source = _read_tables(folder) if folder else ({}, None)
    grid_times, places = lru_cache(maxsize=1)(lambda grid: word_times(interval_tiers(grid), tier)), cache(_grid_folders)
    timed: list[Utterance | Skipped] = []
    for item in items:
        try:
            if isinstance(item, Skipped) or not item.is_audio:
                pass
            elif item.id in tables and item.id != item.recording:
                item = _timed(item, tables[item.id])
            elif name := next((name for name in (item.recording, item.path.stem) if name in tables), None):
                item = _timed(item, _cut(tables[name], item))
            elif item.times is not None:
                item = _timed(item, item.times)
            elif grid := beside(item.path, ".TextGrid"):
                item = _timed(item, _cut(times, item)) if (times := grid_times(grid)) else item
            elif align := _align_file(places(item.path.parent), item.path):
                item = _with_grid_times(item, align)
        except InputError as error:
            item = Skipped(item.id, str(error))
        timed.append(item)
    if tables and timed and all(isinstance(item, Utterance) and item.times is None for item in timed):
        raise InputError(f"{source}: its names, such as {next(iter(tables))}, are those of no utterance or recording")
    return iter(timed)


def _read_tables(folder: Path) -> tuple[dict[str, Alignment], Path | None]:
    """Return the alignments that a folder's tables hold, by name, and one of those files."""
    sources: list[tuple[Callable[[Path], dict[str, Tier]], Path, Path | None]]
    if ctm := file_named(folder, "words.ctm"):
        sources = [(read_ctm, ctm, file_named(folder, "phones.ctm"))]
    else:
        tables = [path for path in sorted(folder.glob("[!.]*.[wW][rR][dD]")) if not _counts_samples(path)]
        sources = [(read_zerospeech, path, beside(path, ".phn")) for path in tables]
    alignments: dict[str, Alignment] = {}
    for read, words_path, phones_path in sources:
        phones = read(phones_path) if phones_path else {}
        alignments |= {name: Alignment(words, phones.get(name, ())) for name, words in read(words_path).items()}
    return alignments, sources[0][1] if sources else None


def _counts_samples(path: Path) -> bool:
    """Tell whether a `.wrd` file is TIMIT's, with lines of `first-sample last-sample word`, and not ZeroSpeech's."""
    fields = read_lines(path, most=200)[0].split()
    return len(fields) == 3 and fields[0].isdecimal() and fields[1].isdecimal()


def _grid_folders(talker: Path) -> list[Path]:
    """List the folders that may hold the `.align` files of a folder of audio, those of its own talker first."""
    talker = talker.resolve()
    names, above = ("align", "alignments"), (talker.parent, talker.parent.parent)
    own = [folder_named(root, name) / talker.name for root in above for name in names]
    inner = [folder_named(folder, "align") for folder in (*own, talker.parent)]
    folders = [talker, folder_named(talker, "align"), *own, *inner]
    return [folder for folder in folders if folder.is_dir()]


def _align_file(folders: Sequence[Path], recording: Path) -> Path | None:
    return next((path for folder in folders if (path := beside(folder / recording.name, ".align"))), None)


def _with_grid_times(utterance: Utterance, path: Path) -> Utterance:
    intervals = read_align(path)
    timed = _timed(utterance, _cut(Alignment(speech_tier(intervals)), utterance))
    whole = replace(utterance, start_seconds=0.0, end_seconds=None).audio().seconds
    # Times that run past the end were made for a longer recording, from which this one was trimmed.
    fits = all(interval.end <= whole + _GRID_SLACK_SECONDS for interval in intervals)
    return timed if fits else replace(timed, times=None)


def _cut(recording: Alignment, utterance: Utterance) -> Alignment:
    start, end = utterance.start_seconds, utterance.end_seconds
    return recording.within(start, math.inf if end is None else end).from_second(start)


def _timed(utterance: Utterance, times: Alignment) -> Utterance:
    words = tuple(word.label for word in times.words) if utterance.words is None else utterance.words
    return replace(utterance, words=words, times=times)
