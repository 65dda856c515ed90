"""Score a segmented text file against a gold one, as wordseg's `wordseg-eval` does (Bernard et al. 2020)."""

import unicodedata
from itertools import product, zip_longest
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from streamunits.errors import InputError
from streamunits.evaluation.segmentation import SegmentationScores
from streamunits.formats.labels import split_ipa, written_phones
from streamunits.formats.text import read_lines
from streamunits.formats.transcripts import tagged_words
from streamunits.symbols import SILENCE

SCORE_NAMES = tuple(
    map("_".join, product(("token", "type", "boundary_all", "boundary_noedge"), ("precision", "recall", "fscore")))
)

_QUOTED = 20  # how many characters of each line are quoted when two lines differ


class _Line(NamedTuple):
    number: int  # in its file, blank lines included
    words: list[str]


def score_files(segmented: str | PathLike[str], gold: str | PathLike[str]) -> dict[str, float | None]:
    """Return wordseg's twelve scores in its order, with None for one that is undefined.

    Each file has one utterance a line, with spaces between words or in wordseg's tagged form. Words are compared by
    the characters that they span, so neither file need say where its phones end.
    """
    found, true, scores = _read_words(Path(segmented)), _read_words(Path(gold)), SegmentationScores()
    if _texts(found) != _texts(true) and _texts(found) == _texts(plain := _read_words(Path(gold), plain=True)):
        true = plain  # `learn` writes the phones without their stress and silences
    counts = f"; the files have {len(found):,} and {len(true):,} utterances" * (len(found) != len(true))
    for line, reference in zip(found, true, strict=False):
        text, true_text = "".join(line.words), "".join(reference.words)
        if text != true_text:
            differs = next(place for place, (one, other) in enumerate(zip_longest(text, true_text)) if one != other)
            start = max(0, differs - _QUOTED // 2)
            raise InputError(
                f"{segmented}, line {line.number}: has {_excerpt(text, start)} "
                f"where {gold}, line {reference.number} has {_excerpt(true_text, start)}{counts}"
            )
        scores.add(line.words, reference.words)
    for longer, lines, shorter, others in ((segmented, found, gold, true), (gold, true, segmented, found)):
        if len(lines) > len(others):
            raise InputError(f"{longer}, line {lines[len(others)].number}: {shorter} ends before this line{counts}")
    values = scores.values()
    return {name: values.get(name) for name in SCORE_NAMES}


def format_scores(scores: dict[str, float | None]) -> str:
    """Format scores as `wordseg-eval` does: a name, a tab and four significant digits on each line."""
    return "\n".join(f"{name}\t{'None' if value is None else f'{value:.4g}'}" for name, value in scores.items())


def _texts(lines: list[_Line]) -> list[str]:
    return ["".join(line.words) for line in lines]


def _read_words(path: Path, plain: bool = False) -> list[_Line]:
    """Read the lines that have words. If `plain`, normalise the phones as `learn` does.

    Accents are decomposed, so that a word boundary just before an accent does not change the characters.
    """
    texts = [unicodedata.normalize("NFD", text) for text in read_lines(path, normalise=False)]
    if any(";eword" in text for text in texts):
        rows = list(map(tagged_words, texts))
        labels = {label for row in rows for word in row for label in word}
        names = written_phones(labels) if plain else {label: label for label in labels}
        said = [["".join(names[label] for label in word if names[label] != SILENCE) for word in row] for row in rows]
    else:
        said = [["".join(split_ipa(word)) if plain else word for word in text.split()] for text in texts]
    lines = [_Line(number, words) for number, row in enumerate(said, 1) if (words := list(filter(None, row)))]
    if not lines:
        raise InputError(f"{path}: empty, it holds no words")
    return lines


def _excerpt(text: str, start: int) -> str:
    shown = "..." * (start > 0) + text[start : start + _QUOTED] + "..." * (len(text) > start + _QUOTED)
    return repr(unicodedata.normalize("NFC", shown))
