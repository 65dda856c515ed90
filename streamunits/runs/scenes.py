"""Match a file of referents to the utterances of a run."""

import re
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.referents import read_referents, scene_id
from streamunits.learner import Learner
from streamunits.referents import Saliences
from streamunits.runs.listening import Heard, Listener

_SUFFIX = re.compile(r"(~\d+)?(-\d{4,})?$")  # added to a repeated id, and to the pieces of a long recording


class Scenes:
    """The things that are in view during each utterance, from the file that `--referents` names.

    Its ids are those of `utterances.txt`, and the id of a long recording also stands for each of its pieces. `fresh`
    says that the file is new to the run, and was not just carried over on resuming. Some of its ids must then be among
    the inputs.
    """

    def __init__(self, listener: Listener, learner: Learner, fresh: bool) -> None:
        self._scenes: dict[str, Saliences] = {}
        if not (name := listener.reading.referents):
            return
        learner.require_referent_rows()
        self._scenes = read_referents(Path(name))
        if fresh:
            self._check_ids(name, listener)

    def _check_ids(self, name: str, listener: Listener) -> None:
        stems = {own: _SUFFIX.sub("", own, count=1) for own in self._scenes}
        ids = (scene_id(utterance.id) for utterance in listener.utterances)
        present = {*stems, *stems.values()}.intersection(ids)
        unknown = [own for own, stem in stems.items() if own not in present and stem not in present]
        if len(unknown) == len(self._scenes):
            example = next((scene_id(utterance.id) for utterance in listener.utterances), "none")
            raise InputError(f"{name}: none of its ids, such as {unknown[0]}, is an utterance's, such as {example}")
        if unknown:
            listener.watcher.note(f"{name}: {len(unknown)} of its ids are not among the inputs, such as {unknown[0]}")

    def of(self, heard: Heard) -> Saliences | None:
        """Return what is in view during an utterance."""
        if not self._scenes:
            return None
        return self._scenes.get(scene_id(heard.id), self._scenes.get(scene_id(heard.utterance.id)))
