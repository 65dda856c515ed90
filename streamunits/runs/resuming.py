"""Work out which of the inputs are still to be heard, given what an earlier run heard."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamunits.audio import RATE
from streamunits.corpora import Skipped, Utterance
from streamunits.files import plain_id
from streamunits.formats.listing import Listed
from streamunits.runs.account import Account, Bookkeeper
from streamunits.runs.hashing import ContentId, FileHashes, hash_of_beginning, with_content_ids
from streamunits.runs.inputs import RunInputs


class Backlog:
    """The items of the inputs that have not been dealt with. It takes one byte for each item."""

    def __init__(self, inputs: RunInputs, hashes: FileHashes) -> None:
        self._inputs, self._hashes = inputs, hashes
        self.done = np.zeros(len(inputs.items), np.bool_)
        self._interrupted: tuple[int, Utterance, ContentId] | None = None  # a long recording that was partly heard

    def __iter__(self) -> Iterator[tuple[int, Listed, ContentId | None]]:
        """Yield each remaining item with its index and content id: any interrupted recording, and then the others."""
        if self._interrupted and not self.done[self._interrupted[0]]:
            yield self._interrupted
        yield from (entry for entry in with_content_ids(self._inputs, self._hashes) if not self.done[entry[0]])

    def resume(self, books: Bookkeeper) -> None:
        """Mark as done whatever the account has heard, and tell the watcher of files that were renamed or changed."""
        account, feeds = books.account, []
        self._follow_appended_files(account)
        was_heard = _HeardBefore(account, self._inputs, self._hashes)
        for index, item, content in with_content_ids(self._inputs, self._hashes):
            if isinstance(item, Utterance) and item.feed:
                feeds.append(index)
            elif isinstance(item, Utterance) and content:
                self.done[index] = heard = was_heard(item, content)
                if _was_interrupted(account, item, content, heard):
                    self._interrupted = index, item, content
        for index in feeds:  # a feed had ended if anything after it was begun
            self.done[index] = self.done[index:].any() or bool(self._interrupted and index < self._interrupted[0])
        self._note_changed_files(books)
        if self._interrupted:
            self.done[self._interrupted[0]] = False
        account.items_done = int(self.done.sum())
        if account.stream is not None and not self._interrupted and not self._continues_feed(account.stream):
            _abandon_stream(books)

    def begun_file(self, account: Account) -> Path | None:
        """Return a file of which some utterances have been heard and others have not, if there is one."""
        for _, item, content in self:
            if isinstance(item, Utterance) and content and account.has_heard(content._replace(number=1)):
                return item.path
        return None

    def _continues_feed(self, stream: str) -> bool:
        following = next((item for _, item, _ in self), None)
        return isinstance(following, Utterance) and following.feed and stream.partition("~")[0] == following.id

    def _follow_appended_files(self, account: Account) -> None:
        """If a file of phones begins with the whole of an earlier file of its name, only its new lines are unheard."""
        earlier: dict[str, set[str]] = {}
        for name, known in account.hashes.items():
            earlier.setdefault(Path(name).name, set()).add(known)
        for path in self._inputs.phone_files:
            candidates, digest = earlier.get(path.name), self._hashes.of(path)[1]
            if candidates and digest and digest not in candidates and (old := hash_of_beginning(path, candidates)):
                account.inherit_progress(old, digest)

    def _note_changed_files(self, books: Bookkeeper) -> None:
        passed: dict[str, str | None] = {}
        unheard: dict[str, str | None] = {}
        for item, done in zip(self._inputs.items, self.done, strict=True):
            if isinstance(item, Utterance) and not item.feed:
                name, digest = self._hashes.of(item.path)
                (passed if done else unheard)[name] = digest
        known = books.account.hashes
        changed = [name for name, digest in unheard.items() if digest and known.get(name, digest) != digest]
        for news, names in {
            "heard before under another name, so passed over": [name for name in passed if name not in known],
            "changed, so heard anew": [name for name in changed if name not in passed],
        }.items():
            if names:
                books.watcher.note(f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {news}")


class _HeardBefore:
    """Tells whether an earlier run heard an utterance. It must be asked about each utterance once, in order."""

    def __init__(self, account: Account, inputs: RunInputs, hashes: FileHashes) -> None:
        self._account, self._hashes, self._uses = account, hashes, Counter[str]()
        # If a state of format 1 knows a file's hash but none of its ids, the file has been renamed since.
        self._named = {one.path for one in inputs if account.knows_id(one.id)} if account.known_by_ids else set()

    def __call__(self, utterance: Utterance, content: ContentId) -> bool:
        by_id = bool(self._account.known_by_ids) and self._heard_in_format_1(utterance, content)
        return by_id or self._account.has_heard(content)

    def _heard_in_format_1(self, utterance: Utterance, content: ContentId) -> bool:
        self._uses[name := plain_id(utterance.id).casefold()] += 1
        if self._hashes.of(utterance.path)[1] not in self._account.known_by_ids:
            return False
        if self._account.knows_id(name if self._uses[name] == 1 else f"{name}~{self._uses[name]}"):
            return True
        whole = utterance.is_audio and not (utterance.start_seconds or utterance.end_seconds or utterance.command)
        renamed = not utterance.is_audio and utterance.path not in self._named
        return (whole or renamed) and not content.repetition


def _was_interrupted(account: Account, utterance: Utterance, content: ContentId, heard: bool) -> bool:
    """Tell whether this is the long recording in the middle of which the earlier run stopped."""
    if account.stream is None:
        return False
    if account.stream_place:
        return content == account.stream_place
    return heard and plain_id(utterance.id) == account.stream.partition("~")[0]  # format 1 saved only its id


def _abandon_stream(books: Bookkeeper) -> None:
    """End a partly heard stream that the new inputs do not continue. The rest of a recording is listed as skipped."""
    account = books.account
    if account.stream is not None and account.stream_place:
        account.mark_heard(ContentId(*account.stream_place))
        reason = f"{account.stream}: all after {account.samples / RATE:.0f} s, as the run was resumed without it"
        books.skip(Skipped(account.stream, reason))
    account.stream = None
