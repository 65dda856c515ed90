"""Turn users' inputs into a stream of lattices.

The `Listener` only coordinates. `inputs` lists what there is to hear, `resuming` says what is left of it, `recognizing`
and `heard` make the lattices, and `account` records the progress.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from streamunits.acoustic import AcousticModel
from streamunits.corpora import Skipped, Utterance
from streamunits.errors import InputError
from streamunits.formats.reading import Reading
from streamunits.lattice.graph import PHONES_PER_SECOND
from streamunits.learner import Learner
from streamunits.recognizer import Recognizer, is_taught
from streamunits.runs.account import Account, Bookkeeper
from streamunits.runs.hashing import ContentId, FileHashes
from streamunits.runs.heard import Heard, NoSpeechError, given_lattices
from streamunits.runs.inputs import RunInputs
from streamunits.runs.recognizing import AudioRecognition
from streamunits.runs.resuming import Backlog
from streamunits.runs.watcher import Watcher

__all__ = ["Heard", "Listener", "Watcher"]


class Listener:
    """Iterating over it hears each input once, in order. An input that cannot be heard is skipped and listed.

    `teach` says whether the learner's words may guide the recogniser's adaptation; by default they do with the models
    that gain from it. `stress` says whether stress is heard; by default it is in transcripts that mark it, and not in
    audio. `reading` has the fields of `Reading`.

    Three attributes may be set before iterating. `keep_audio` adds the samples to what is yielded. `at_rest` is called
    whenever the run could be saved, because all that was yielded has been dealt with. `at_stream_end` is called when a
    feed or a long recording ends, but not when it is interrupted.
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
        self.reading = Reading(**reading)
        self.utterances = RunInputs(inputs, **reading)
        self.items = self.utterances.items
        self.settings: dict[str, Any] = {"inputs": list(map(str, inputs)), **asdict(self.reading), "stress": stress}
        self.recognizer = None
        if self.utterances.audio:
            self.recognizer = Recognizer(model, adapt, encoder, stress=bool(stress))
            self.settings |= {"model": str(model), "model_sha256": AcousticModel.digest(model), "encoder": encoder}
            self.settings |= {"adapt": adapt, "teach": adapt and is_taught(model, teach)}
        if self.utterances.phones:
            self.settings["phones_per_second"] = PHONES_PER_SECOND
        self._books = Bookkeeper(Account(), FileHashes(), watcher or Watcher())
        self._backlog = Backlog(self.utterances, self._books.hashes)
        self.keep_audio = False
        self.at_rest: Callable[[], None] = lambda: None
        self.at_stream_end: Callable[[Utterance], None] = lambda _: None

    @property
    def account(self) -> Account:
        """What has been heard and skipped so far, including by the run that this one resumes."""
        return self._books.account

    @property
    def watcher(self) -> Watcher:
        """The watcher that is told of the run's progress."""
        return self._books.watcher

    def __iter__(self) -> Iterator[Heard]:
        audio = None
        if self.recognizer:
            audio = AudioRecognition(
                self.recognizer, self._books, self.reading.rate, self.keep_audio, self.at_rest, self.at_stream_end
            )
        for index, item, content in self._backlog:
            if isinstance(item, Skipped):
                self._books.skip(item)
            else:
                yield from self._hear(item, content, audio if item.is_audio else None)
            if self.account.stream is None:
                self._backlog.done[index] = True
                self.account.items_done += 1
            self.at_rest()
            if self.watcher.stop:
                return

    def be_taught_by(self, learner: Learner) -> None:
        """Let the learner's words guide the recogniser, unless that is turned off or the learner has a given rank."""
        if self.recognizer:
            self.settings["teach"] &= learner.n_units == "auto"
            self.recognizer.teacher = learner if self.settings["teach"] else None

    def go_on_from(self, account: Account) -> None:
        """Resume an earlier run: pass over what it heard, and first finish any recording that it had begun."""
        self._books = Bookkeeper(account, self._books.hashes, self.watcher)
        self._backlog.resume(self._books)

    def begun_file(self) -> Path | None:
        """Return a file of which some utterances have been heard and others have not, if there is one."""
        return self._backlog.begun_file(self.account)

    def files(self) -> set[Path]:
        """Return every file that the run reads, so that none of them is overwritten."""
        reading, utterances = self.reading, self.utterances
        options = (reading.symbols, reading.lexicon, reading.referents, self.settings.get("model"))
        named = [Path(name) for name in (*self.settings["inputs"], *options) if name]
        return {*named, *utterances.phone_files, *(utterance.path for utterance in utterances.audio)}

    def record(self) -> dict[str, Any]:
        """Return the part of `run.json` that says what was heard."""
        return {
            "seconds_heard": round(self.account.seconds, 3),
            "utterances": self.account.utterances,
            "skipped": [asdict(skipped) for skipped in self.account.skipped],
            "interrupted": self.watcher.stop,
            "input_hashes": self.account.hashes,
        }

    def _hear(self, utterance: Utterance, content: ContentId | None, audio: AudioRecognition | None) -> Iterator[Heard]:
        """Hear one item. If none of it can be read it is not marked as heard, so that a resumed run tries it again."""
        account, was_read = self.account, self.account.stream is not None
        account.stream_place = (content.source, content.repetition, content.number) if content else None
        try:
            for heard in audio.hear(utterance) if audio else [self._hear_phones(utterance)]:
                account.utterances, was_read = account.utterances + 1, True
                yield heard
                self.watcher.heard(self)
        except InputError as error:
            self._books.skip(Skipped(utterance.id, str(error)))
            if audio:
                audio.end_stream(utterance)
            was_read |= isinstance(error, NoSpeechError)
        if was_read and content and account.stream is None:
            account.mark_heard(content)

    def _hear_phones(self, utterance: Utterance) -> Heard:
        account, pieces = self.account, given_lattices(utterance)
        self._books.note_read(utterance)
        if self.settings["stress"] is False:
            pieces = [piece.with_stress(None) for piece in pieces]
        before, start = account.seconds, float(pieces[0].node_seconds[0])
        account.seconds += float(pieces[-1].node_seconds[-1]) - start
        return Heard(account.unique_id(utterance.id), pieces, utterance, 0.0, before - start)
