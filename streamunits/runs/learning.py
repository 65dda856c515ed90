"""Start or resume a run of `streamunits learn` or `demo`, after checking that its settings fit its inputs."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from streamunits.errors import InputError
from streamunits.formats.lexicon import DATA
from streamunits.formats.reading import Reading
from streamunits.learner import Learner
from streamunits.runs.clips import Clips
from streamunits.runs.events import EventHandler
from streamunits.runs.folder import earlier_results, holding
from streamunits.runs.learning_loop import LearningLoop
from streamunits.runs.listening import Listener, Watcher
from streamunits.runs.ownership import LEARNED, read_record, replaceable
from streamunits.runs.saved_run import RECOGNIZER_SETTINGS, Run
from streamunits.runs.scenes import Scenes


def learn(
    listener: Listener,
    learner: Learner,
    out: Path,
    overwrite: bool = False,
    clips: bool = False,
    events: EventHandler | None = None,
    save_every: float = 60.0,
    command: str = "learn",
) -> Run:
    """Hear every input once, and write the results to the folder `out`.

    With `overwrite`, an earlier run's results there are deleted once the first utterance has been heard. `clips` keeps
    short recordings of each unit for the report. `events` is called with each word that is heard and each change to
    the units. The run is saved every `save_every` seconds of real time.
    """
    if learner.vowels:
        _require_vowels(learner.vowels, listener)
    run = Run(learner, listener.settings, Clips() if clips else None, account=listener.account)
    run.vocabulary.extend(listener)
    scenes = Scenes(listener, learner, fresh=True)
    with holding(out):
        earlier = earlier_results(out, command, LEARNED, overwrite, listener)
        LearningLoop(run, listener, scenes, out, earlier, events, save_every).complete(command)
    return run


def resume(
    inputs: Sequence[str | PathLike[str]],
    out: Path,
    watcher: Watcher | None = None,
    events: EventHandler | None = None,
    save_every: float = 60.0,
    **given: Any,
) -> Run:
    """Continue the run that is saved in `out`, with its own settings, skipping any inputs that it has already heard.

    The settings of the learner and the recogniser cannot change. Reading options in `given` apply to the new inputs.
    """
    with holding(out):
        run = Run.load(out)
        fixed = run.learner.settings() | {"clips": run.clips is not None}
        fixed |= {name: run.settings[name] for name in RECOGNIZER_SETTINGS if name in run.settings}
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
        if under_way and run.account.stream is None:  # The new inputs do not continue the interrupted stream.
            run.vocabulary.opening = []
        run.settings = listener.settings = run.settings | listener.settings
        run.vocabulary.extend(listener)
        scenes = Scenes(listener, run.learner, fresh="referents" in given)
        LearningLoop(run, listener, scenes, out, [], events, save_every).complete("learn")
    return run


def demo(out: Path, watcher: Watcher | None = None) -> Run:
    """Learn the synthetic digit strings that ship in the package. Only an earlier demo in `out` is replaced."""
    overwrite = read_record(out).get("command") == "demo"
    return learn(Listener([DATA / "demo"], watcher=watcher), Learner(), out, overwrite, command="demo")


def _require_vowels(vowels: Sequence[str], listener: Listener) -> None:
    """Raise `InputError` if the phones of the inputs are known and include none of the given vowels."""
    phones = listener.utterances.phones.union(listener.recognizer.model.topology.phones if listener.recognizer else ())
    if phones and phones.isdisjoint(vowels):
        raise InputError(f"none of the vowels {vowels} is among the phones, such as {sorted(phones)[:8]}")
