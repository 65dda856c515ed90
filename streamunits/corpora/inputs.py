"""Decide what kind of thing an input is, and read it."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from streamunits.corpora.folders import bare_file, read_folder
from streamunits.corpora.kaldi import read_kaldi
from streamunits.corpora.transcripts import read_transcript
from streamunits.corpora.utterance import Skipped, Utterance
from streamunits.errors import InputError

FORMATS = ("auto", "phones", "chars")


def read_input(path: str | PathLike[str], format: str = "auto") -> list[Utterance | Skipped]:
    """List the utterances of an audio file, a folder, a corpus or a phone transcript, in order.

    A file is a transcript if it ends in `.txt` or `format` is "phones" or "chars". No audio is opened yet.
    """
    if format not in FORMATS:
        raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    path = Path(path)
    try:
        found = list(_read(path, format))
    except InputError as error:
        return [Skipped(path.name, str(error))]
    except OSError as error:
        return [Skipped(path.name, f"{path}: {error.strerror}")]
    return found or [Skipped(path.name, f"{path}: empty, it holds no {'audio' if path.is_dir() else 'phones'}")]


def _read(path: Path, format: str) -> Iterator[Utterance | Skipped]:
    if path.is_dir():
        return read_kaldi(path) if (path / "wav.scp").exists() else read_folder(path)
    if format != "auto" or path.suffix.lower() == ".txt":
        return read_transcript(path, characters=format == "chars")
    return iter([bare_file(path)])
