"""The main loop of `learn`: take the learner through the inputs, measure it, and save the run at intervals."""

import time
from contextlib import ExitStack
from pathlib import Path

from streamunits.corpora import Utterance
from streamunits.errors import require_number
from streamunits.evaluation import Follower
from streamunits.formats.text import parsing
from streamunits.lattice import Lattice
from streamunits.learner import RUN_STATE, Learner, Word
from streamunits.runs.events import EventHandler, Events
from streamunits.runs.folder import mark_changing, require_speech
from streamunits.runs.learned_files import write_results
from streamunits.runs.listening import Heard, Listener
from streamunits.runs.ownership import GROWING, RECORD
from streamunits.runs.references import References
from streamunits.runs.saved_run import Run
from streamunits.runs.scenes import Scenes
from streamunits.runs.words import WordFiles, placed
from streamunits.state import save


class LearningLoop:
    """Takes a new or resumed run through the listener's inputs, writing to the folder `out`.

    `earlier` lists the results of a previous run there. They are deleted only once the first utterance has been heard.
    """

    def __init__(
        self,
        run: Run,
        listener: Listener,
        scenes: Scenes,
        out: Path,
        earlier: list[Path],
        on_event: EventHandler | None,
        save_every: float,
    ) -> None:
        require_number("save_every", save_every, lambda seconds: seconds >= 0, "0 or more")
        self._run, self._listener, self._scenes, self._out, self._earlier = run, listener, scenes, out, earlier
        self._save_every, self._saved_at = save_every, time.monotonic()
        self._references = References(run)
        self._events = Events(run.learner, on_event) if on_event else None
        on_words = self._report_words if on_event else None
        self._follower = Follower(run.learner, run.curve, on_words=on_words, acquisition=True)
        self._files: WordFiles | None = None
        self._heard: Heard | None = None  # the utterance that is being learned from
        listener.keep_audio, listener.at_rest = run.clips is not None, self._save_if_due
        listener.at_stream_end = self._end_stream
        listener.be_taught_by(run.learner)

    def complete(self, command: str) -> None:
        """Hear all the inputs, or as many as come before an interruption, and write the results of `command`."""
        run, account = self._run, self._run.account
        if any(utterance.feed for utterance in self._listener.utterances.audio):
            _warm_up()
        self._hear_inputs(command)
        self._references.finish()
        run.curve.measure(units := run.learner.units(), account.seconds, account.utterances)
        segmented = run.curve.measure_word_errors(run.learner, account.seconds, account.utterances)
        write_results(self._out, command, run, self._listener, units, run.curve.acquisitions(run.learner, segmented))

    def _hear_inputs(self, command: str) -> None:
        run, out = self._run, self._out
        if not self._earlier:
            mark_changing(out, GROWING)
        with ExitStack() as stack:
            if run.sizes:
                self._files = stack.enter_context(WordFiles(out, run.sizes))
            elif not self._earlier:
                self._save()  # With a state in the folder from the start, a killed run can always be resumed.
            for heard in self._listener:
                if not self._files:
                    mark_changing(out, GROWING)
                    for path in self._earlier:
                        path.unlink()
                    self._files, self._saved_at = stack.enter_context(WordFiles(out)), -self._save_every
                self._learn(heard, self._files)
            if not (run.account.utterances or self._earlier):
                (out / RUN_STATE).unlink()
            require_speech(out, command, self._listener, run.learner.settings(), self._earlier)
            # The final point of the curve is added after saving, because an unbroken run would have no point here.
            self._save()

    def _learn(self, heard: Heard, files: WordFiles) -> None:
        run, words, self._heard = self._run, [], heard
        reference, in_view = self._references.of(heard), self._scenes.of(heard)
        for step in self._follower.hear(heard.pieces, reference, heard.heard_before, run.account.seconds, in_view):
            words += step.words
            if self._events:
                self._events.units(step.seconds)
            if run.clips:
                if heard.audio:
                    run.clips.hear(step.words, *heard.audio)
                run.clips.keep(run.learner.spellings())
            if run.curve.due(step.seconds):
                self._measure(step.seconds)
        files.write(heard, placed(heard, words))

    def _end_stream(self, utterance: Utterance) -> None:
        """Count any words that were said after the last piece of a stream as missed."""
        rest, seconds = self._references.rest_of_stream(utterance), self._run.account.seconds
        if rest and rest.words:
            list(self._follower.hear([], rest, seconds, seconds))

    def _report_words(self, words: list[Word], seconds: float) -> None:
        assert self._events and self._heard
        self._events.words(self._heard, placed(self._heard, words), seconds)

    def _measure(self, seconds: float) -> None:
        learner, curve, utterances = self._run.learner, self._run.curve, self._run.account.utterances
        curve.measure(units := learner.units(), seconds, utterances)
        # Word errors need all the kept speech to be segmented again, so they wait until the exposure has doubled.
        if curve.heard.n_heard and (not (last := curve.latest("word_error_rate")) or seconds >= 2 * last.seconds):
            curve.measure_word_errors(learner, seconds, utterances)
        self._listener.watcher.learned(units)

    def _save_if_due(self) -> None:
        if self._files and time.monotonic() - self._saved_at >= self._save_every:
            self._save()

    def _save(self) -> None:
        run, recognizer = self._run, self._listener.recognizer
        run.sizes = self._files.settle() if self._files else None
        run.adaptation = recognizer.state() if recognizer else run.adaptation
        with parsing():  # Saving makes many small objects, as parsing does, so the garbage collector is paused.
            save(run, self._out / RUN_STATE, compress=False)
        if self._earlier:  # The earlier record was kept until now, to show that the folder's files are a run's.
            (self._out / RECORD).unlink(missing_ok=True)
            self._earlier = []
        self._saved_at = time.monotonic()


def _warm_up() -> None:
    """Load the learner's compiled kernels, so that the first words of live audio are not delayed."""
    learner = Learner()
    for phones in 6 * ["abcde", "deabc", "abcfg"]:
        learner.learn_one(lattice := Lattice.from_phones(phones))
        learner.segment(lattice)
        learner.sure_words(lattice)
