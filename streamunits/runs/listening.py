"""Turn users' inputs into a stream of lattices, and keep account of what was heard and what was not."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.audio import RATE, Recording, feeds
from streamunits.corpora import Skipped, Utterance, read_input
from streamunits.errors import InputError
from streamunits.files import plain_id
from streamunits.formats.reading import Reading
from streamunits.kernels import Array
from streamunits.lattice import Lattice
from streamunits.lattice.graph import PHONES_PER_SECOND, cut_transcript
from streamunits.learner import Learner, Unit
from streamunits.recognizer import Recognizer, is_taught
from streamunits.runs.account import Account, Place, Places
from streamunits.symbols import SILENCE, require_inventory

# Longer audio is a stream, and each of its pieces is an utterance: for a bare file, and for an entry of a corpus.
_LONGEST_SECONDS = {False: 30.0, True: 300.0}
_NEGLIGIBLE_SECONDS = 0.1  # of damage; a frame is lost wherever MP3 files were joined
_RECENT_SAMPLES = 25 * RATE  # reaches back to the start of any piece


class Watcher:
    """Sees a run as it goes. Override what you want to show, and set `stop` to end the run at its next chance."""

    stop = False

    def skipped(self, skipped: Skipped) -> None: ...
    def note(self, text: str) -> None: ...
    def heard(self, listener: "Listener") -> None: ...
    def learned(self, units: Sequence[Unit]) -> None: ...


@dataclass(frozen=True)
class Heard:
    id: str  # unique within the run, and free of spaces
    pieces: list[Lattice]
    utterance: Utterance
    start_seconds: float  # where in its file or feed the pieces' clock starts
    heard_before: float  # the exposure at that moment
    audio: tuple[float, Array] | None = None  # if asked for: samples, and their start on the pieces' clock
    since: float | None = None  # for a piece of a stream, when the piece before it ended


class _Silent(InputError):
    """An input was heard, and had no speech."""


class Listener:
    """Iterating over it hears each input once, in order. An input that cannot be heard is skipped and listed.

    `reading` has the fields of `Reading`. `teach` says whether `be_taught_by` has any effect; by default it
    does wherever that helps. `stress` says whether stress is heard; by default it is in transcripts that mark it, and
    not in audio.
    """

    def __init__(
        self,
        inputs: Sequence[str | PathLike[str]],
        model: str | PathLike[str] = "classic",
        adapt: bool = True,
        encoder: str | None = None,
        watcher: Watcher | None = None,
        teach: bool | None = None,
        stress: bool | None = None,
        **reading: Any,
    ) -> None:
        if isinstance(inputs, str | PathLike):
            raise InputError(f"expected a list of inputs, not the single path {inputs}")
        self.reading = Reading(**reading)
        listed = [read_input(path, **reading) for path in inputs]
        self.items = [item for items in listed for item in items]
        self._places, self._to_hear = Places(listed), list(range(len(self.items)))
        self._skipped_before: set[Skipped] = set()  # by the run that this one resumes
        self.utterances = [item for item in self.items if isinstance(item, Utterance)]
        require_inventory(len({phone for utterance in self.utterances for phone in utterance.phones or ()}))
        self.settings: dict[str, Any] = {"inputs": list(map(str, inputs)), **asdict(self.reading), "stress": stress}
        self.recognizer = None
        if any(utterance.is_audio for utterance in self.utterances):
            self.recognizer = Recognizer(model, adapt, encoder, stress=bool(stress))
            self.settings |= {"model": str(model), "model_sha256": AcousticModel.digest(model), "encoder": encoder}
            self.settings |= {"adapt": adapt, "teach": adapt and is_taught(model, teach)}
        if any(utterance.phones for utterance in self.utterances):
            self.settings["phones_per_second"] = PHONES_PER_SECOND
        self.watcher, self.account = watcher or Watcher(), Account()
        self.keep_audio = False
        self.at_rest: Callable[[], None] = lambda: None  # called whenever all that was yielded has been dealt with
        self.at_stream_end: Callable[[Utterance], None] = lambda _: None  # not called if a stream is only stopped

    def __iter__(self) -> Iterator[Heard]:
        account = self.account
        while account.items_done < len(self.items):
            item = self.items[index := self._to_hear[account.items_done]]
            if isinstance(item, Skipped):
                self._skip(item)
            else:
                yield from self._hear(item, self._places[index])
            account.items_done += account.stream is None
            self.at_rest()
            if self.watcher.stop:
                return

    def be_taught_by(self, learner: Learner) -> None:
        """Let the learner's words teach the recogniser, unless that was turned off or the learner has a given rank."""
        if self.recognizer:
            self.settings["teach"] &= learner.n_units == "auto"
            self.recognizer.teacher = learner if self.settings["teach"] else None

    def go_on_from(self, account: Account) -> None:
        """Pass over what has been heard, wherever it now lies. A recording that was under way is finished first."""
        self.account, self._skipped_before = account, set(account.skipped)
        heard = self._places.heard_in(account)
        feeding = {index for index, item in enumerate(self.items) if isinstance(item, Utterance) and item.feed}
        under_way = self._recording_under_way(heard)
        ended = {index for index in feeding if index < max(heard + under_way, default=0)}
        done = sorted({*heard, *ended} - {*under_way})
        rest = under_way + sorted(set(range(len(self.items))) - {*done, *under_way})
        self._to_hear, account.items_done = done + rest, len(done)
        self._tell_of_changes(heard, rest)
        if account.stream is None or under_way:
            return
        if rest and rest[0] in feeding and account.stream.partition("~")[0] == self.items[rest[0]].id:
            return
        if account.stream_place:
            account.mark_heard(Place(*account.stream_place))
            reason = f"{account.stream}: all after {account.samples / RATE:.0f} s, as the run was resumed without it"
            self._skip(Skipped(account.stream, reason))
        account.stream = None

    def begun_file(self) -> Path | None:
        """Return a file of phones of which some utterances have been heard, and some are still to be."""
        for index in self._to_hear[self.account.items_done :]:
            item, place = self.items[index], self._places[index]
            if isinstance(item, Utterance) and place and self.account.has_heard(place._replace(number=1)):
                return item.path
        return None

    def files(self) -> set[Path]:
        """Return the files that are read."""
        named = [*self.settings["inputs"], self.reading.symbols, self.reading.lexicon, self.settings.get("model")]
        named.append(self.reading.referents)
        return {utterance.path for utterance in self.utterances} | {Path(name) for name in named if name}

    def record(self) -> dict[str, Any]:
        return {
            "seconds_heard": round(self.account.seconds, 3),
            "utterances": self.account.utterances,
            "skipped": [asdict(skipped) for skipped in self.account.skipped],
            "interrupted": self.watcher.stop,
            "input_hashes": self.account.hashes,
        }

    def _recording_under_way(self, heard: list[int]) -> list[int]:
        """Return its index, if it is among the inputs."""
        account = self.account
        if account.stream is None:
            return []
        if account.stream_place:
            return [index for index in range(len(self.items)) if self._places[index] == account.stream_place]
        # A state of format 1 has only its id.
        return [index for index in heard if plain_id(self.items[index].id) == account.stream.partition("~")[0]][-1:]

    def _tell_of_changes(self, heard: list[int], rest: list[int]) -> None:
        def files(indices: list[int]) -> dict[str, str | None]:
            items = (self.items[index] for index in indices)
            return dict(self._places.file(item.path) for item in items if isinstance(item, Utterance) and not item.feed)

        known, passed = self.account.hashes, files(heard)
        changed = [name for name, digest in files(rest).items() if digest and known.get(name, digest) != digest]
        for news, names in {
            "heard before under another name, so passed over": [name for name in passed if name not in known],
            "changed, so heard anew": [name for name in changed if name not in passed],
        }.items():
            if names:
                self.watcher.note(f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {news}")

    def _hear(self, utterance: Utterance, place: Place | None) -> Iterator[Heard]:
        """What could not be read at all is left to be tried again on resuming."""
        account, used = self.account, self.account.stream is not None
        account.stream_place = (place.source, place.repetition, place.number) if place else None
        try:
            for heard in self._listen(utterance) if utterance.is_audio else self._read(utterance):
                account.utterances, used = account.utterances + 1, True
                yield heard
                self.watcher.heard(self)
        except InputError as error:
            self._skip(Skipped(utterance.id, str(error)))
            self._end_stream(utterance)
            used |= isinstance(error, _Silent)
        if used and place and account.stream is None:
            account.mark_heard(place)

    def _read(self, utterance: Utterance) -> Iterator[Heard]:
        try:
            pieces = (
                utterance.lattices()
                if utterance.lattices
                else cut_transcript(utterance.phones or (), stress=utterance.stress)
            )
        except InputError as error:
            line = f", line {utterance.id.rpartition('-')[2]}" * bool(utterance.phones)
            raise (
                error if str(error).startswith(str(utterance.path)) else InputError(f"{utterance.path}{line}: {error}")
            ) from None
        if not (set(utterance.phones or ()) - {SILENCE} or any(piece.best_path() for piece in pieces)):
            raise _Silent(f"{utterance.path} ({utterance.id}): silent, it has no phones")
        self._hash(utterance)
        if self.settings["stress"] is False:
            pieces = [piece.with_stress(None) for piece in pieces]
        before, start = self.account.seconds, float(pieces[0].node_seconds[0])
        self.account.seconds += float(pieces[-1].node_seconds[-1]) - start
        yield Heard(self.account.unique_id(utterance.id), pieces, utterance, 0.0, before - start)

    def _listen(self, utterance: Utterance) -> Iterator[Heard]:
        assert self.recognizer, "there is one whenever there is audio"
        account = self.account
        self.recognizer.on_music = partial(self._skip_music, utterance)
        if utterance.feed:
            self.recognizer.warm_up()
            rate, before = self.reading.rate, (account.feed_samples + account.samples * bool(account.stream)) / RATE

            def lost(start: float, seconds: float) -> None:
                reason = f"the microphone: {seconds:.2f} s at {before + start:.2f} s, lost in an overflow"
                self._skip(Skipped(utterance.id, reason))

            blocks = feeds.standard_input(rate) if utterance.id == "stdin" else feeds.microphone(rate, lost)
            yield from self._stream(utterance, blocks)
            return
        recording = utterance.audio()
        if isinstance(recording, Recording) and recording.damaged_seconds > _NEGLIGIBLE_SECONDS:
            damage = Skipped(
                utterance.path.name, f"{utterance.path}: {recording.damaged_seconds:.1f} s that are damaged"
            )
            if damage not in account.skipped:
                self._skip(damage)
        if recording.seconds > _LONGEST_SECONDS[utterance.declared]:
            self._hash(utterance)
            yield from self._stream(utterance, _after(recording, account.samples * (account.stream is not None)))
            return
        samples, before = recording.samples(), account.seconds
        if not (pieces := list(self.recognizer.stream(samples, speaker=utterance.speaker))):
            raise _silent(utterance)
        self._hash(utterance)
        account.seconds += recording.seconds
        audio = (0.0, samples) if self.keep_audio else None
        yield Heard(account.unique_id(utterance.id), pieces, utterance, utterance.start_seconds, before, audio)

    def _stream(self, utterance: Utterance, blocks: Iterable[Array]) -> Iterator[Heard]:
        """Leaves `account.stream` set if it is stopped before the end."""
        assert self.recognizer
        account, recognizer, recent = self.account, self.recognizer, np.zeros(0, np.float32)
        if account.stream is None:
            recognizer.start(speaker=utterance.speaker)
            account.stream, account.seconds_before = account.unique_id(utterance.id), account.seconds
            account.samples = account.pieces = 0
            account.piece_end = 0.0
        start = account.feed_samples / RATE if utterance.feed else utterance.start_seconds

        def announce(pieces: Iterable[Lattice]) -> Iterator[Heard]:
            for piece in pieces:
                account.pieces += 1
                since, account.piece_end = account.piece_end, float(piece.node_seconds[-1])
                account.seconds = account.seconds_before + account.piece_end
                audio = ((account.samples - len(recent)) / RATE, recent) if self.keep_audio else None
                name = f"{account.stream}-{account.pieces:04}"
                yield Heard(name, [piece], utterance, start, account.seconds_before, audio, since)
            account.seconds = account.seconds_before + account.samples / RATE

        for block in blocks:
            account.samples += len(block)
            if self.keep_audio:
                recent = np.append(recent[-_RECENT_SAMPLES:], block)
            yield from announce(recognizer.push_lazily(block))
            self.at_rest()
            if self.watcher.stop:
                return
        yield from announce(recognizer.finish())
        self._end_stream(utterance)
        account.feed_samples += account.samples * utterance.feed
        if not account.pieces:
            raise _silent(utterance)

    def _end_stream(self, utterance: Utterance) -> None:
        if self.account.stream is not None and self.account.pieces:
            self.at_stream_end(utterance)
        self.account.stream = None

    def _skip(self, skipped: Skipped) -> None:
        if skipped not in self._skipped_before:
            self.account.skipped.append(skipped)
        self.watcher.skipped(skipped)

    def _skip_music(self, utterance: Utterance, seconds: float) -> None:
        seconds += self.account.feed_samples / RATE if utterance.feed else utterance.start_seconds
        name = utterance.id if utterance.feed else utterance.path
        self._skip(Skipped(utterance.id, f"{name}: what seems to be music, from {seconds:.1f} s until the next speech"))

    def _hash(self, utterance: Utterance) -> None:
        """Record that a file could be read, even if it could not before."""
        name, digest = self._places.file(path := utterance.path)
        if digest and self.account.hashes.get(name) != digest:
            self.account.note_hash(name, digest)
            for skipped in self._skipped_before:
                mended = skipped.id in (utterance.id, path.name) and skipped.reason.startswith(f"{path}: ")
                if mended and skipped in self.account.skipped:
                    self.account.skipped.remove(skipped)


def _after(blocks: Iterable[Array], n_samples: int) -> Iterator[Array]:
    """Leave out the first samples."""
    for block in blocks:
        if n_samples < len(block):
            yield block[n_samples:]
        n_samples = max(n_samples - len(block), 0)


def _silent(utterance: Utterance) -> InputError:
    where = "" if utterance.path.stem == utterance.id else f" ({utterance.id})"
    return _Silent(f"{utterance.path}{where}: silent, no speech was found in it")
