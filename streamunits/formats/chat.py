"""Read CHAT transcripts, as in CHILDES. Phones come from the %pho tier, or else from the words and a lexicon."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamunits.errors import InputError
from streamunits.formats.listing import Listing, stored_in_groups
from streamunits.formats.reading import Reading
from streamunits.formats.text import read_lines, stream_lines
from streamunits.formats.turns import LexiconLookup, Turn, from_ipa, spoken_words
from streamunits.formats.utterance import Skipped, Utterance

_TIER = re.compile(r"\s*([*%@])([^\s:]+)\s*:\s*(.*)")
# A time bullet has a start and an end in milliseconds. In older CHAT, a file's name comes before them.
_BULLET = re.compile(r"\x15(?:[^\x15]*_)?(\d+)_(\d+)-?\x15")
_ANY_BULLET = re.compile(r"\x15.*?\x15")
_VOICE_MARKS = str.maketrans("", "", "\u1f29\u03ab")  # CHAT's laugh and yawn, which to Unicode are Greek letters
_PHONE_TIERS = ("pho", "xpho", "mod", "xmod")
_GROUP_TURNS = 200  # this many are in memory at a time

TurnWithTiers = tuple[Turn, dict[str, str]]  # with the text of each of its tiers of phones
_StoredTurn = tuple[tuple[Any, ...], dict[str, str]]  # the same as plain tuples, which are much faster to pickle


def read_chat(path: Path, reading: Reading) -> Listing:
    """List the chosen speakers' turns as phones. They all come from one tier, so that they share an alphabet."""
    words: set[str] = set()
    speakers_with: dict[str, set[str | None]] = {name: set() for name in _PHONE_TIERS}

    def scanned() -> Iterator[_StoredTurn]:
        for turn, tiers in _chosen_turns(path, reading):
            words.update(turn.words)
            for name in filter(tiers.get, tiers):
                speakers_with[name].add(turn.speaker)
            yield tuple(turn), tiers

    groups = stored_in_groups(scanned(), lambda _: 1, _GROUP_TURNS)
    if not (tier := next(filter(speakers_with.get, _PHONE_TIERS), "")):
        lookup = LexiconLookup(words, reading.lexicon)
        return Listing.of_stored(groups, lambda group: (lookup.pronounce(Turn(*turn), path) for turn, _ in group))

    def transcribed(group: list[_StoredTurn]) -> Iterator[Utterance | Skipped]:
        for fields, tiers in group:
            turn = Turn(*fields)
            if tiers.get(tier):
                yield from_ipa(turn, tiers[tier], path, actual=tier.endswith("pho"))
            else:
                advice = f"; --speakers {turn.speaker} reads that speaker's words"
                advice *= turn.speaker not in speakers_with[tier]
                yield Skipped(turn.id, f"{turn.place}: the utterance has no %{tier} tier{advice}")

    return Listing.of_stored(groups, transcribed)


def chat_turns(path: Path, reading: Reading) -> list[Turn]:
    """List the chosen speakers' turns, with the times of their bullets."""
    return [turn for turn, _ in _chosen_turns(path, reading)]


def chat_media(path: Path) -> list[str]:
    """Return the name that @Media gives the recording, if any."""
    headers = (line for line in read_lines(path, normalise=False, most=50_000) if line.startswith("@Media:"))
    return [line.partition(":")[2].partition(",")[0].strip().strip('"') for line in headers]


def _chosen_turns(path: Path, reading: Reading) -> Iterator[TurnWithTiers]:
    """Yield the turns of the chosen speakers. At the end of the file, it is an error if there were none."""
    is_chosen: dict[str | None, bool] = {}
    for turn, tiers in _turns(path):
        if turn.speaker not in is_chosen:
            is_chosen[turn.speaker] = reading.hears(turn.speaker)
        if is_chosen[turn.speaker]:
            yield turn, tiers
    if not is_chosen:
        raise InputError(f"{path}: not a CHAT transcript, or one with no utterance")
    reading.chosen_speakers(path, is_chosen)


def _turns(path: Path) -> Iterator[TurnWithTiers]:
    turn, tiers, stem, source = None, dict[str, str](), path.stem, str(path)
    for number, sign, name, lines in _tiers(path):
        text = " ".join(lines)
        if sign == "*":
            if turn:
                yield turn, tiers
            words, seconds = spoken_words(_ANY_BULLET.sub(" ", text).translate(_VOICE_MARKS)), _seconds(text)
            turn, tiers = Turn(f"{stem}-{number}", f"{source}, line {number}", name, words, seconds), {}
        elif sign == "%" and name.lower() in _PHONE_TIERS:
            tiers[name.lower()] = text.strip()
        elif sign == "%" and turn and not turn.seconds and name in ("snd", "mov", "wor"):
            turn = turn._replace(seconds=_seconds(text))
    if turn:
        yield turn, tiers


def _tiers(path: Path) -> Iterator[tuple[int, str, str, list[str]]]:
    """Yield each tier's line number, its sign, its name, and its text followed by the lines that continue it."""
    tier: tuple[int, str, str, list[str]] = 0, "@", "", []
    for number, line in enumerate(stream_lines(path), 1):
        if (found := _TIER.match(line)) or line.startswith("@"):
            yield tier
            tier = (number, found[1], found[2], [found[3]]) if found else (number, "@", line[1:], [])
        elif line.startswith(("*", "%")):
            raise InputError(f"{path}, line {number}: not valid CHAT, as no colon follows the tier's name")
        else:
            tier[3].append(line)
    yield tier


def _seconds(text: str) -> tuple[float, float] | None:
    bullets = _BULLET.findall(text)
    return (float(bullets[0][0]) / 1000, float(bullets[-1][1]) / 1000) if bullets else None
