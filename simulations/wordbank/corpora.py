"""Three corpora of child-directed English as phones, and how Wordbank's words are pronounced in each."""

import re
import shutil
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import streamunits as su
from streamunits.formats.text import read_lines
from streamunits.formats.transcripts import tagged_words

Phones = tuple[str, ...]


class Corpus(NamedTuple):
    """Utterances as words of phones, and the commonest pronunciation of each of the wanted words that it has."""

    utterances: list[list[Phones]]
    pronunciations: dict[str, Phones]


def brent(data: Path, words: Sequence[str]) -> Corpus:
    """The spellings are the corpus's own, from the lines that have as many words in both files."""
    utterances = [list(map(tuple, line.split())) for line in read_lines(data / "brent" / "br-phono.txt")]
    variants = defaultdict(set)
    for said, line in zip(utterances, read_lines(data / "brent" / "br-text.txt"), strict=True):
        if len(spellings := line.lower().split()) == len(said):
            for spelling, phones in zip(spellings, said, strict=True):
                variants[spelling].add(phones)
    return _corpus(utterances, {word: variants[word] for word in words})


def providence(data: Path, words: Sequence[str]) -> Corpus:
    """Its phones are CMUdict's. Stress and the marks between syllables are left out."""
    lines = read_lines(data / "stress" / "providence-alex.txt")
    utterances = [[tuple(re.findall("[A-Z]+", word)) for word in line.upper().split("|")] for line in lines]
    return _corpus(utterances, su.corpora.read_lexicon(words=words))


def childes(data: Path, words: Sequence[str]) -> Corpus:
    """It was phonemised by eSpeak, so eSpeak pronounces the words."""
    utterances = [list(map(tuple, tagged_words(line))) for line in read_lines(data / "childes" / "English.txt")]
    types = {"".join(phones): phones for phones in chain(*utterances)}
    return _corpus(utterances, {word: [types[ipa]] for word, ipa in in_ipa(words).items() if ipa in types})


def in_ipa(words: Sequence[str]) -> dict[str, str]:
    """Return eSpeak's American pronunciation of each word, without its stress."""
    if not shutil.which("espeak-ng"):
        raise su.InputError("the words' pronunciations need the program espeak-ng")
    command, text = ["espeak-ng", "-q", "--ipa", "-v", "en-us"], "".join(f"{word}\n" for word in words)
    spoken = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True).stdout
    return dict(zip(words, re.sub("[ˈˌ ]", "", spoken).split(), strict=True))


CORPORA = {"Brent": brent, "Providence": providence, "CHILDES English": childes}


def _corpus(utterances: list[list[Phones]], variants: dict[str, Iterable[Phones]]) -> Corpus:
    utterances = [said for own in utterances if (said := list(filter(None, own)))]
    tokens = Counter(chain(*utterances))
    commonest = {word: max(sorted(own), key=tokens.__getitem__, default=()) for word, own in variants.items()}
    return Corpus(utterances, {word: phones for word, phones in commonest.items() if tokens[phones]})
