"""`streamunits learn` and `demo`: listen, learn, evaluate and report, saving all along."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from streamunits.acoustic.shipped import name_when_saved
from streamunits.corpora import Utterance
from streamunits.errors import InputError, require_number
from streamunits.evaluation import Acquisition, Follower, LearningCurve, Point, Reference
from streamunits.files import write_csv
from streamunits.formats.lexicon import DATA
from streamunits.formats.reading import Reading
from streamunits.formats.text import parsing
from streamunits.lattice import Lattice
from streamunits.learner import RUN_STATE, Learner, Unit, Word
from streamunits.migration import from_version_1
from streamunits.runs.account import Account
from streamunits.runs.clips import Clips
from streamunits.runs.events import Events
from streamunits.runs.folder import describe_run, earlier_results, holding, mark_changing, require_speech, write_record
from streamunits.runs.listening import Heard, Listener, Watcher
from streamunits.runs.ownership import GROWING, LEARNED, RECORD, read_record, replaceable
from streamunits.runs.report import write_report
from streamunits.runs.scenes import Scenes
from streamunits.runs.vocabulary import Vocabulary
from streamunits.runs.words import WordFiles, placed, write_units
from streamunits.state import load, save, saved

Tell = Callable[[dict[str, Any]], None]

_WORD_ERRORS = "word_error_rate"


@saved("run", "learner settings clips curve vocabulary account adaptation sizes")
@dataclass
class Run:
    """All that is saved."""

    learner: Learner
    settings: dict[str, Any]  # the listener's
    clips: Clips | None = None
    curve: LearningCurve = field(default_factory=LearningCurve)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    account: Account = field(default_factory=Account)
    adaptation: Any = None
    sizes: list[int] | None = None  # of the files of words

    @classmethod
    def load(cls, folder: Path) -> "Run":
        if not (folder / RUN_STATE).exists():
            raise InputError(f"{folder}: holds no {RUN_STATE}, so `streamunits learn` has saved nothing there")
        if not isinstance(run := load(folder / RUN_STATE, from_version_1=from_version_1), cls):
            raise InputError(f"{folder / RUN_STATE}: is not the state of a run")
        return run

    def listener(
        self, inputs: Sequence[str | PathLike[str]], watcher: Watcher | None, given: dict[str, Any]
    ) -> Listener:
        """Hear new inputs with the model that was learned with, unless `given` says otherwise."""
        hearing = {
            name: self.settings[name]
            for name in ("model", "adapt", "teach", "encoder", "stress")
            if name in self.settings
        }
        if given.get("model", hearing.get("model")) != hearing.get("model"):
            hearing.pop("encoder", None)
        elif "model" in hearing:
            given = given | {"model": name_when_saved(hearing["model"], self.settings["model_sha256"])}
        listener = Listener(inputs, watcher=watcher, **hearing | given)
        if listener.settings.get("model_sha256", "") == self.settings.get("model_sha256"):
            listener.settings["model"] = self.settings["model"]
        return listener


def learn(
    listener: Listener,
    learner: Learner,
    out: Path,
    overwrite: bool = False,
    clips: bool = False,
    events: Tell | None = None,
    save_every: float = 60.0,
    command: str = "learn",
) -> Run:
    """Hear everything once, and write the results to `out`. Earlier ones go when the first utterance is heard."""
    phones = {phone for utterance in listener.utterances for phone in utterance.phones or ()}
    phones.update(listener.recognizer.model.topology.phones if listener.recognizer else ())
    if phones and learner.vowels and phones.isdisjoint(learner.vowels):
        raise InputError(f"none of the vowels {learner.vowels} is among the phones, such as {sorted(phones)[:8]}")
    run = Run(learner, listener.settings, Clips() if clips else None, account=listener.account)
    run.vocabulary.extend(listener)
    scenes = Scenes(listener, learner, fresh=True)
    with holding(out):
        earlier = earlier_results(out, command, LEARNED, overwrite, listener)
        _Session(run, listener, scenes, out, earlier, events, save_every).go(command)
    return run


def resume(
    inputs: Sequence[str | PathLike[str]],
    out: Path,
    watcher: Watcher | None = None,
    events: Tell | None = None,
    save_every: float = 60.0,
    **given: Any,
) -> Run:
    """Carry on from the state in `out`, with its settings.

    Those of the learner and the recogniser cannot change. Any that are `given` for reading apply to the new inputs.
    """
    with holding(out):
        run = Run.load(out)
        fixed = run.learner.settings() | {"clips": run.clips is not None}
        fixed |= {name: run.settings[name] for name in ("adapt", "teach", "encoder", "stress") if name in run.settings}
        if name := next((name for name in given if name in fixed and given[name] != fixed[name]), None):
            raise InputError(f"{out}: was learned with {name} = {fixed[name]}, which cannot change to {given[name]}")
        reading = {
            name: run.settings[name] for name in asdict(Reading()) if name in run.settings and name != "run_pipes"
        }
        listener = run.listener(
            inputs,
            watcher,
            reading | {name: given[name] for name in given.keys() - run.learner.settings().keys() - {"clips"}},
        )
        replaceable(out, "learn", LEARNED, listener.files())
        if listener.recognizer and run.adaptation:
            if listener.settings["model_sha256"] != run.settings["model_sha256"]:
                raise InputError(f"{out}: was learned with another model, {run.settings['model']}")
            listener.recognizer.restore(run.adaptation)
        under_way = run.account.stream is not None
        listener.go_on_from(run.account)
        changed = [name for name in ("format", "speakers", "tier") if listener.settings[name] != reading.get(name)]
        if changed and (begun := listener.begun_file()):
            raise InputError(f"{begun}: partly heard with {changed[0]} = {reading[changed[0]]}, which cannot change")
        if under_way and run.account.stream is None:  # the new inputs do not carry the stream on
            run.vocabulary.opening = []
        run.settings = listener.settings = run.settings | listener.settings
        run.vocabulary.extend(listener)
        _Session(run, listener, Scenes(listener, run.learner, "referents" in given), out, [], events, save_every).go(
            "learn"
        )
    return run


def demo(out: Path, watcher: Watcher | None = None) -> Run:
    """Learn the synthetic digit strings that ship in the package. Only an earlier demo in `out` is replaced."""
    overwrite = read_record(out).get("command") == "demo"
    return learn(Listener([DATA / "demo"], watcher=watcher), Learner(), out, overwrite, command="demo")


class _Session:
    def __init__(
        self,
        run: Run,
        listener: Listener,
        scenes: Scenes,
        out: Path,
        earlier: list[Path],
        tell: Tell | None,
        save_every: float,
    ) -> None:
        require_number("save_every", save_every, lambda seconds: seconds >= 0, "0 or more")
        self.run, self.listener, self.out, self.earlier, self.save_every = run, listener, out, earlier, save_every
        self.scenes = scenes
        self.events = Events(run.learner, tell) if tell else None
        self.files: WordFiles | None = None
        self.saved_at = time.monotonic()
        run.curve.labeller = run.vocabulary.labeller()
        self.follower = Follower(run.learner, run.curve, on_words=self._tell_words if tell else None, acquisition=True)
        self.heard: Heard | None = None  # what is being learned from
        self.stream: tuple[Utterance, Reference | None] | None = None  # the latest one, with all its words
        listener.keep_audio, listener.at_rest = run.clips is not None, self._save_if_due
        listener.at_stream_end = self._end_stream
        listener.be_taught_by(run.learner)

    def go(self, command: str) -> None:
        run, listener, out, account = self.run, self.listener, self.out, self.run.account
        if any(utterance.feed for utterance in listener.utterances):
            _warm_up()
        if not self.earlier:
            mark_changing(out, GROWING)
        with ExitStack() as stack:
            if run.sizes:
                self.files = stack.enter_context(WordFiles(out, run.sizes))
            elif not self.earlier:
                self._save()  # so that whatever is written here can be resumed
            for heard in listener:
                if not self.files:
                    mark_changing(out, GROWING)
                    for path in self.earlier:
                        path.unlink()
                    self.files, self.saved_at = stack.enter_context(WordFiles(out)), -self.save_every
                self._learn(heard, self.files)
            settings = run.learner.settings()
            if not (account.utterances or self.earlier):
                (out / RUN_STATE).unlink()
            require_speech(out, command, listener, settings, self.earlier)
            self._save()  # before the last point, which an unbroken run would not have here
        if run.vocabulary.provisional:
            run.vocabulary.settle()
            self._drop_foreign_labels()
        units = self._measure(account.seconds, last=True)
        mark_changing(out, LEARNED)
        write_units(out / "units.json", units)
        rows = ((round(p.seconds, 3), p.utterances, p.metric, round(p.value, 5)) for p in run.curve.points)
        write_csv(out / "curve.csv", [Point._fields, *rows])
        words = run.curve.acquisitions(run.learner)
        rounded = (
            row._replace(acquired_seconds=row.acquired_seconds and round(row.acquired_seconds, 3)) for row in words
        )
        write_csv(out / "acquisition.csv", [Acquisition._fields, *rounded])
        write_report(out / "report.html", listener, units, run.curve, settings, command == "demo", run.clips, words)
        unevaluated = sorted(run.vocabulary.unpronounced)
        record = describe_run(command, listener, settings, words_not_evaluated=unevaluated)
        write_record(out, record, (out / name for name in LEARNED if (out / name).exists()))

    def _learn(self, heard: Heard, files: WordFiles) -> None:
        run, said, self.heard = self.run, [], heard
        if heard.since is None:
            reference = Reference.of(heard.utterance)
        else:
            reference = self._part_of_stream(heard.utterance, heard.since, run.account.piece_end)
        if run.vocabulary.provisional and heard.utterance.is_audio:
            self._check_english(heard.utterance, heard.pieces, reference)
        in_view = self.scenes.of(heard)
        for step in self.follower.hear(heard.pieces, reference, heard.heard_before, run.account.seconds, in_view):
            said += step.words
            if run.clips and heard.audio:
                run.clips.hear(step.words, *heard.audio)
            self._note_units(step.seconds)
            if run.curve.due(step.seconds):
                self.listener.watcher.learned(self._measure(step.seconds))
        files.write(heard, placed(heard, said))

    def _end_stream(self, utterance: Utterance) -> None:
        """Any words after the last piece were missed."""
        account = self.run.account
        rest = self._part_of_stream(utterance, account.piece_end, math.inf)
        if self.run.vocabulary.provisional and not rest:
            self._check_english(utterance, [], None)
        if rest and rest.words:
            list(self.follower.hear([], rest, account.seconds, account.seconds))

    def _whole_stream(self, utterance: Utterance) -> Reference | None:
        if not self.stream or self.stream[0] is not utterance:
            self.stream = utterance, Reference.of(utterance)
        return self.stream[1]

    def _part_of_stream(self, utterance: Utterance, start: float, end: float) -> Reference | None:
        whole = self._whole_stream(utterance)
        return whole.within(start, end) if whole else None

    def _check_english(self, utterance: Utterance, pieces: Sequence[Lattice], reference: Reference | None) -> None:
        """No pieces stand for the end of a stream."""
        vocabulary, phones = self.run.vocabulary, [phone for piece in pieces for phone in piece.best_path()]
        if reference:
            vocabulary.hear(phones, reference.words)
        elif whole := self._whole_stream(utterance):
            vocabulary.hear_opening(phones, whole.words, ended=not pieces)
        self._drop_foreign_labels()

    def _drop_foreign_labels(self) -> None:
        vocabulary = self.run.vocabulary
        if not (vocabulary.provisional or vocabulary.english):
            self.run.curve.relabel(vocabulary.labeller())

    def _tell_words(self, words: list[Word], seconds: float) -> None:
        assert self.events and self.heard
        self.events.words(self.heard, placed(self.heard, words), seconds)

    def _note_units(self, seconds: float) -> None:
        if self.events:
            self.events.units(seconds)
        if self.run.clips:
            self.run.clips.keep(list(self.run.learner.spellings()))

    def _measure(self, seconds: float, last: bool = False) -> list[Unit]:
        """Word errors need all the speech to be segmented again, so they wait until the exposure has doubled."""
        learner, curve, utterances = self.run.learner, self.run.curve, self.run.account.utterances
        curve.measure(units := learner.units(), seconds, utterances)
        if curve.heard.n_heard:
            previous = curve.latest(_WORD_ERRORS)
            due = last or not previous or seconds >= 2 * previous.seconds
            if due and (percent := curve.heard.error_percent(learner)) is not None:
                misunderstood = curve.comprehension.misunderstood(self.follower.learner, curve.heard)
                curve.record({_WORD_ERRORS: percent} | misunderstood, seconds, utterances)
        return units

    def _save_if_due(self) -> None:
        if self.files and time.monotonic() - self.saved_at >= self.save_every:
            self._save()

    def _save(self) -> None:
        run, recognizer = self.run, self.listener.recognizer
        run.sizes = self.files.settle() if self.files else None
        run.adaptation = recognizer.state() if recognizer else run.adaptation
        with parsing():  # writing the state out makes as many small objects as reading a file does
            save(run, self.out / RUN_STATE, compress=False)
        if self.earlier:  # until there was a state, the earlier record showed whose the files are
            (self.out / RECORD).unlink(missing_ok=True)
            self.earlier = []
        self.saved_at = time.monotonic()


def _warm_up() -> None:
    """Load the learner's kernels, so that a feed's first words do not wait for them."""
    learner = Learner()
    for phones in 6 * ["abcde", "deabc", "abcfg"]:
        learner.learn_one(lattice := Lattice.from_phones(phones))
        learner.segment(lattice)
        learner.sure_words(lattice)
