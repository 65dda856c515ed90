"""What a run has heard. Inputs are known by their content, so that a resumed run hears each once wherever it lies."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from streamunits.corpora import Skipped, Utterance
from streamunits.files import plain_id, sha256
from streamunits.state import saved


class Place(NamedTuple):
    """Where an utterance stands in what is heard."""

    source: str  # the hash of its file, and for audio the stretch of it
    repetition: int  # how often the same source came earlier among the inputs
    number: int  # among the utterances of the source, from 1


@saved(
    "account",
    "seconds utterances skipped hashes ids items_done progress known_by_ids feed_samples stream stream_place samples"
    " pieces seconds_before piece_end",
)
@dataclass
class Account:
    """What has been heard. With the recogniser's state, it is all that is needed to go on."""

    seconds: float = 0.0
    utterances: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)  # by path
    ids: dict[str, int] = field(default_factory=dict)
    items_done: int = 0  # of the present inputs
    progress: dict[str, int] = field(default_factory=dict)  # the utterances heard, by source and repetition
    known_by_ids: set[str] = field(default_factory=set)  # hashes from a state of format 1, which has no `progress`
    feed_samples: int = 0  # of feeds that have ended
    # Within a stream that is under way:
    stream: str | None = None
    stream_place: tuple[str, int, int] | None = None  # None for a feed
    samples: int = 0
    pieces: int = 0
    seconds_before: float = 0.0
    piece_end: float = 0.0  # of its latest piece, on the pieces' clock

    def unique_id(self, name: str) -> str:
        """Return an id that has no spaces and has not been used, and mark it as used."""
        unique = name = plain_id(name)
        while unique.casefold() in self.ids:  # some file systems ignore case
            self.ids[name.casefold()] += 1
            unique = f"{name}~{self.ids[name.casefold()]}"
        self.ids[unique.casefold()] = 1
        return unique

    def knows_id(self, name: str) -> bool:
        """Say whether an utterance of this id has been heard."""
        return plain_id(name).casefold() in self.ids

    def note_hash(self, name: str, digest: str) -> None:
        """Record a file's hash. That of an earlier file of the same name moves to `NAME~1` and so on."""
        if self.hashes.get(name, digest) != digest:
            self.hashes[next(f"{name}~{n}" for n in count(1) if f"{name}~{n}" not in self.hashes)] = self.hashes[name]
        self.hashes[name] = digest

    def mark_heard(self, place: Place) -> None:
        """Record that a source has been heard as far as this."""
        self.progress[f"{place.source} {place.repetition}"] = place.number

    def has_heard(self, place: Place) -> bool:
        """Say whether its source has been heard as far as this."""
        return self.progress.get(f"{place.source} {place.repetition}", 0) >= place.number


class Places:
    """Gives each utterance of the inputs its `Place`. A file is hashed when it is first needed."""

    def __init__(self, inputs: Sequence[Sequence[Utterance | Skipped]]) -> None:
        self._items = [(number, item) for number, items in enumerate(inputs) for item in items]
        self._files: dict[Path, tuple[str, str | None]] = {}
        self._places: list[Place | None] = []
        self._coming = self._find()

    def __getitem__(self, index: int) -> Place | None:
        """Return None for a feed, and for what cannot be read."""
        while len(self._places) <= index:
            self._places.append(next(self._coming))
        return self._places[index]

    def file(self, path: Path) -> tuple[str, str | None]:
        """Return a file's absolute name, and its hash if it can be read."""
        if path not in self._files:
            try:
                self._files[path] = str(path.absolute()), sha256(path)
            except OSError:
                self._files[path] = str(path.absolute()), None
        return self._files[path]

    def heard_in(self, account: Account) -> list[int]:
        """Return the indices of the items that an earlier run has heard."""
        self._follow_growth(account)
        heard, uses = [], Counter[str]()
        # A file that format 1 knew by its hash, but by none of its ids, has been renamed since.
        named = {item.path for _, item in self._items if isinstance(item, Utterance) and account.knows_id(item.id)}
        for index, (_, item) in enumerate(self._items):
            if isinstance(item, Skipped) or not (place := self[index]):
                continue
            uses[name := plain_id(item.id).casefold()] += 1
            name += f"~{uses[name]}" * (uses[name] > 1)
            if account.has_heard(place):
                heard.append(index)
            elif self.file(item.path)[1] in account.known_by_ids:
                whole = item.is_audio and not (item.start_seconds or item.end_seconds or item.command)
                renamed = not item.is_audio and item.path not in named
                if name in account.ids or ((whole or renamed) and not place.repetition):
                    heard.append(index)
        return heard

    def _find(self) -> Iterator[Place | None]:
        repetitions = Counter[str]()
        latest: dict[tuple[int, str, str], Place] = {}
        for number, item in self._items:
            if isinstance(item, Skipped) or item.feed:
                yield None
                continue
            name, source = self.file(item.path)
            if source is None:
                yield None
                continue
            if item.is_audio:
                source = f"{item.command or source}:{float(item.start_seconds)}:{item.end_seconds or ''}"
            if before := latest.get(key := (number, name, source)):
                latest[key] = Place(source, before.repetition, before.number + 1)
            else:
                latest[key] = Place(source, repetitions[source], 1)
                repetitions[source] += 1
            yield latest[key]

    def _follow_growth(self, account: Account) -> None:
        """A file of phones that begins with the whole of an earlier file of its name has been heard as far as that."""
        earlier: dict[str, set[str]] = {}
        for name, known in account.hashes.items():
            earlier.setdefault(Path(name).name, set()).add(known)
        for path in {item.path for _, item in self._items if isinstance(item, Utterance) and not item.is_audio}:
            candidates, digest = earlier.get(path.name), self.file(path)[1]
            if candidates and digest and digest not in candidates and (old := _beginning(path, candidates)):
                for repetition in count():
                    if f"{old} {repetition}" not in account.progress:
                        break
                    account.progress.setdefault(f"{digest} {repetition}", account.progress[f"{old} {repetition}"])
                if old in account.known_by_ids:
                    account.known_by_ids.add(digest)


def _beginning(path: Path, hashes: set[str]) -> str | None:
    """Return the one of the hashes that covers the most whole lines at the start of a file."""
    digest, found = hashlib.sha256(), None
    with path.open("rb") as file:
        for line in file:
            text = line.rstrip(b"\r\n")
            for part in (text, line[len(text) :]):
                digest.update(part)
                found = digest.hexdigest() if digest.hexdigest() in hashes else found
    return found
