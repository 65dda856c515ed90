"""Tell from their names whether the tiers of a Praat or ELAN file hold phones, words or turns, and read them."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from streamunits.errors import InputError
from streamunits.formats.alignments import Alignment, Interval, speech_tier
from streamunits.formats.labels import IPA_STRESS, is_silence, plain_phones
from streamunits.formats.reading import Reading
from streamunits.formats.stress import is_marked, stress_of_labels
from streamunits.formats.turns import Turn, written_words
from streamunits.formats.utterance import Utterance
from streamunits.lattice.graph import cut_slots
from streamunits.symbols import SILENCE

_PHONES = re.compile(r"(phon(e|eme|etic)?s?|phn|mau|segments?)(_\d+)?", re.IGNORECASE)
_IPA = re.compile(r"pho?|ipa", re.IGNORECASE)  # such a tier may hold whole words, so one of `_PHONES` is preferred
_WORDS = re.compile(r"words?|wrd|wd|ort(-mau)?", re.IGNORECASE)
_TRANSCRIPTION = re.compile(r"tx|te?xt|utt(erance)?s?|sentences?|orth\w*|.*transcri.*|.*phrase.*", re.IGNORECASE)
_NOT_SPEECH = re.compile(
    r".*(transla|gloss|comment|gesture|gaze|-gls-|segnum).*|"
    r"notes?|ref|ft|code(_num)?|context|on_off|noises?|silences?|tones?|syll\w*|vowels?|events?|heard|unit",
    re.IGNORECASE,
)
_TURN_PAUSE_SECONDS = 0.5  # a longer pause ends a turn


class NamedTier(NamedTuple):
    """A tier's labelled intervals, in order of time."""

    name: str
    intervals: list[Interval]
    participant: str = ""  # the speaker, if the file names one
    dependent: bool = False  # whether it annotates another tier
    estimated: bool = False  # whether some of its times were not marked, but spread evenly

    @property
    def kind(self) -> str:
        """Its name without the speaker's, which aligners write as `Ann - words` and ELAN's users as `words@Ann`."""
        return self.name.rpartition(" - ")[2].partition("@")[0].strip()

    @property
    def speaker(self) -> str:
        """The tier's speaker, or an empty string if neither the file nor the tier's name gives one."""
        return self.participant or self.name.rpartition(" - ")[0] or self.name.partition("@")[2]


def phone_tiers(tiers: Sequence[NamedTier], wanted: str | None = None) -> list[NamedTier]:
    """Return the tiers that `--tier` names, or else those named like phones."""
    if wanted:
        return _named(tiers, wanted)
    return [t for t in tiers if _PHONES.fullmatch(t.kind)] or [t for t in tiers if _IPA.fullmatch(t.kind)]


def word_tiers(tiers: Sequence[NamedTier]) -> list[NamedTier]:
    """Return each speaker's first tier that is named like words."""
    return list({tier.speaker: tier for tier in reversed(tiers) if _WORDS.fullmatch(tier.kind)}.values())[::-1]


def _named(tiers: Sequence[NamedTier], wanted: str) -> list[NamedTier]:
    names = {wanted, *map(str.strip, wanted.split(","))}
    return [tier for tier in tiers if tier.name in names] or [tier for tier in tiers if tier.kind in names]


def word_times(tiers: Sequence[NamedTier], wanted: str | None = None) -> Alignment | None:
    """Return the times of everyone's words and phones, or only those of the speakers whose phones `wanted` names."""
    words, phones = word_tiers(tiers), {tier.speaker: tier for tier in reversed(phone_tiers(tiers, wanted))}
    if len(words) > 1 and wanted:
        words = [tier for tier in words if tier.speaker in phones]
    if not words:
        return None
    own = [phones[tier.speaker] for tier in words] if all(tier.speaker in phones for tier in words) else []
    return Alignment(
        speech_tier(word for tier in words for word in tier.intervals),
        speech_tier(phone for tier in own for phone in _spoken_phones(tier.intervals)),
    )


def read_phone_tiers(path: Path, tiers: Sequence[NamedTier], reading: Reading) -> Iterator[Utterance]:
    """Read tiers with a phone in each interval as speech. Several speakers are heard turn by turn."""
    found = phone_tiers(tiers, reading.tier)
    if not found or len({tier.speaker for tier in found}) < len(found):
        count, wanted = "several interval tiers" if found else "no interval tier", reading.tier
        raise choose_tier(path, f"has {count} named {repr(wanted) if wanted else 'like phones'}", tiers)
    found, words = of_speakers(path, found, reading), {tier.speaker: tier.intervals for tier in word_tiers(tiers)}
    if len(found) == 1:
        if not found[0].intervals:
            raise InputError(f"{path}: the tier {found[0].name!r} is empty")
        heard = timed_phones(path.stem, path, found[0].intervals, words.get(found[0].speaker, ()))
        yield replace(heard, speaker=found[0].speaker or None)
        return
    turns = [(turn, tier.speaker) for tier in found for turn in _between_pauses(_spoken_phones(tier.intervals))]
    for number, (turn, speaker) in enumerate(sorted(turns, key=lambda pair: pair[0][0].start), 1):
        heard = timed_phones(f"{path.stem}-{number}", path, turn, words.get(speaker, ()), turn[0].start)
        yield replace(heard, speaker=speaker or None)


