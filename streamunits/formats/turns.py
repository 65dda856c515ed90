"""Speakers' turns, as CHAT, ELAN and Praat files transcribe them, and the words that were said in them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from streamunits.formats.alignments import Alignment
from streamunits.formats.labels import split_ipa
from streamunits.formats.lexicon import read_lexicon, spelling
from streamunits.formats.stress import is_marked, stress_of_word
from streamunits.formats.utterance import Skipped, Utterance
from streamunits.symbols import SILENCE

UNTRANSCRIBED = frozenset({"xxx", "xx", "www"})
PHONETIC_ONLY = frozenset({"yyy", "yy"})  # unintelligible words whose sounds are on the %pho tier

_REPEATED = re.compile(r"(<[^<>]*>|(?<![^\s<>\[\]])[^\s<>\[\]]++)(?:\s*\[[^\[\]]*\]){0,4}?\s*\[x (\d\d?)\]")
_PAUSE = r"\([.\d:]+\)"
_NOT_SAID = re.compile(rf"\[[^\]]*\]|{_PAUSE}|↫[^↫]*↫|&[=*{{}}][^\s<>]*")
_BETWEEN_WORDS = re.compile(r"[\s<>‹›,;…—]+|\.\.+")
_OVERLAP = r"[⌈⌉⌊⌋][2-9]?"  # marks of overlapping speech, which are numbered where several are close together
_NOT_IN_WORD = re.compile(rf"\([^()]*\)|(?<=.)[@$].*|{_OVERLAP}|[\u02c8\u02cc\u02d0]")
_NOISE = re.compile(r"<[^<>\s]*>(?!\s*\[(?:\W|x ))|\{[^{}]*\}|\(\(.*?\)\)")
_NOT_PHONES = re.compile(rf"\x15.*?\x15|\[[^\w\]][^\]]*\]|{_PAUSE}|{_OVERLAP}|[\[\]/‹›↫≠^+~,!‡„∅_-]")


class Turn(NamedTuple):
    """One turn in a conversation: what one speaker said without a break."""

    id: str
    place: str  # the file and the line or time, for error messages
    speaker: str | None
    words: tuple[str, ...]  # as `spoken_words` gives them
    seconds: tuple[float, float] | None = None  # its start and end in the recording
    times: Alignment | None = None  # of its words, counted from the start of the turn


def spoken_words(text: str) -> tuple[str, ...]:
    """Return the words that were spoken in a line of CHAT. In the result, & begins a filler, and alone is a fragment.

    >>> spoken_words("<I wanna [: want to]> [/] &-um &+g (be)cause 0it's go:ne@c &=cries !")
    ('I', 'wanna', '&um', '&', 'cause', 'gone')
    """
    text = _REPEATED.sub(lambda found: " ".join([found[1]] * int(found[2])), text) if "[x " in text else text
    return tuple(chain.from_iterable(map(_words_of, _BETWEEN_WORDS.split(_NOT_SAID.sub(" ", text)))))


def written_words(text: str) -> tuple[str, ...]:
    """Return the words that were spoken in ordinary writing, where any kind of bracket may hold a noise."""
    return spoken_words(re.sub(r"(?<!\S)\(([^()]*)\)(?!\w)", r"\1", _NOISE.sub(" ", re.sub(_PAUSE, " ", text))))


@lru_cache(maxsize=16384)
def _words_of(token: str) -> tuple[str, ...]:
    if re.match(r"0(?!\d)", token) or re.search(r"@sl\b", token):  # the word was omitted, or was only signed
        return ()
    letters = "".join(
        character
        for character in _NOT_IN_WORD.sub("", token).replace("\u2019", "'")
        if character in "'+_-~" or unicodedata.category(character)[0] in "LMN"
    )
    words = [word for word in re.split(r"[+_~-]", letters) if word.strip("'")]
    words = [word[1:-1] if word[0] == word[-1] == "'" else word for word in words]
    if token.startswith("&"):  # a single letter is a fragment, for which a lexicon would give the letter's name
        return tuple("&" if token.startswith("&+") or len(word) == 1 else f"&{word}" for word in words)
    return tuple(words)


def true_words(words: Sequence[str]) -> tuple[str, ...] | None:
    """Return a turn's words for the evaluator, or None if some are not known."""
    if _holds(words, UNTRANSCRIBED | PHONETIC_ONLY):
        return None
    return tuple(word.removeprefix("&") for word in words if word != "&")


