"""Recordings with their transcripts: CHAT and ELAN files, and the Montreal Forced Aligner's layout."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from streamunits.audio import read
from streamunits.corpora.folders import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from streamunits.errors import InputError
from streamunits.formats.chat import chat_media, chat_turns
from streamunits.formats.elan import elan_media, elan_turns
from streamunits.formats.names import beside, folded, same_stem, with_suffix
from streamunits.formats.reading import Reading
from streamunits.formats.registry import read_file
from streamunits.formats.text import read_lines
from streamunits.formats.textgrid import interval_tiers, textgrid_turns
from streamunits.formats.tiers import word_times
from streamunits.formats.turns import from_recording, true_words, written_words
from streamunits.formats.utterance import Skipped, Utterance

SESSION_SUFFIXES = (".cha", ".eaf")

Recordings = Mapping[str, Sequence[Path]]  # by their folded names without suffixes

_TIMED_LABEL = re.compile(r"\s*[\d.,]+(\t[\d.,]+\t|\s+[\d.,]+\s+[^\d\s]\S*(\s+-?[\d.]+.*)?\s*$)")


def by_stem(paths: Iterable[Path]) -> Recordings:
    """Group recordings by their names without suffixes, for `recordings_of`."""
    found: dict[str, list[Path]] = {}
    for path in paths:
        found.setdefault(folded(path.stem), []).append(path)
    return found


def recordings_of(session: Path, known: Recordings | None = None) -> list[Path]:
    """Find the recordings of a CHAT or ELAN file, sound before video.

    They are sought at the paths that the file gives, then beside it, and then among the `known` recordings, provided
    that only one folder has any of that name.
    """
    named = chat_media(session) if _is_chat(session) else elan_media(session)
    places = [session.parent / name for name in named if name]
    stems = [place.stem if place.suffix.lower() in AUDIO_SUFFIXES else place.name for place in places]
    found = [place for place in places if place.suffix.lower() in AUDIO_SUFFIXES and os.path.isfile(place)]  # noqa: PTH113
    for stem in (*stems, session.stem):
        same = _beside_named(session, stem) if known is None else known.get(folded(stem), ())
        same = [path for path in same if path.stem == stem] or same
        near = [path for path in same if path.parent == session.parent]
        far = same if len({path.parent for path in same}) == 1 else ()
        found += near or (() if found else far)
        if found:
            break
    return sorted(dict.fromkeys(found), key=lambda path: path.suffix.lower() in VIDEO_SUFFIXES)


def _beside_named(session: Path, stem: str) -> list[Path]:
    return with_suffix(same_stem(session.parent / f"{stem}{session.suffix}"), AUDIO_SUFFIXES)


def fault_of(recording: Path) -> Skipped | None:
    """Return the reason why a recording cannot be opened, or None if it can be."""
    try:
        read(recording)
    except InputError as error:
        return Skipped(recording.stem, str(error))
    return None


def read_session(
    session: Path, recordings: Sequence[Path], reading: Reading, whole: bool = True
) -> Iterator[Utterance | Skipped]:
    """List a CHAT or ELAN file's turns as parts of its first readable recording, or else read the file's own phones.

    If the turns have no times, `whole` chooses the whole recording in preference to those phones.
    """
    for recording in recordings:
        turns = chat_turns(session, reading) if _is_chat(session) else elan_turns(session, reading, recording)
        timed = any(turn.seconds for turn in turns)
        if not timed and (reading.speakers or not whole):
            break
        if fault := fault_of(recording):
            yield fault
        elif timed:
            yield from from_recording(turns, recording)
            return
        else:
            words = true_words([word for turn in turns for word in turn.words])
            yield Utterance(recording.stem, recording, words=words or None, declared=False)
            return
    yield from session_phones(session, reading)


def session_phones(session: Path, reading: Reading) -> Iterable[Utterance | Skipped]:
    """Read a CHAT or ELAN file as phones, without any recording."""
    return read_file(session, "chat" if _is_chat(session) else "elan", reading)


def _is_chat(session: Path) -> bool:
    return session.suffix.lower() == ".cha"


def with_transcript(recording: Utterance, reading: Reading, folder: Path | None = None) -> list[Utterance | Skipped]:
    """Give a bare recording the words of its `.lab` file, or cut it into the turns of its TextGrid.

    As in the Montreal Forced Aligner, a subfolder of `folder` that holds `.lab` files is named after their speaker.
    """
    path = recording.path
    if recording.declared:
        return [recording]
    if grid := beside(path, ".TextGrid"):
        tiers = interval_tiers(grid)
        if turns := textgrid_turns(grid, tiers, reading):
            return list(from_recording(turns, path))
        recording = replace(recording, times=word_times(tiers, reading.tier))
    if not (lab := beside(path, ".lab")):
        return [recording]
    try:
        lines = [line for line in read_lines(lab) if line.strip()]
    except InputError as error:
        return [Skipped(lab.name, str(error)), recording]
    if not lines:
        return [Skipped(lab.name, f"{lab}: empty, so the words of {path.name} are not known"), recording]
    if all(map(_TIMED_LABEL.match, lines)):  # HTK's and Audacity's timed labels also use the suffix .lab
        return [recording]
    speaker = path.parent.name if folder and path.parent != folder else None
    if speaker and not reading.hears(speaker):
        return []
    words = true_words(written_words(" ".join(lines)))
    return [replace(recording, speaker=speaker, words=words, declared=True)]
