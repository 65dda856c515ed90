"""Folders of audio, with or without the transcripts of a known corpus."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.names import beside, file_named, folder_named, with_suffix
from streamunits.formats.text import read_lines, read_table
from streamunits.formats.utterance import Skipped, Utterance

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "oh")

_TI_DIGITS = re.compile(r"/(?P<group>man|woman|boy|girl)/(?P<speaker>[a-z]{2})/(?P<digits>[1-9oz]{1,7})[ab]$")
_GRID_TALKER, _GRID_SENTENCE = re.compile(r"s\d\d?"), re.compile(r"[blps][bgrw][abiw][a-z][1-9z][anps]")

VIDEO_SUFFIXES = frozenset(f".{name}" for name in "3g2 3gp avi m4v mkv mov mp4 mpeg mpg webm wmv".split())  # noqa: SIM905
_SOUND = "aac aif aifc aiff amr au avr caf flac ircam m4a m4b mka mp3 mpc2k nist oga ogg opus paf pvf rf64 sd2 sds snd "
_SOUND += "sph svx voc w64 wav wave wavex wma wve xi"
# This includes formats that cannot be decoded, so that such files are reported and not silently ignored.
AUDIO_SUFFIXES = VIDEO_SUFFIXES | {f".{name}" for name in _SOUND.split()}


def audio_files(folder: Path) -> list[Path]:
    """List the recordings at any depth. It is an error if part of the folder cannot be reached."""
    files, unreached = files_in(folder, AUDIO_SUFFIXES)
    if unreached:
        raise InputError(unreached[0].reason)
    return files


def files_in(folder: Path, suffixes: Collection[str]) -> tuple[list[Path], list[Skipped]]:
    """List the files at any depth, in order, and the folders and links that cannot be reached.

    Hidden files and folders are ignored, and a linked folder is listed once.
    """
    found: list[Path] = []
    faults: dict[Path, str | None] = {}
    # Linked folders are walked after the real ones. The folder's ancestors count as seen, as a link to one is a loop.
    tops, seen = [folder], set(folder.resolve().parents)
    for top in tops:
        for name, folders, files in os.walk(
            top, onerror=lambda error: faults.update({Path(error.filename): error.strerror})
        ):
            if (real := (here := Path(name)).resolve()) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(inner for inner in folders if inner[0] != ".")
            tops += [here / inner for inner in folders if os.path.islink(here / inner)]  # noqa: PTH114
            for path in (here / file for file in files if file[0] != "."):
                # A dangling link to a recording stays in the list, and is reported when its turn comes.
                if (suffix := path.suffix.lower()) not in AUDIO_SUFFIXES and _dangles(path):
                    faults[path] = f"a link to {path.readlink()}, which cannot be reached"
                elif suffix in suffixes:
                    found.append(path)
    return in_order(found), [Skipped(path.name, f"{path}: {faults[path]}") for path in in_order(faults)]


def _dangles(path: Path) -> bool:
    """Tell whether a link leads nowhere. Path's methods would raise in a folder that can be listed but not entered."""
    return os.path.islink(path) and not os.path.exists(path)  # noqa: PTH110, PTH114


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Sort by name, with numbers in numeric order."""
    return sorted(paths, key=lambda path: [(_natural(part), part) for part in path.parts])


def _natural(name: str) -> list[int | str]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]


def read_folder(folder: Path, files: list[Path]) -> Iterator[Utterance | Skipped]:
    """Read a folder's recordings, with their words and speakers if it is laid out as a known corpus."""
    if listings := with_suffix(list(folder_named(folder, "etc").glob("[!.]*")), {".fileids"}):
        return _read_sphinx(folder, sorted(listings, reverse=True), files)  # "train" before "test"
    return _read_files(files)


def _read_files(files: list[Path]) -> Iterator[Utterance]:
    """Read bare files, LibriSpeech's `speaker-chapter-number` beside `speaker-chapter.trans.txt`, and TI-Digits."""
    chapters: dict[Path, dict[str, str]] = {}
    for path in files:
        chapter = path.with_name(path.stem.rpartition("-")[0] + ".trans.txt")
        if chapter not in chapters:
            chapters[chapter] = read_table(table) if (table := file_named(path.parent, chapter.name)) else {}
        if path.stem in chapters[chapter]:
            words = tuple(chapters[chapter][path.stem].split())
            yield Utterance(path.stem, path, path.stem.partition("-")[0], words=words)
        elif named := _TI_DIGITS.search(path.absolute().with_suffix("").as_posix().lower()):
            words = tuple(DIGITS["z123456789o".index(digit)] for digit in named["digits"])
            speaker = f"{named['group']}-{named['speaker']}"
            yield Utterance(f"{speaker}-{path.stem}", path, speaker, words=words)
        else:
            yield lone_file(path)


def lone_file(path: Path) -> Utterance:
    """Read a file that no corpus lists. A sentence of GRID has its talker in the name of its folder."""
    if _GRID_SENTENCE.fullmatch(path.stem) and _GRID_TALKER.fullmatch(talker := path.absolute().parent.name):
        return Utterance(path.stem, path, talker)
    return bare_file(path)


def bare_file(path: Path) -> Utterance:
    """Describe an audio file of which nothing else is known, and which may hold any number of utterances."""
    return Utterance(path.stem, path, declared=False)


def _read_sphinx(folder: Path, listings: list[Path], files: list[Path]) -> Iterator[Utterance | Skipped]:
    """Read SphinxTrain's layout, which AN4 has: `etc/*.fileids`, `etc/*.transcription`, `wav/…/speaker/`."""
    present, audio = {path.with_suffix(""): path for path in files}, folder_named(folder, "wav")
    for listing in listings:
        transcription, texts = beside(listing, ".transcription"), {}
        for line in read_lines(transcription) if transcription else []:
            text, _, name = line.rpartition("(")
            texts[name.strip().rstrip(")")] = tuple(word for word in text.split() if word not in ("<s>", "</s>"))
        for line in filter(str.strip, read_lines(listing, normalise=False)):
            stem = audio / line.strip()
            if stem in present:
                yield Utterance(stem.name, present[stem], stem.parent.name, words=texts.get(stem.name))
            else:
                yield Skipped(stem.name, f"{stem}: listed in {listing.name}, but there is no such audio file")