def _holds(words: Iterable[str], codes: frozenset[str]) -> bool:
    return not codes.isdisjoint(map(str.lower, words))


def from_recording(turns: Iterable[Turn], recording: Path) -> Iterator[Utterance | Skipped]:
    """Make an utterance of each turn's part of a recording. A turn with no words, such as a laugh, is left out."""
    for turn in (turn for turn in turns if turn.words):
        if turn.seconds and 0 <= turn.seconds[0] < turn.seconds[1]:
            words = true_words(turn.words)
            yield Utterance(turn.id, recording, turn.speaker, *turn.seconds, words=words, times=turn.times)
        else:
            yield Skipped(turn.id, f"{turn.place}: the utterance has no times in {recording.name}")


def from_ipa(turn: Turn, ipa: str, path: Path, actual: bool = True) -> Utterance | Skipped:
    """Read a turn's phones from words in IPA. They are the `actual` pronunciation (%pho), or else the target (%mod)."""
    if _holds(turn.words, UNTRANSCRIBED if actual else UNTRANSCRIBED | PHONETIC_ONLY):
        return Skipped(turn.id, f"{turn.place}: the utterance is partly untranscribed")
    words = [word if word in ("*", "xxx") else word.replace("*", "") for word in _NOT_PHONES.sub("", ipa).split()]
    heard = _transcribed(turn, path, [() if word in ("*", "xxx") else split_ipa(word) or None for word in words])
    if isinstance(heard, Skipped) or not is_marked(words):
        return heard
    degrees = chain.from_iterable(stress_of_word(word) for word in words if word != "xxx" and word != "*")
    return replace(heard, stress=tuple(0 if phone == SILENCE else next(degrees) for phone in heard.phones or ()))


class LexiconLookup:
    """The pronunciations of a transcript's words, from a lexicon file or else from CMUdict."""

    def __init__(self, words: Iterable[str], lexicon_file: str | None) -> None:
        forms = {word: spelling(word.removeprefix("&")) for word in words}
        lexicon = read_lexicon(lexicon_file, {*forms.values(), *(form.strip("'") for form in forms.values())})
        found = {word: lexicon.get(form) or lexicon.get(form.strip("'")) for word, form in forms.items()}
        self._known = {word: pronunciations[0] for word, pronunciations in found.items() if pronunciations}
        self._name = lexicon_file or "CMUdict"

    def pronounce(self, turn: Turn, path: Path) -> Utterance | Skipped:
        """Look up the phones of a turn's words. A fragment, or a filler that the lexicon lacks, becomes a silence."""
        if true_words(turn.words) is None:
            return Skipped(turn.id, f"{turn.place}: the utterance is partly untranscribed")
        if unknown := [word for word in turn.words if word not in self._known and word[0] != "&"]:
            lacks = f"{self._name} lacks {unknown[0]!r}; pass --lexicon"
            return Skipped(turn.id, f"{turn.place}: the utterance has no tier of phones, and {lacks}")
        return _transcribed(turn, path, [self._known.get(word, ()) for word in turn.words])


def _transcribed(turn: Turn, path: Path, words: Sequence[tuple[str, ...] | None]) -> Utterance | Skipped:
    """Join the phones of a turn's words.

    An empty tuple is a word whose phones are unknown. It becomes a silence, so that its neighbours do not seem to be
    adjacent. None stands for something that was only a mark in the transcript, and is dropped.
    """
    spoken = [place for place, word in enumerate(words) if word]
    if not spoken:
        return Skipped(turn.id, f"{turn.place}: the utterance has no words")
    inner = [word for word in words[spoken[0] : spoken[-1] + 1] if word is not None]
    phones = tuple(chain.from_iterable(word or (SILENCE,) for word in inner))
    return Utterance(turn.id, path, turn.speaker, phones=phones, spelled=tuple(filter(None, inner)))
