"""Detect a file's format, and call the reader for it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.chat import read_chat
from streamunits.formats.elan import read_elan
from streamunits.formats.kaldi_lattices import read_kaldi_lattices
from streamunits.formats.posteriors import read_posteriors
from streamunits.formats.reading import Reading
from streamunits.formats.slf import read_slf
from streamunits.formats.text import read_lines
from streamunits.formats.textgrid import read_textgrid
from streamunits.formats.timed_phones import read_phone_ctm, read_timed
from streamunits.formats.transcripts import read_transcript, untagged_format
from streamunits.formats.utterance import Skipped, Utterance

_LATTICES = (".lat", ".ark", ".gz")
# Each format's reader, and the suffixes of its files in a folder.
_FORMATS: dict[str, tuple[Callable[[Path, Reading], Iterable[Utterance | Skipped]], tuple[str, ...]]] = {
    **dict.fromkeys(("phones", "keyed", "chars", "tagged"), (read_transcript, (".txt",))),
    "timed": (read_timed, (".txt", ".lab")),
    "ctm": (read_phone_ctm, (".ctm",)),
    "slf": (read_slf, (".slf", *_LATTICES)),
    "kaldi": (read_kaldi_lattices, _LATTICES),
    "posteriors": (read_posteriors, (".npy",)),
    "textgrid": (read_textgrid, (".textgrid",)),
    "chat": (read_chat, (".cha",)),
    "elan": (read_elan, (".eaf",)),
}
_BY_SUFFIX = {".npy": "posteriors", ".textgrid": "textgrid", ".cha": "chat", ".eaf": "elan", ".slf": "slf"}
_SIGNATURES = {
    "slf": re.compile(r"^[ \t]*(VERSION|UTTERANCE|N|NODES)=\S", re.MULTILINE),
    "kaldi": re.compile(r"^[ \t]*\d+\s+\d+(\s+\S+){1,2}\s+[-+\d.e]+,", re.MULTILINE),
    "tagged": re.compile(r";eword"),
    "timed": re.compile(r"\A\s*(\d+(\.\d+)?[ \t]+\d+\.\d+\s|\d+[ \t]+\d{3,}[ \t]+[^\d\s])"),
    "ctm": re.compile(r"\A(\s*;;.*\n)*\s*\S+[ \t]+\w+[ \t]+\d+(\.\d+)?[ \t]+\d+\.\d+(\s|\Z)"),
}
# A line that begins with two times is not part of a transcript. Such a file goes to the reader of timed phones even if
# it is faulty, because that reader can say what is wrong with it.
_TWO_TIMES = re.compile(r'\s*"?\d+([.,]\d+)?([eE][-+]?\d+)?"?[\s;,]+"?\d+([.,]\d|[eE]-\d|\d{5})')
_SAMPLE_CHARACTERS = 20_000


def read_file(path: Path, format: str, reading: Reading) -> Iterable[Utterance | Skipped]:
    """Read a file of phones, lattices or posteriors."""
    return _FORMATS[format][0](path, replace(reading, format=format))


def suffixes(format: str) -> tuple[str, ...]:
    """Return the suffixes of a format's files. For "auto" they leave out `.txt`, which more often holds notes."""
    return (*_BY_SUFFIX, *_LATTICES) if format == "auto" else _FORMATS[format][1]


def detect_format(path: Path) -> str | None:
    """Tell a file's format from its name and first lines, or return None for audio."""
    if (suffix := path.suffix.lower()) not in (".txt", ".lab", *_LATTICES):
        return "ctm" if suffix == ".ctm" else _BY_SUFFIX.get(suffix)
    lines = read_lines(path, most=_SAMPLE_CHARACTERS)
    start = "\n".join(lines)
    if start.split()[:2] == ["<eps>", "0"]:
        raise InputError(f"{path}: is a symbol table, not speech; pass it with --symbols")
    if format := next((format for format, pattern in _SIGNATURES.items() if pattern.search(start)), None):
        return format
    if not path.name.lower().endswith((".txt", ".txt.gz", ".lab")):
        return "kaldi"
    if 2 * sum(bool(_TWO_TIMES.match(line)) for line in lines) > sum(bool(line.strip()) for line in lines):
        return "timed"
    return untagged_format(path, lines[:-1] if len(lines) > 1 and len(start) > _SAMPLE_CHARACTERS / 2 else lines)
