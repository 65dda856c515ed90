"""ELAN's annotation files, `.eaf`."""

import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from streamunits.errors import InputError
from streamunits.formats.alignments import Interval
from streamunits.formats.labels import is_silence, plain_phone, split_ipa
from streamunits.formats.names import folded
from streamunits.formats.reading import Reading
from streamunits.formats.text import require_size
from streamunits.formats.tiers import (
    NamedTier,
    aligned_turns,
    choose_tier,
    numbered_turns,
    of_speakers,
    phone_tiers,
    read_phone_tiers,
    transcribed_turns,
    transcription_tiers,
    word_tiers,
)
from streamunits.formats.turns import LexiconLookup, Turn, from_ipa
from streamunits.formats.utterance import Skipped, Utterance

_LONGEST_PHONE_SECONDS = 0.25  # two letters that last longer are more likely a word than a diphthong
_SCHEME = re.compile(r"^file:(//localhost|//|/(?=\.\.?/))?")  # some files have file:/../ before a relative path

Spans = dict[str, tuple[float, float]]  # the start and end of each annotation, by its id


def read_elan(path: Path, reading: Reading) -> Iterator[Utterance | Skipped]:
    """Read the tiers of phones as speech to be heard, or else pronounce the transcription."""
    tiers = _tiers(path, _document(path))
    named = [tier for tier in phone_tiers(tiers, reading.tier) if tier.intervals]
    if named and all(map(_holds_single_phones, named)):
        yield from read_phone_tiers(path, [tier for tier in tiers if tier.intervals], reading)
    elif ipa := phone_tiers(named):
        if len({tier.speaker for tier in ipa}) < len(ipa):
            raise choose_tier(path, "has several tiers named like phones", tiers)
        said = sorted((one, tier.speaker) for tier in of_speakers(path, ipa, reading) for one in tier.intervals)
        turns = numbered_turns(path, [(one, speaker, (), None) for one, speaker in said])
        yield from (from_ipa(turn, one.label, path) for turn, (one, _) in zip(turns, said, strict=True))
    else:
        turns = _turns(path, tiers, reading)
        lookup = LexiconLookup((word for turn in turns for word in turn.words), reading.lexicon)
        yield from (lookup.pronounce(turn, path) for turn in turns)


def elan_turns(path: Path, reading: Reading, recording: Path) -> list[Turn]:
    """List the chosen speakers' turns, with their times in a recording that may begin before the annotations do."""
    document = _document(path)
    tiers = _tiers(path, document, _origin(path, document, recording))
    if reading.tier and phone_tiers(phone_tiers(tiers, reading.tier)):
        return []
    return _turns(path, tiers, reading) if reading.tier or transcription_tiers(tiers) or word_tiers(tiers) else []


def elan_media(path: Path) -> list[str]:
    """List where the file says that its recordings are."""
    return [place for medium in _document(path).iter("MEDIA_DESCRIPTOR") for place in _locations(medium)]


def _locations(medium: Element) -> list[str]:
    """Return the relative path and the absolute one. Either may be missing or out of date."""
    urls = (medium.get(name, "") for name in ("RELATIVE_MEDIA_URL", "MEDIA_URL"))
    return [unquote(_SCHEME.sub("", url)).replace("\\", "/") for url in urls if url]


def _origin(path: Path, document: Element, recording: Path) -> float:
    """Return the time in a recording that is time 0 for the annotations, even if the recording was renamed."""
    media = list(document.iter("MEDIA_DESCRIPTOR"))
    for part in ("name", "stem"):
        wanted = folded(getattr(recording, part))
        if own := [one for one in media if wanted in (folded(getattr(Path(p), part)) for p in _locations(one))]:
            return _seconds(path, own[0].get("TIME_ORIGIN", "0"))
    if len(origins := {_seconds(path, medium.get("TIME_ORIGIN", "0")) for medium in media}) > 1:
        raise InputError(f"{path}: its media have different offsets, and {recording.name} is none of them; link it")
    return origins.pop() if origins else 0.0


def _holds_single_phones(tier: NamedTier) -> bool:
    """Tell phones from whole words in IPA, by how many letters they have and how long they last."""
    spoken = [one for one in tier.intervals if not is_silence(one.label)] or tier.intervals
    letters = median(len(split_ipa(plain_phone(one.label))) for one in spoken)
    brief = median(end - start for start, end, _ in spoken) <= _LONGEST_PHONE_SECONDS
    return (letters <= 1 or (letters <= 2 and brief)) and not any(" " in one.label for one in spoken)


def _turns(path: Path, tiers: list[NamedTier], reading: Reading) -> list[Turn]:
    spoken = transcription_tiers(tiers, reading.tier)
    if spoken and not word_tiers(spoken):
        return transcribed_turns(path, spoken, reading)
    if spoken or (word_tiers(tiers) and not reading.tier):
        return aligned_turns(path, spoken or tiers, reading)
    raise choose_tier(path, f"has no tier of speech{f' named {reading.tier!r}' * bool(reading.tier)}", tiers)


