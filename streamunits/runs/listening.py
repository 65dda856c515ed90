"""Turn users' inputs into a stream of lattices, and keep account of what was heard and what was not."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from streamunits.acoustic import AcousticModel
from streamunits.corpora import Skipped, Utterance, read_input
from streamunits.errors import InputError
from streamunits.files import sha256
from streamunits.lattice import Lattice
from streamunits.lattice.graph import PHONES_PER_SECOND, cut_transcript
from streamunits.learner import Unit
from streamunits.recognizer import Recognizer

LONGEST_UTTERANCE_SECONDS = 30.0  # a longer bare file is a stream, and each of its pieces is an utterance


class Watcher:
    """Sees a run as it goes. Override what you want to show, and set `stop` to end the run after this utterance."""

    stop = False

    def skipped(self, skipped: Skipped) -> None: ...
    def heard(self, listener: "Listener") -> None: ...
    def learned(self, units: Sequence[Unit]) -> None: ...


@dataclass(frozen=True)
class Heard:
    id: str  # unique within the run, and free of spaces
    pieces: list[Lattice]
    start_seconds: float = 0.0  # where in its file the pieces' clock starts


class Listener:
    """Iterating over it hears each input once, in order. An input that cannot be heard is skipped and listed."""

    def __init__(
        self,
        inputs: Sequence[str | PathLike[str]],
        model: str | PathLike[str] = "classic",
        adapt: bool = True,
        format: str = "auto",
        encoder: str | None = None,
        watcher: Watcher | None = None,
    ) -> None:
        self.items = [item for path in inputs for item in read_input(path, format)]
        self.utterances = [item for item in self.items if isinstance(item, Utterance)]
        self.settings: dict[str, Any] = {"inputs": list(map(str, inputs)), "format": format}
        self.hashes: dict[str, str] = {}
        if any(utterance.phones is None for utterance in self.utterances):
            self.recognizer = Recognizer(model, adapt, encoder)
            model_hash = sha256(AcousticModel.locate(model))
            self.settings |= {
                "model": str(model),
                "model_sha256": model_hash,
                "encoder": encoder,
                "adapt": adapt,
            }
        if any(utterance.phones for utterance in self.utterances):
            self.settings["phones_per_second"] = PHONES_PER_SECOND
        self.watcher = watcher or Watcher()
        self.skipped: list[Skipped] = []
        self.seconds_heard, self.n_heard, self.n_items_done = 0.0, 0, 0
        self._ids: dict[str, int] = {}

    def __iter__(self) -> Iterator[Heard]:
        for item in self.items:
            for heard in self._hear(item):
                self.n_heard += 1
                yield heard
                self.watcher.heard(self)
                if self.watcher.stop:
                    return
            self.n_items_done += 1

    def record(self) -> dict[str, Any]:
        return {
            "seconds_heard": round(self.seconds_heard, 3),
            "utterances": self.n_heard,
            "skipped": [asdict(skipped) for skipped in self.skipped],
            "interrupted": self.watcher.stop,
            "input_hashes": self.hashes,
        }

    def _hear(self, item: Utterance | Skipped) -> Iterator[Heard]:
        if isinstance(item, Skipped):
            self.skip(item)
            return
        try:
            yield from self._listen(item) if item.phones is None else self._read(item, item.phones)
        except InputError as error:
            self.skip(Skipped(item.id, str(error)))

    def _read(self, utterance: Utterance, phones: Sequence[str]) -> Iterator[Heard]:
        try:
            pieces = cut_transcript(phones)
        except InputError as error:
            raise InputError(f"{utterance.path}, line {utterance.id.rpartition('-')[2]}: {error}") from error
        self._hash(utterance.path)
        self.seconds_heard += len(phones) / PHONES_PER_SECOND
        yield Heard(self._unique(utterance.id), pieces)

    def _listen(self, utterance: Utterance) -> Iterator[Heard]:
        recording, before = utterance.audio(), self.seconds_heard
        pieces = self.recognizer.stream(recording, speaker=utterance.speaker)
        if (first := next(pieces, None)) is None:
            where = "" if utterance.path.stem == utterance.id else f" ({utterance.id})"
            raise InputError(f"{utterance.path}{where}: silent, no speech was found in it")
        self._hash(utterance.path)
        if utterance.declared or recording.seconds <= LONGEST_UTTERANCE_SECONDS:
            whole = [first, *pieces]
            self.seconds_heard += recording.seconds
            yield Heard(self._unique(utterance.id), whole, utterance.start_seconds)
            return
        for number, piece in enumerate(chain([first], pieces), 1):
            self.seconds_heard = before + piece.node_seconds[-1]
            yield Heard(self._unique(f"{utterance.id}-{number:04}"), [piece])
        self.seconds_heard = before + recording.seconds

    def skip(self, skipped: Skipped) -> None:
        self.skipped.append(skipped)
        self.watcher.skipped(skipped)

    def _hash(self, path: Path) -> None:
        if str(path) not in self.hashes:
            self.hashes[str(path)] = sha256(path)

    def _unique(self, name: str) -> str:
        unique = name = re.sub(r"[\s\ud800-\udfff]", "_", name)
        while unique.casefold() in self._ids:  # some file systems ignore case
            self._ids[name.casefold()] += 1
            unique = f"{name}~{self._ids[name.casefold()]}"
        self._ids[unique.casefold()] = 1
        return unique
