"""Pass a run's recordings and live feeds through the recogniser."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from streamunits.audio import RATE, Recording, feeds
from streamunits.corpora import Skipped, Utterance
from streamunits.kernels import Array
from streamunits.lattice import Lattice
from streamunits.recognizer import Recognizer
from streamunits.runs.account import Bookkeeper
from streamunits.runs.heard import Heard, NoSpeechError

# Longer audio is a stream: it is read in blocks, and each of its pieces counts as an utterance.
_LONGEST_BARE_FILE_SECONDS = 30.0
_LONGEST_CORPUS_ENTRY_SECONDS = 300.0
_NEGLIGIBLE_DAMAGE_SECONDS = 0.1  # a frame is lost wherever MP3 files were joined, which is not worth reporting
_RECENT_SAMPLES = 25 * RATE  # enough to reach back to the start of the longest piece


@dataclass(frozen=True)
class AudioRecognition:
    """Recognises audio inputs, and records in the account how far it has come. See `Listener` for the callbacks."""

    recognizer: Recognizer
    books: Bookkeeper
    feed_rate: int | None  # of raw samples on standard input, or of the microphone
    keep_audio: bool
    at_rest: Callable[[], None]
    at_stream_end: Callable[[Utterance], None]

    def hear(self, utterance: Utterance) -> Iterator[Heard]:
        """Yield a short recording as one utterance, and a long one or a feed piece by piece.

        If the watcher stops the run in the middle of a stream, `account.stream` is left set.
        """
        self.recognizer.on_music = partial(self._skip_music, utterance)
        return self._hear_feed(utterance) if utterance.feed else self._hear_recording(utterance)

    def end_stream(self, utterance: Utterance) -> None:
        """Close the stream that is being heard, if there is one."""
        account = self.books.account
        if account.stream is not None and account.pieces:
            self.at_stream_end(utterance)
        account.stream = None

    def _hear_feed(self, utterance: Utterance) -> Iterator[Heard]:
        account, rate = self.books.account, self.feed_rate
        self.recognizer.warm_up()
        before = (account.feed_samples + (account.samples if account.stream else 0)) / RATE

        def skip_overflow(start: float, seconds: float) -> None:
            reason = f"the microphone: {seconds:.2f} s at {before + start:.2f} s, lost in an overflow"
            self.books.skip(Skipped(utterance.id, reason))

        blocks = feeds.standard_input(rate) if utterance.id == "stdin" else feeds.microphone(rate, skip_overflow)
        yield from self._hear_stream(utterance, blocks)

    def _hear_recording(self, utterance: Utterance) -> Iterator[Heard]:
        books, account, recording, path = self.books, self.books.account, utterance.audio(), utterance.path
        if isinstance(recording, Recording) and recording.damaged_seconds > _NEGLIGIBLE_DAMAGE_SECONDS:
            damage = Skipped(path.name, f"{path}: {recording.damaged_seconds:.1f} s that are damaged")
            if damage not in account.skipped:
                books.skip(damage)
        if recording.seconds > (_LONGEST_CORPUS_ENTRY_SECONDS if utterance.declared else _LONGEST_BARE_FILE_SECONDS):
            books.note_read(utterance)
            n_heard = 0 if account.stream is None else account.samples
            yield from self._hear_stream(utterance, _without_first(n_heard, recording))
            return
        samples, before = recording.samples(), account.seconds
        if not (pieces := list(self.recognizer.stream(samples, speaker=utterance.speaker))):
            raise _no_speech(utterance)
        books.note_read(utterance)
        account.seconds += recording.seconds
        audio = (0.0, samples) if self.keep_audio else None
        yield Heard(account.unique_id(utterance.id), pieces, utterance, utterance.start_seconds, before, audio)

    def _hear_stream(self, utterance: Utterance, blocks: Iterable[Array]) -> Iterator[Heard]:
        account, recognizer, recent = self.books.account, self.recognizer, np.zeros(0, np.float32)
        if account.stream is None:
            recognizer.start(speaker=utterance.speaker)
            account.stream, account.seconds_before = account.unique_id(utterance.id), account.seconds
            account.samples = account.pieces = 0
            account.piece_end = 0.0
        start = self._start_seconds(utterance)

        def as_utterances(pieces: Iterable[Lattice]) -> Iterator[Heard]:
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
            yield from as_utterances(recognizer.push_lazily(block))
            self.at_rest()
            if self.books.watcher.stop:
                return
        yield from as_utterances(recognizer.finish())
        self.end_stream(utterance)
        if utterance.feed:
            account.feed_samples += account.samples
        if not account.pieces:
            raise _no_speech(utterance)

    def _start_seconds(self, utterance: Utterance) -> float:
        """Return an utterance's start in its file. The times of a feed carry on from those of earlier feeds."""
        return self.books.account.feed_samples / RATE if utterance.feed else utterance.start_seconds

    def _skip_music(self, utterance: Utterance, seconds: float) -> None:
        name, seconds = utterance.id if utterance.feed else utterance.path, seconds + self._start_seconds(utterance)
        reason = f"{name}: what seems to be music, from {seconds:.1f} s until the next speech"
        self.books.skip(Skipped(utterance.id, reason))


def _without_first(n_samples: int, blocks: Iterable[Array]) -> Iterator[Array]:
    for block in blocks:
        if n_samples < len(block):
            yield block[n_samples:]
        n_samples = max(n_samples - len(block), 0)


def _no_speech(utterance: Utterance) -> NoSpeechError:
    where = "" if utterance.path.stem == utterance.id else f" ({utterance.id})"
    return NoSpeechError(f"{utterance.path}{where}: silent, no speech was found in it")