def _document(path: Path) -> Element:
    require_size(path, path.stat().st_size)
    try:
        document = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not an ELAN file, or a damaged one ({error})") from error
    if document.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{path}: not an ELAN file, as it has no ANNOTATION_DOCUMENT")
    for header in document.iter("HEADER"):
        if (units := header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
            raise InputError(f"{path}: its times are in {units}, and only milliseconds are read")
    return document


def _seconds(path: Path, milliseconds: str) -> float:
    try:
        if math.isfinite(value := float(milliseconds)):
            return value / 1000
    except ValueError:
        pass
    raise InputError(f"{path}: {milliseconds!r} is not a time in milliseconds")


def _tiers(path: Path, document: Element, origin: float = 0.0) -> list[NamedTier]:
    slots = {
        slot.get("TIME_SLOT_ID", ""): origin + _seconds(path, value)
        for slot in document.iter("TIME_SLOT")
        if (value := slot.get("TIME_VALUE"))
    }
    marked, spans, latest, fallback = set(slots), Spans(), origin, dict[str, float]()
    for slot in document.iter("TIME_SLOT"):  # they are listed in order of time, even those that have none
        name = slot.get("TIME_SLOT_ID", "")
        fallback[name] = latest = slots.get(name, latest)
    found: dict[str, NamedTier] = {}
    waiting = document.findall("TIER")
    while waiting:  # a tier takes its times from its parent, which may come later in the file
        ready = [tier for tier in waiting if not tier.get("PARENT_REF") or tier.get("PARENT_REF") in found]
        if not ready:
            raise InputError(f"{path}: the tier {waiting[0].get('TIER_ID')!r} has no parent")
        for tier in ready:
            name, parent = tier.get("TIER_ID", ""), found.get(tier.get("PARENT_REF", ""))
            try:
                spans |= _aligned(tier, slots, fallback) | _referring(path, tier, spans)
            except KeyError as error:
                raise InputError(f"{path}: the tier {name!r} refers to {error}, which has no time") from error
            intervals = [
                Interval(*spans[annotation.get("ANNOTATION_ID", "")], unicodedata.normalize("NFC", label))
                for annotation in (*tier.iter("ALIGNABLE_ANNOTATION"), *tier.iter("REF_ANNOTATION"))
                if (label := " ".join(annotation.findtext("ANNOTATION_VALUE", "").split()))
            ]
            speaker = tier.get("PARTICIPANT", "").strip() or (parent.participant if parent else "")
            names = (unicodedata.normalize("NFC", text) for text in (name, speaker))
            parents = [one.get("ANNOTATION_REF") for one in tier.iter("REF_ANNOTATION")]
            estimated = (
                not all(marked.issuperset(ends) for ends in _ends(tier).values())
                or len(set(parents)) < len(parents)
                or bool(parents and parent and parent.estimated)
            )
            intervals.sort(key=lambda one: one[:2])
            found[name] = NamedTier(next(names), intervals, next(names), parent is not None, estimated)
        waiting = [tier for tier in waiting if tier not in ready]
    return list(found.values())


def _ends(tier: Element) -> dict[str, tuple[str, str]]:
    """Return the ids of the first and last time slot of each alignable annotation."""
    return {
        one.get("ANNOTATION_ID", ""): (one.get("TIME_SLOT_REF1", ""), one.get("TIME_SLOT_REF2", ""))
        for one in tier.iter("ALIGNABLE_ANNOTATION")
    }


def _aligned(tier: Element, slots: dict[str, float], fallback: dict[str, float]) -> Spans:
    """Return the spans of a tier's alignable annotations, each of which lies between two of ELAN's time slots.

    Slots without a time are spaced evenly between their timed neighbours, and added to `slots`. An annotation with no
    such neighbours gets a length of zero, at the `fallback` time that keeps its place in the order.
    """
    ends = _ends(tier)
    following = dict(ends.values())
    for first, last in ends.values():
        if first in slots and last not in slots:
            run = [last]
            while run[-1] not in slots and run[-1] in following:
                run.append(following.pop(run[-1]))
            if run[-1] in slots:
                step = (slots[run[-1]] - slots[first]) / len(run)
                slots |= {slot: slots[first] + step * place for place, slot in enumerate(run[:-1], 1)}
    spans: Spans = {}
    for name, (first, last) in ends.items():
        start, end = fallback[first], fallback[last]
        spans[name] = (slots[first], slots[last]) if first in slots and last in slots else (min(start, end),) * 2
    return spans


def _referring(path: Path, tier: Element, parents: Spans) -> Spans:
    """Return the spans of the annotations that refer to others. Those of one parent share its span evenly."""
    groups: dict[str, list[Element]] = {}
    for one in tier.iter("REF_ANNOTATION"):
        groups.setdefault(one.get("ANNOTATION_REF", ""), []).append(one)
    spans: Spans = {}
    for parent, group in groups.items():
        names, (start, end) = _linked_order(path, group), parents[parent]
        cuts = [start + (end - start) * place / len(names) for place in range(len(names))] + [end]
        spans |= {name: (cuts[place], cuts[place + 1]) for place, name in enumerate(names)}
    return spans


def _linked_order(path: Path, group: list[Element]) -> list[str]:
    """Order one parent's annotations by the links of each to the one before it, or else as the file has them."""
    previous = {one.get("ANNOTATION_ID", ""): one.get("PREVIOUS_ANNOTATION", "") for one in group}
    followers: dict[str | None, list[str]] = {}
    for name, before in previous.items():
        followers.setdefault(before if before in previous else None, []).append(name)
    names, waiting = [], followers.get(None, [])[::-1]
    while waiting:
        names.append(waiting.pop())
        waiting += followers.get(names[-1], [])[::-1]
    if len(names) < len(previous):
        raise InputError(f"{path}: the annotations under {group[0].get('ANNOTATION_REF')!r} form a loop")
    return names
