"""The record of what a run has heard and skipped, which is saved with it."""

from dataclasses import dataclass, field
from itertools import count

from streamunits.corpora import Skipped, Utterance
from streamunits.runs.hashing import ContentId, FileHashes
from streamunits.runs.utterance_ids import UsedIds
from streamunits.runs.watcher import Watcher
from streamunits.state import saved


@saved(
    "account",
    "seconds utterances skipped hashes ids items_done progress known_by_ids feed_samples stream stream_place samples"
    " pieces seconds_before piece_end",
)
@dataclass
class Account:
    """What has been heard. Together with the recogniser's state, it is all that a listener needs to resume."""

    seconds: float = 0.0
    utterances: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)  # of the files heard, by path
    ids: dict[str, int] = field(default_factory=dict)  # the record of `UsedIds`
    items_done: int = 0  # how many items of the present inputs have been heard or skipped
    progress: dict[str, int] = field(default_factory=dict)  # how many utterances were heard, by source and repetition
    # A state of format 1 has no `progress`, so what was heard of the files with these hashes is told from `ids`.
    known_by_ids: set[str] = field(default_factory=set)
    feed_samples: int = 0  # the total length of the feeds that have ended
    # The other fields describe a feed or a long recording that is partly heard.
    stream: str | None = None  # its id
    stream_place: tuple[str, int, int] | None = None  # its `ContentId`, or None for a feed
    samples: int = 0
    pieces: int = 0
    seconds_before: float = 0.0  # the exposure when it began
    piece_end: float = 0.0  # the time in it at which its latest piece ended

    def unique_id(self, name: str) -> str:
        """Return an id that has no spaces and has not been used, and mark it as used."""
        return UsedIds(self.ids).claim(name)

    def knows_id(self, name: str) -> bool:
        """Tell whether an utterance of this id has been heard."""
        return name in UsedIds(self.ids)

    def note_hash(self, name: str, digest: str) -> None:
        """Record a file's hash. That of an earlier file of the same name moves to `NAME~1` and so on."""
        if self.hashes.get(name, digest) != digest:
            self.hashes[next(f"{name}~{n}" for n in count(1) if f"{name}~{n}" not in self.hashes)] = self.hashes[name]
        self.hashes[name] = digest

    def mark_heard(self, content: ContentId) -> None:
        """Record that a source has been heard up to and including this utterance."""
        self.progress[f"{content.source} {content.repetition}"] = content.number

    def has_heard(self, content: ContentId) -> bool:
        """Tell whether an utterance has been heard."""
        return self.progress.get(f"{content.source} {content.repetition}", 0) >= content.number

    def inherit_progress(self, earlier: str, digest: str) -> None:
        """Record that whatever was heard of the file with the hash `earlier` is also heard of the one with `digest`."""
        for repetition in count():
            if f"{earlier} {repetition}" not in self.progress:
                break
            self.progress.setdefault(f"{digest} {repetition}", self.progress[f"{earlier} {repetition}"])
        if earlier in self.known_by_ids:
            self.known_by_ids.add(digest)


class Bookkeeper:
    """Enters the files that are read, and the inputs that are skipped, in an account, and tells the watcher."""

    def __init__(self, account: Account, hashes: FileHashes, watcher: Watcher) -> None:
        self.account, self.hashes, self.watcher = account, hashes, watcher
        self._skipped_before = set(account.skipped)  # by the run that this one resumes

    def skip(self, skipped: Skipped) -> None:
        """Report something that cannot be used. It is not listed twice if an earlier run skipped it too."""
        if skipped not in self._skipped_before:
            self.account.skipped.append(skipped)
        self.watcher.skipped(skipped)

    def note_read(self, utterance: Utterance) -> None:
        """Record the hash of an utterance's file, and withdraw any earlier report that the file could not be read."""
        name, digest = self.hashes.of(path := utterance.path)
        if digest and self.account.hashes.get(name) != digest:
            self.account.note_hash(name, digest)
            for skipped in self._skipped_before:
                mended = skipped.id in (utterance.id, path.name) and skipped.reason.startswith(f"{path}: ")
                if mended and skipped in self.account.skipped:
                    self.account.skipped.remove(skipped)
