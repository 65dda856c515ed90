"""`streamunits learn` and `demo`: listen, learn, evaluate and report, saving all along."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from streamunits.corpora.lexicon import DATA
from streamunits.corpora.reading import Reading
from streamunits.errors import InputError, require_number
from streamunits.evaluation import LearningCurve, Point
from streamunits.files import write_csv
from streamunits.lattice import Lattice
from streamunits.learner import RUN_STATE, Learner
from streamunits.runs.clips import Clips
from streamunits.runs.events import Events
from streamunits.runs.folder import earlier_results, holding, remove, require_speech, write_record
from streamunits.runs.listening import Account, Heard, Listener, Watcher
from streamunits.runs.report import write_report
from streamunits.runs.vocabulary import Vocabulary
from streamunits.runs.words import WordFiles, placed, write_units
from streamunits.state import load, save

Tell = Callable[[dict[str, Any]], None]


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
        if not isinstance(run := load(folder / RUN_STATE), cls):
            raise InputError(f"{folder / RUN_STATE}: is not the state of a run")
        return run

    def listener(
        self, inputs: Sequence[str | PathLike[str]], watcher: Watcher | None, given: dict[str, Any]
    ) -> Listener:
        """Hear new inputs with the model that was learned with, unless `given` says otherwise."""
        hearing = {name: self.settings[name] for name in ("model", "adapt", "encoder") if name in self.settings}
        if given.get("model", hearing.get("model")) != hearing.get("model"):
            hearing.pop("encoder", None)
        return Listener(inputs, watcher=watcher, **hearing | given)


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
    with holding(out):
        _Session(run, listener, out, earlier_results(out, overwrite, listener), events, save_every).go(command)
    return run


def resume(
    inputs: Sequence[str | PathLike[str]],
    out: Path,
    watcher: Watcher | None = None,
    events: Tell | None = None,
    save_every: float = 60.0,
    **given: Any,
) -> Run:
    """Carry on from the state in `out`, with its settings. Any that are `given` must be the same."""
    with holding(out):
        run = Run.load(out)
        fixed = run.learner.settings() | {"clips": run.clips is not None}
        fixed |= {name: run.settings[name] for name in ("adapt", "encoder") if name in run.settings}
        if name := next((name for name in given if name in fixed and given[name] != fixed[name]), None):
            raise InputError(f"{out}: was learned with {name} = {fixed[name]}, which cannot change to {given[name]}")
        # How to read the inputs is remembered only for the same ones.
        same = run.settings["inputs"] == list(map(str, inputs))[: len(run.settings["inputs"])]
        reading = {
            name: run.settings[name]
            for name in asdict(Reading())
            if name == "lexicon" or (same and name != "run_pipes")
        }
        listener = run.listener(
            inputs,
            watcher,
            reading | {name: given[name] for name in given.keys() - run.learner.settings().keys() - {"clips"}},
        )
        if listener.recognizer and run.adaptation:
            if listener.settings["model_sha256"] != run.settings["model_sha256"]:
                raise InputError(f"{out}: was learned with another model, {run.settings['model']}")
            listener.recognizer.restore(run.adaptation)
        listener.go_on_from(run.account)
        run.settings = listener.settings = run.settings | listener.settings
        run.vocabulary.extend(listener)
        _Session(run, listener, out, [], events, save_every).go("learn")
    return run


def demo(out: Path, watcher: Watcher | None = None) -> Run:
    """Learn the synthetic digit strings that ship in the package. Only an earlier demo in `out` is replaced."""
    try:
        replaceable = json.loads((out / "run.json").read_bytes())["command"] == "demo"
    except (OSError, ValueError, KeyError, TypeError):
        replaceable = False
    return learn(Listener([DATA / "demo"], watcher=watcher), Learner(), out, replaceable, command="demo")


class _Session:
    def __init__(
        self, run: Run, listener: Listener, out: Path, earlier: list[Path], tell: Tell | None, save_every: float
    ) -> None:
        require_number("save_every", save_every, lambda seconds: seconds >= 0, "0 or more")
        self.run, self.listener, self.out, self.earlier, self.save_every = run, listener, out, earlier, save_every
        self.events = Events(run.learner, tell) if tell else None
        self.files: WordFiles | None = None
        self.saved_at = time.monotonic()
        run.curve.labeller = run.vocabulary.labeller()
        listener.keep_audio, listener.at_rest = run.clips is not None, self._save_if_due

    def go(self, command: str) -> None:
        run, listener, out, account = self.run, self.listener, self.out, self.run.account
        if any(utterance.feed for utterance in listener.utterances):
            _warm_up()
        with ExitStack() as stack:
            if run.sizes:
                self.files = stack.enter_context(WordFiles(out, run.sizes))
            elif not self.earlier:
                self._save()  # so that whatever is written here can be resumed
            for heard in listener:
                if not self.files:
                    remove(self.earlier)
                    self.files, self.saved_at = stack.enter_context(WordFiles(out)), -self.save_every
                self._learn(heard, self.files)
            settings = run.learner.settings()
            if not (account.utterances or self.earlier):
                (out / RUN_STATE).unlink()
            require_speech(out, command, listener, settings, self.earlier)
            self._save()  # before the last point, which an unbroken run would not have here
        units = run.learner.units()
        if not run.curve.points or run.curve.points[-1].seconds < account.seconds:
            run.curve.measure(units, account.seconds, account.utterances)
        write_units(out / "units.json", units)
        rows = ((round(p.seconds, 3), p.utterances, p.metric, round(p.value, 5)) for p in run.curve.points)
        write_csv(out / "curve.csv", [Point._fields, *rows])
        write_report(out / "report.html", listener, units, run.curve, settings, command == "demo", run.clips)
        write_record(out, command, listener, settings, words_not_evaluated=sorted(run.vocabulary.unpronounced))

    def _learn(self, heard: Heard, files: WordFiles) -> None:
        run, said = self.run, []
        for piece in heard.pieces:
            seconds = (
                run.account.seconds if piece is heard.pieces[-1] else heard.heard_before + float(piece.node_seconds[-1])
            )
            words = run.learner.segment(piece)
            said += (timed := placed(heard, words))
            if self.events:
                self.events.words(heard, timed, seconds)
            run.learner.learn_one(piece)
            if self.events:
                self.events.units(seconds)
            if run.clips:
                if heard.audio:
                    run.clips.hear(words, *heard.audio)
                run.clips.keep(list(run.learner.spellings()))
            run.curve.observe(words)
            if piece is heard.pieces[-1] and heard.utterance.spelled:
                run.curve.segmentation.add([word.phones for word in said], heard.utterance.spelled)
            if run.curve.due(seconds):
                run.curve.measure(units := run.learner.units(), seconds, run.account.utterances)
                self.listener.watcher.learned(units)
        files.write(heard, said)

    def _save_if_due(self) -> None:
        if self.files and time.monotonic() - self.saved_at >= self.save_every:
            self._save()

    def _save(self) -> None:
        run, recognizer = self.run, self.listener.recognizer
        run.sizes = self.files.settle() if self.files else None
        run.adaptation = recognizer.state() if recognizer else run.adaptation
        labeller, run.curve.labeller = run.curve.labeller, None  # it is made again from the vocabulary
        try:
            save(run, self.out / RUN_STATE, compress=False)
        finally:
            run.curve.labeller, self.saved_at = labeller, time.monotonic()


def _warm_up() -> None:
    """Load the learner's kernels, so that a feed's first words do not wait for them."""
    learner = Learner()
    for phones in 6 * ["abcde", "deabc", "abcfg"]:
        learner.learn_one(lattice := Lattice.from_phones(phones))
        learner.segment(lattice)
