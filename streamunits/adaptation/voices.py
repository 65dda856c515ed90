"""Speaker tracking: a store of voices, and the detection of speaker changes when there are no speaker ids."""

from streamunits.acoustic import AcousticModel
from streamunits.adaptation.cmllr import TransformStatistics
from streamunits.adaptation.drift import PageHinkley
from streamunits.adaptation.voice import EVIDENCE_PER_FRAME, Voice
from streamunits.state import saved

MOST_VOICES = 100

_MOST_CANDIDATES = 8  # the unnamed voices, most recent first, that a change of voice may be a return to
_LEAST_FRAMES = 20  # a piece with less speech is attributed to the current speaker
_CHANGE_THRESHOLD = 1.0


@saved("voices", "pooled n_changes", store="_store", unnamed="_unnamed", detector="_detector")
class Voices:
    """A bounded store of voices, and one pooled voice that accumulates the statistics of all speakers.

    Each new voice is initialised from the pooled one, since it probably shares a room and a microphone with the rest.
    With no speaker ids, a change detector follows how badly the current voice's transform fits each new piece. An
    increase is taken as a change of speaker, either to a new voice or back to one in the store.
    """

    def __init__(self, model: AcousticModel) -> None:
        self.pooled = Voice.unheard(model)
        self.n_changes = 0  # the speaker changes detected without ids
        self._store: dict[str | int, Voice] = {}  # in order of last use, oldest first
        self._unnamed = 0  # the key of the current voice that has no speaker id
        self._detector = PageHinkley(least_values=3, tolerance=0.15, threshold=_CHANGE_THRESHOLD)

    def __len__(self) -> int:
        return len(self._store)

    def latest(self) -> Voice:
        """Return the voice that was heard last."""
        return next(reversed(self._store.values()))

    def begin(self, speaker: str | None, model: AcousticModel) -> Voice:
        """Return the voice for a new recording."""
        self.pooled.normaliser = self.pooled.normaliser.guess()
        voice = self._recall(self._unnamed if speaker is None else speaker, model)
        if speaker is None:
            voice.normaliser = voice.normaliser.guess()
        voice.normaliser.level = 0.0
        return voice

    def identify(self, heard: TransformStatistics, model: AcousticModel) -> Voice:
        """Return the voice that a piece with no speaker id belongs to."""
        current = self._store[self._unnamed]
        if heard.occupancy < _LEAST_FRAMES * EVIDENCE_PER_FRAME or not len(model.voice_spreads):
            return current
        if not self._detector.has_risen(current.misfit(heard, model)):
            return current
        self.n_changes += 1
        self.pooled.amounts = self.pooled.estimate(model)
        others = [key for key in self._store if isinstance(key, int) and key != self._unnamed]
        # A new voice would start from the pooled voice, so a stored voice is chosen only if it fits better.
        misfits = {self.n_changes: self.pooled.misfit(heard, model)}
        misfits |= {key: self._store[key].misfit(heard, model) for key in others[-_MOST_CANDIDATES:]}
        for key in others[:-_MOST_CANDIDATES]:  # no later change can return to these
            del self._store[key]
        self._unnamed = min(misfits, key=misfits.__getitem__)
        voice = self._recall(self._unnamed, model)
        voice.normaliser = current.normaliser.guess()
        return voice

    def _recall(self, key: str | int, model: AcousticModel) -> Voice:
        voice = self._store.pop(key) if key in self._store else self.pooled.newcomer(model)
        self._store[key] = voice
        if len(self._store) > MOST_VOICES:
            del self._store[next(iter(self._store))]
        return voice
