"""Identify utterances by the content of their files, so that a resumed run knows them wherever the files now lie."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from streamunits.corpora import Skipped
from streamunits.files import sha256
from streamunits.formats.listing import Listed
from streamunits.runs.inputs import RunInputs


class ContentId(NamedTuple):
    """Identifies an utterance without using any name."""

    source: str  # the hash of its file, followed for audio by its start and end in that file
    repetition: int  # how often the same source came earlier among the inputs
    number: int  # among the utterances of the source, from 1


class FileHashes:
    """Hashes each file once, when it is first needed."""

    def __init__(self) -> None:
        self._files: dict[Path, tuple[str, str | None]] = {}

    def of(self, path: Path) -> tuple[str, str | None]:
        """Return a file's absolute name, and its SHA-256 if it can be read."""
        if path not in self._files:
            try:
                self._files[path] = str(path.absolute()), sha256(path)
            except OSError:
                self._files[path] = str(path.absolute()), None
        return self._files[path]


def with_content_ids(inputs: RunInputs, hashes: FileHashes) -> Iterator[tuple[int, Listed, ContentId | None]]:
    """Yield each item's index, the item, and its id. Feeds, and whatever cannot be read, have no id."""
    repetitions = Counter[str]()
    latest: dict[tuple[int, str, str], ContentId] = {}
    for index, (input_number, item) in enumerate(inputs.by_input()):
        if isinstance(item, Skipped) or item.feed:
            yield index, item, None
            continue
        name, source = hashes.of(item.path)
        if source is None:
            yield index, item, None
            continue
        if item.is_audio:
            source = f"{item.command or source}:{float(item.start_seconds)}:{item.end_seconds or ''}"
        if before := latest.get(key := (input_number, name, source)):
            latest[key] = ContentId(source, before.repetition, before.number + 1)
        else:
            latest[key] = ContentId(source, repetitions[source], 1)
            repetitions[source] += 1
        yield index, item, latest[key]


def hash_of_beginning(path: Path, hashes: set[str]) -> str | None:
    """Return the one of `hashes` that matches the most whole lines at the start of a file, if any does."""
    digest, found = hashlib.sha256(), None
    with path.open("rb") as file:
        for line in file:
            text = line.rstrip(b"\r\n")
            for part in (text, line[len(text) :]):
                digest.update(part)
                found = digest.hexdigest() if digest.hexdigest() in hashes else found
    return found
