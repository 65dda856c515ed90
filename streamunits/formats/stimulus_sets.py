"""Stimulus sets of word-segmentation experiments, in the layouts of Frank, Goldwater, Griffiths & Tenenbaum (2010)."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from streamunits.errors import InputError
from streamunits.formats.text import read_lines

_HEADING = re.compile(r"\s*(lexicon|training\s+sentences|test\s+items)\s*:(.*)", re.IGNORECASE)

_Written = Annotated[str, Field(pattern=r"\S")]


class StimulusSet(NamedTuple):
    """What one participant hears. Nothing marks the boundaries between the words of a sentence."""

    place: str  # the file, and the line if it has several sets
    lexicon: tuple[str, ...]
    sentences: tuple[str, ...]
    test: tuple[tuple[str, str], ...] = ()  # each target with its foil
    condition: str | None = None


class _StimulusSetJson(BaseModel, defer_build=True, coerce_numbers_to_str=True):
    lexicon: Annotated[tuple[_Written, ...], Field(min_length=1)]
    sentences: Annotated[tuple[_Written, ...], Field(min_length=1)]
    test: tuple[tuple[_Written, _Written], ...]
    condition: str | None = None


def read_stimulus_sets(path: Path) -> list[StimulusSet]:
    """Read JSON lines with a set on each, one set under the authors' three headings, or a bare stream.

    A bare stream is one sentence, whatever its line breaks, and has no lexicon and no test.
    """
    lines = {number: line for number, line in enumerate(read_lines(path), 1) if line.strip()}
    if not lines:
        raise InputError(f"{path}: empty, it holds no stimuli")
    if path.suffix.lower() in (".jsonl", ".json") or next(iter(lines.values())).lstrip().startswith('{"'):
        return [_from_json(f"{path}, line {number}", line) for number, line in lines.items()]
    if any(map(_HEADING.match, lines.values())):
        return [_from_headings(path, lines)]
    return [StimulusSet(str(path), (), (unspaced("".join(lines.values())),))]


def _from_json(place: str, line: str) -> StimulusSet:
    try:
        fields = _StimulusSetJson.model_validate_json(line)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(": ".join([place, *map(str, fault["loc"][:1]), fault["msg"]])) from error
    lexicon, sentences = (tuple(map(unspaced, own)) for own in (fields.lexicon, fields.sentences))
    test = tuple((unspaced(target), unspaced(foil)) for target, foil in fields.test)
    return StimulusSet(place, lexicon, sentences, test, fields.condition)


def _from_headings(path: Path, lines: dict[int, str]) -> StimulusSet:
    """Read the one set of a file with headings. Whatever comes before the first heading is a title, and is ignored."""
    sections: dict[str, list[list[str]]] = {}
    section = ""
    for number, line in lines.items():
        if heading := _HEADING.match(line):
            if (section := heading[1].split()[0].lower()) in sections:
                raise InputError(f"{path}, line {number}: a second {heading[1]!r}; a file holds one set")
            sections[section], line = [], heading[2]
        if section and (fields := line.split()):
            if section == "test" and len(fields) != 2:
                raise InputError(f"{path}, line {number}: expected a target and a foil, with a tab between them")
            sections[section].append(fields)
    if not (sections.get("lexicon") and sections.get("training")):
        raise InputError(f"{path}: needs words after 'Lexicon:', and lines after 'Training Sentences:'")
    lexicon = tuple(word for fields in sections["lexicon"] for word in fields)
    test = tuple((target, foil) for target, foil in sections.get("test", ()))
    return StimulusSet(str(path), lexicon, tuple(map("".join, sections["training"])), test)


def unspaced(string: str) -> str:
    """Return a string of syllables as the sets hold it: with no spaces, and in Unicode's normal form C."""
    return unicodedata.normalize("NFC", "".join(string.split()))