def timed_phones(
    name: str, path: Path, intervals: Sequence[Interval], words: Sequence[Interval] = (), since: float = 0.0
) -> Utterance:
    """Make an utterance of phones in order of time, with silence in their gaps. `words` are for the evaluator."""
    phones: list[str] = []
    labels: list[str] = []  # as they are written
    times, plain = [min(since, intervals[0].start)], plain_phones(interval.label for interval in intervals)
    for start, end, label in intervals:
        if len(plain[label].split()) > 1:
            raise InputError(f"{path}: the interval at {start:g} s holds {label!r}, which is more than one phone")
        if start > times[-1] + 1e-4:
            phones.append(SILENCE)
            labels.append(SILENCE)
            times.append(start)
        if end > start or plain[label] != SILENCE:  # aligners write a pause of no length where there is none
            phones.append(plain[label])
            labels.append(label if label.strip(IPA_STRESS) else SILENCE)
            times.append(max(end, times[-1]))
    timed = zip(phones, times, times[1:], strict=False)
    owned = [(bisect_right(words, (a + b) / 2, key=lambda word: word.start), p) for p, a, b in timed if p != SILENCE]
    if not owned:
        raise InputError(f"{path}: silent, it has no phones")
    spelled = tuple(tuple(phone for _, phone in word) for _, word in groupby(owned, lambda pair: pair[0]))
    slots = [{phone: 1.0} for phone in phones]
    stress = stress_of_labels(labels) if is_marked(plain) else None
    return Utterance(name, path, spelled=spelled if words else None, lattices=partial(cut_slots, slots, times, stress))


def transcription_tiers(tiers: Sequence[NamedTier], wanted: str | None = None) -> list[NamedTier]:
    """Return the tiers with an utterance in each interval. If one names no speaker, its own name is the speaker's."""
    tiers = [tier for tier in tiers if tier.intervals]
    if wanted:
        found = _named(tiers, wanted)
    else:
        tiers = [t for t in tiers if not any(kind.fullmatch(t.kind) for kind in (_PHONES, _IPA, _WORDS, _NOT_SPEECH))]
        named = [tier for tier in tiers if _TRANSCRIPTION.fullmatch(tier.kind)]
        covered = {tier.speaker for tier in named}
        found = named + [tier for tier in tiers if not tier.dependent and tier.speaker not in covered]
        found = [tier for tier in found if tier.speaker or tier in named] or found
    return [tier._replace(participant=tier.speaker or tier.name) for tier in found]


def transcribed_turns(path: Path, tiers: Sequence[NamedTier], reading: Reading) -> list[Turn]:
    """Read the chosen speakers' tiers of utterances."""
    tiers = of_speakers(path, tiers, reading)
    spans = {frozenset(interval[:2] for interval in tier.intervals) for tier in tiers}
    if not reading.tier and min(len(spans), len({tier.speaker for tier in tiers})) < len(tiers):
        raise choose_tier(path, "has several tiers that may transcribe the same speech", tiers)
    said = [(one, tier.speaker) for tier in tiers for one in tier.intervals if not is_silence(one.label)]
    return numbered_turns(path, [(one, speaker, written_words(one.label), None) for one, speaker in said])


def aligned_turns(path: Path, tiers: Sequence[NamedTier], reading: Reading) -> list[Turn]:
    """Make turns of the chosen speakers' timed words, by cutting at their pauses."""
    said = []
    for tier in of_speakers(path, word_tiers(tiers), reading):
        own = [other for other in tiers if other.speaker == tier.speaker and (other is tier or not other.estimated)]
        times = word_times(own) or Alignment(())
        for words in _between_pauses(times.words):
            span = Interval(words[0].start, words[-1].end, "")
            own_times = None if tier.estimated else times.within(span.start, span.end).from_second(span.start)
            said.append((span, tier.speaker, tuple(word.label for word in words), own_times))
    return numbered_turns(path, said)


def numbered_turns(path: Path, said: Sequence[tuple[Interval, str, tuple[str, ...], Alignment | None]]) -> list[Turn]:
    """Make turns, numbered in order of time, from each one's span, speaker, words and word times."""
    return [
        Turn(f"{path.stem}-{number}", f"{path}, at {span.start:g} s", speaker or None, words, span[:2], times)
        for number, (span, speaker, words, times) in enumerate(sorted(said, key=lambda one: one[0].start), 1)
    ]


def of_speakers(path: Path, tiers: Sequence[NamedTier], reading: Reading) -> list[NamedTier]:
    """Keep the tiers of those whom `--speakers` names, or all if the file names nobody."""
    if not any(tier.speaker for tier in tiers):
        return list(tiers)
    chosen = reading.chosen_speakers(path, (name for tier in tiers for name in (tier.speaker, tier.name)))
    return [tier for tier in tiers if tier.speaker in chosen or tier.name in chosen]


def _spoken_phones(intervals: Sequence[Interval]) -> list[Interval]:
    plain = plain_phones(interval.label for interval in intervals)
    return [interval for interval in intervals if plain[interval.label] != SILENCE]


def _between_pauses(intervals: Sequence[Interval]) -> list[list[Interval]]:
    turns: list[list[Interval]] = []
    for interval in intervals:
        if not turns or interval.start - turns[-1][-1].end > _TURN_PAUSE_SECONDS:
            turns.append([])
        turns[-1].append(interval)
    return turns


def choose_tier(path: Path, fault: str, tiers: Sequence[NamedTier]) -> InputError:
    """Return the error for a file whose tier the user must name."""
    return InputError(f"{path}: {fault}; choose among {[tier.name for tier in tiers]} with --tier")
