"""Phone transcripts: one utterance a line."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from streamunits.corpora.text import read_lines
from streamunits.corpora.utterance import Utterance


def read_transcript(path: Path, characters: bool = False) -> Iterator[Utterance]:
    """Phones are separated by spaces. With `characters`, each is one character and spaces separate words."""
    for number, line in enumerate(read_lines(path), 1):
        if fields := tuple(line.split()):
            phones = tuple(phone for word in fields for phone in split_characters(word)) if characters else fields
            yield Utterance(f"{path.stem}-{number}", path, phones=phones, words=fields if characters else None)


def split_characters(word: str) -> tuple[str, ...]:
    """Split a word into characters, each keeping its combining marks."""
    phones: list[str] = []
    for character in word:
        if phones and unicodedata.combining(character):
            phones[-1] += character
        else:
            phones.append(character)
    return tuple(phones)
