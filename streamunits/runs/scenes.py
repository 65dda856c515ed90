"""Match a file of referents to the utterances of a run."""

import re
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.referents import read_referents, scene_id
from streamunits.learner import Learner
from streamunits.referents import Saliences
from streamunits.runs.listening import Heard, Listener

_SUFFIX = re.compile(r"(~\d+)?(-\d{4,})?$")  # of a repeated id, and of a piece of a long recording


class Scenes:
    """An id is one that `utterances.txt` will have. That of a long recording also stands for each of its pieces.

    If the file is `fresh`, and not one that a resumed run had already, some of its ids must be among the inputs.
    """

    def __init__(self, listener: Listener, learner: Learner, fresh: bool) -> None:
        self._scenes: dict[str, Saliences] = {}
        if not (name := listener.reading.referents):
            return
        learner.require_referent_rows()
        self._scenes = read_referents(Path(name))
        ids = dict.fromkeys(scene_id(utterance.id) for utterance in listener.utterances)
        unknown = [own for own in self._scenes if own not in ids and _SUFFIX.sub("", own, count=1) not in ids]
        if fresh and len(unknown) == len(self._scenes):
            raise InputError(
                f"{name}: none of its ids, such as {unknown[0]}, is an utterance's, such as {next(iter(ids), 'none')}"
            )
        if fresh and unknown:
            listener.watcher.note(f"{name}: {len(unknown)} of its ids are not among the inputs, such as {unknown[0]}")

    def of(self, heard: Heard) -> Saliences | None:
        """Return what is in view during an utterance."""
        if not self._scenes:
            return None
        return self._scenes.get(scene_id(heard.id), self._scenes.get(scene_id(heard.utterance.id)))
