"""Decide what kind of thing an input is, and read it."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from streamunits.corpora.folders import (
    AUDIO_SUFFIXES,
    VIDEO_SUFFIXES,
    files_in,
    in_order,
    lone_file,
    read_folder,
)
from streamunits.corpora.transcribed import (
    SESSION_SUFFIXES,
    by_stem,
    fault_of,
    read_session,
    recordings_of,
    session_phones,
    with_transcript,
)
from streamunits.corpora.word_times import with_word_times
from streamunits.errors import InputError
from streamunits.formats.kaldi_data import read_kaldi
from streamunits.formats.listing import Listing
from streamunits.formats.names import beside, file_named
from streamunits.formats.reading import SYMBOL_TABLES, Reading
from streamunits.formats.registry import detect_format, read_file, suffixes
from streamunits.formats.symbol_tables import is_symbol_table
from streamunits.formats.text import parsing
from streamunits.formats.utterance import FEEDS, Skipped, Utterance

Items = Iterable[Utterance | Skipped]

_NOTES = ("readme", "license", "licence", "notes", "notice", "source", "copying")


def read_input(path: str | PathLike[str], format: str = "auto", **options: Any) -> Sequence[Utterance | Skipped]:
    """List the utterances of a file, a folder, a corpus or a feed, in order. No audio is read yet.

    Whatever cannot be used is listed as `Skipped`, with the reason. `options` are the other fields of `Reading`.
    Transcripts and Kaldi archives give a read-only `Listing`, which keeps their text on disk. Other inputs give a list.
    """
    reading = Reading(format, **options)
    if str(path) in FEEDS:
        return [Utterance(FEEDS[str(path)], Path(path), declared=False, feed=True)]
    return _listed(Path(path), reading)


def read_whole(path: Path, format: str = "auto", **options: Any) -> list[Utterance]:
    """List a corpus, and raise `InputError` if any of it is skipped, since a result from only a part would mislead."""
    utterances = []
    for item in read_input(path, format, **options):
        if isinstance(item, Skipped):
            raise InputError(item.reason)
        utterances.append(item)
    return utterances


@parsing()
def _listed(path: Path, reading: Reading) -> Sequence[Utterance | Skipped]:
    found = _or_skipped(path.name, _read_folder if path.is_dir() else _read_file, path, reading)
    if not found and reading.speakers and path.is_dir():
        return [Skipped(path.name, f"{path}: holds no speech of anyone named by --speakers")]
    return found or [Skipped(path.name, f"{path}: empty, it holds no {'audio' if path.is_dir() else 'phones'}")]


def _or_skipped(name: str, read: Callable[..., Items], *arguments: Any) -> Sequence[Utterance | Skipped]:
    """Call a reader. If it fails at any point, the whole input is replaced by one `Skipped`."""
    try:
        return items if isinstance(items := read(*arguments), Listing) else list(items)
    except InputError as error:
        return [Skipped(name, str(error))]
    except OSError as error:
        return [Skipped(name, f"{error.filename or name}: {error.strerror}")]


def _read_file(path: Path, reading: Reading) -> Items:
    if reading.format != "auto":
        return read_file(path, reading.format, reading)
    if path.suffix.lower() in SESSION_SUFFIXES:
        if not (recordings := recordings_of(path)):
            return session_phones(path, reading)
        heard = read_session(path, recordings, reading, whole=False)
    elif format := detect_format(path):
        return read_file(path, format, reading)
    elif (session := beside(path, *SESSION_SUFFIXES)) and not fault_of(path):
        heard = read_session(session, [path], reading)
    else:
        heard = iter(with_transcript(lone_file(path), reading))
    return with_word_times(heard, tier=reading.tier)


def _read_folder(folder: Path, reading: Reading) -> Items:
    if wav_scp := file_named(folder, "wav.scp"):
        return with_word_times(read_kaldi(wav_scp, reading.run_pipes), folder, reading.tier)
    own = suffixes(reading.format)
    files, unreached = files_in(folder, {*AUDIO_SUFFIXES, *own, ".txt"})
    recordings = [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]
    others = [path for path in files if path.suffix.lower() in own and not _is_note(path, reading)]
    faults: list[Skipped] = []
    if recordings and not (others and reading.format != "auto"):
        for path in recordings:
            if not (fault := path.suffix.lower() in VIDEO_SUFFIXES and fault_of(path)):
                sessions = [path for path in others if path.suffix.lower() in SESSION_SUFFIXES]
                heard = _read_recordings(folder, recordings, sessions, reading)
                return [*unreached, *with_word_times(heard, folder, reading.tier)]
            faults.append(fault)
    # Any recordings are videos without usable sound. They are listed as skipped, and the other files are read.
    parts: list[Sequence[Utterance | Skipped]] = [[*unreached, *faults]]
    texts = [path for path in files if path.suffix.lower() == ".txt" and not _is_note(path, reading)]
    for path in others or texts:
        items = _listed(path, reading)
        parts.append(items if isinstance(items, Listing) else [item for item in items if item not in faults])
    joined = Listing.joined(parts)
    return joined if any(isinstance(part, Listing) for part in parts) else iter(joined)


def _is_note(path: Path, reading: Reading) -> bool:
    """Tell whether a text file in a folder is something other than speech."""
    if path.suffix.lower() != ".txt":
        return False
    if path.stem.lower() in _NOTES or (reading.symbols and path.resolve() == Path(reading.symbols).resolve()):
        return True
    return path.name.lower() in SYMBOL_TABLES and is_symbol_table(path)


def _read_recordings(folder: Path, recordings: list[Path], sessions: list[Path], reading: Reading) -> Items:
    """Read each CHAT or ELAN file with its recording, and the recordings that are left, all in order of name."""
    known, heard = by_stem(recordings), dict[Path, Items]()
    claimed: dict[Path, str] = {}  # for each recording that has a transcript, that file's name

    def read(session: Path) -> Items:
        own = recordings_of(session, known)
        # A transcript that was saved as both CHAT and ELAN is heard only once.
        converted = own and claimed.get(own[0].resolve()) == session.stem
        claimed.update({recording.resolve(): session.stem for recording in own})
        return () if converted else read_session(session, own, reading)

    for session in sessions:
        heard[session] = _or_skipped(session.name, read, session)
    left = [path for path in recordings if not claimed or path.resolve() not in claimed]
    rest: list[Utterance | Skipped] = []
    for item in read_folder(folder, left):
        own = [item] if isinstance(item, Skipped) else _or_skipped(item.id, with_transcript, item, reading, folder)
        if sessions and isinstance(item, Utterance):
            heard[item.path] = own
        else:
            rest += own
    return [item for path in in_order(heard) for item in heard[path]] + rest
