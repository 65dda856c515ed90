"""The state of a `learn` run, which is all that `--resume` and `segment` need."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from streamunits.acoustic.shipped import name_when_saved
from streamunits.errors import InputError
from streamunits.evaluation import LearningCurve
from streamunits.learner import RUN_STATE, Learner
from streamunits.migration import from_version_1
from streamunits.runs.account import Account
from streamunits.runs.clips import Clips
from streamunits.runs.listening import Listener, Watcher
from streamunits.runs.vocabulary import Vocabulary
from streamunits.state import load, saved

# The settings of the recogniser, besides its model, that stay the same for the whole of a run.
RECOGNIZER_SETTINGS = ("adapt", "teach", "encoder", "stress")


@saved("run", "learner settings clips curve vocabulary account adaptation sizes")
@dataclass
class Run:
    """Everything that a run saves in `state.zip`."""

    learner: Learner
    settings: dict[str, Any]  # the settings of the `Listener`
    clips: Clips | None = None
    curve: LearningCurve = field(default_factory=LearningCurve)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    account: Account = field(default_factory=Account)
    adaptation: Any = None  # the result of `Recognizer.state`, if audio was heard
    sizes: list[int] | None = None  # the sizes in bytes of the `WordFiles` when the run was saved

    @classmethod
    def load(cls, folder: Path) -> "Run":
        """Open the run that `learn` saved in a folder."""
        if not (folder / RUN_STATE).exists():
            raise InputError(f"{folder}: holds no {RUN_STATE}, so `streamunits learn` has saved nothing there")
        if not isinstance(run := load(folder / RUN_STATE, from_version_1=from_version_1), cls):
            raise InputError(f"{folder / RUN_STATE}: is not the state of a run")
        return run

    def listener(
        self, inputs: Sequence[str | PathLike[str]], watcher: Watcher | None, given: dict[str, Any]
    ) -> Listener:
        """Return a listener for new inputs, with this run's model and settings except for those that are `given`."""
        hearing = {name: self.settings[name] for name in ("model", *RECOGNIZER_SETTINGS) if name in self.settings}
        if given.get("model", hearing.get("model")) != hearing.get("model"):
            hearing.pop("encoder", None)
        elif "model" in hearing:
            given = given | {"model": name_when_saved(hearing["model"], self.settings["model_sha256"])}
        listener = Listener(inputs, watcher=watcher, **hearing | given)
        if listener.settings.get("model_sha256", "") == self.settings.get("model_sha256"):
            listener.settings["model"] = self.settings["model"]
        return listener
