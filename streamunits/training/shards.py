"""The training corpus as features on disk, so that each pass holds only a few minutes of it in memory."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.adaptation import apply_transform, warp_scores
from streamunits.audio import HOP
from streamunits.corpora import Utterance
from streamunits.features import FrontEnd, Normaliser
from streamunits.files import replacing
from streamunits.kernels import Array
from streamunits.training.augment import Condition
from streamunits.training.sessions import Session

_PIECE_FRAMES = (100, 500)
_SESSIONS_PER_SHARD = 12


@dataclass(frozen=True)
class Frames:
    """The aligned frames of one copy of a shard.

    `utterances` and `sessions` hold the index of the first frame of each, followed by the total number of frames.
    """

    features: Array
    contexts: Array
    utterances: Array
    sessions: Array

    def by_utterance(self) -> Iterator[tuple[Array, Array]]:
        """Yield the features and contexts of each utterance that has an alignment."""
        for first, last in pairwise(self.utterances):
            if last > first:
                yield self.features[first:last], self.contexts[first:last]


@dataclass(frozen=True)
class Shard:
    """A few sessions, with their features on disk.

    Copy 0 is the audio as recorded. The other copies are augmented, and take their alignments from copy 0.
    """

    folder: Path
    sessions: list[Session]
    n_copies: int
    front_end: FrontEnd
    seed: Sequence[int]

    @property
    def utterances(self) -> list[Utterance]:
        """The utterances of all the sessions, in order."""
        return [utterance for session in self.sessions for utterance in session]

    def file(self, kind: str, copy: int) -> Path:
        """Return the path of one copy's file of a `kind`, such as "frames" or "lattices"."""
        return self.folder / f"{kind}-{self.front_end.name}-{copy}.npz"

    def prepare(self, typical: Normaliser, warper: AcousticModel | None = None) -> None:
        """Compute and save every copy's features. Given `warper`, each session takes its best VTLN warp under it."""
        self.folder.mkdir(exist_ok=True)
        rng = np.random.default_rng(self.seed)
        audio = [[utterance.audio().samples() for utterance in session] for session in self.sessions]
        warps = self._warps(audio, warper) if warper else np.ones(len(audio))
        unfinished = self.folder / "unfinished.npz"  # warping reads the file that it then replaces
        for copy in range(self.n_copies):
            frames, originals, sessions, n_before, step = [], [], [0], 0, self.front_end.step
            for session, warp in zip(audio, warps, strict=True):
                others = [samples for other in audio if other is not session for samples in other]
                condition = Condition.draw(rng, others) if copy else None
                normaliser, unnamed = typical.guess(), rng.random() < 0.3
                for samples in session:
                    if condition:
                        # VTLN would compensate for the frequency shift of the speed perturbation.
                        compensated_warp = round(warp / condition.speed, 2) if warper else 1.0
                        analysis, original_frames = condition.apply(samples, self.front_end, compensated_warp, rng)
                    else:
                        analysis, original_frames = (
                            self.front_end.analyse(samples, warp),
                            np.arange(len(samples) // HOP),
                        )
                    normaliser = typical.guess() if unnamed else normaliser
                    normaliser.level = 0.0
                    # Normalise in short pieces, as the recogniser will have to.
                    pieces = np.array_split(analysis, max(1, len(analysis) // int(rng.integers(*_PIECE_FRAMES))))
                    normalised = [self.front_end.normalise(piece, normaliser) for piece in pieces]
                    frames.append(np.concatenate(normalised, dtype=np.float16))
                    n_original, original_frames = len(samples) // HOP // step, original_frames[step - 1 :: step] // step
                    originals.append(
                        np.where(original_frames < 0, -1, np.minimum(original_frames, n_original - 1) + n_before)
                    )
                    n_before += n_original
                sessions.append(sum(map(len, originals)))
            np.savez(
                unfinished,
                frames=np.concatenate(frames),
                analysed=np.cumsum([0, *map(len, frames)]),
                originals=np.concatenate(originals, dtype=np.int32),
                utterances=np.cumsum([0, *map(len, originals)]),
                sessions=sessions,
            )
            unfinished.replace(self.file("frames", copy))

    def _warps(self, audio: list[list[Array]], model: AcousticModel) -> Array:
        alignments = iter(np.split(self.contexts(), self._saved("utterances", 0)[1:-1]))
        scores = np.zeros((len(audio), len(self.front_end.warps)))
        for number, session in enumerate(audio):
            for samples, contexts in zip(session, alignments, strict=False):
                if contexts[0] >= 0:
                    weights = model.topology.owners.ravel()[contexts] > 0
                    scores[number] += warp_scores(model, samples, model.topology.states.ravel()[contexts], weights)
        return np.array(self.front_end.warps)[scores.argmax(axis=1)]

    def _saved(self, name: str, copy: int) -> Array:
        with np.load(self.file("frames", copy)) as saved:
            return saved[name]

    def features(self, projection: Array | None, copy: int = 0) -> list[Array]:
        """Return each utterance's spliced frames, projected if a projection is given."""
        starts = self._saved("utterances", copy)[1:-1]
        # An encoder's frames are about ten times as wide as their projection, which is therefore cached on disk.
        kept = (
            None
            if projection is None or self.front_end.acoustic
            else self.file(f"{zlib.crc32(projection.tobytes()):x}", copy)
        )
        if kept and kept.exists():
            return np.split(np.load(kept), starts)
        analyses = np.split(self._saved("frames", copy), self._saved("analysed", copy)[1:-1])
        spliced = (self.front_end.splice(own.astype(np.float32)) for own in analyses)
        features = [frames if projection is None else frames @ projection for frames in spliced]
        if kept:
            with replacing(kept) as file:
                np.save(file, np.concatenate(features))
        return features

    def by_session(self, projection: Array, adapted: bool) -> list[list[Array]]:
        """Return each session's utterances as recorded, `adapted` by its saved transform if asked."""
        utterances = iter(self.features(projection))
        sessions = [list(islice(utterances, len(session))) for session in self.sessions]
        if not adapted:
            return sessions
        pairs = zip(self._transforms(0), sessions, strict=True)
        return [[apply_transform(transform, frames) for frames in session] for transform, session in pairs]

    def _transforms(self, copy: int) -> Array:
        with np.load(self.file("transforms", copy)) as saved:
            return saved["transforms"]

    def save_alignment(self, contexts: Array) -> None:
        """Keep the context of each frame of copy 0, with -1 where an utterance could not be aligned."""
        np.save(self.folder / "alignment.npy", contexts.astype(np.int32))

    def contexts(self, copy: int = 0) -> Array:
        """Return the context of each frame of a copy, with -1 throughout any utterance that was not aligned."""
        # An added pause has the original -1, and so takes context 0: the middle of a silence.
        contexts = np.append(np.load(self.folder / "alignment.npy"), np.int32(0))[self._saved("originals", copy)]
        for utterance in np.split(contexts, self._saved("utterances", copy)[1:-1]):
            if utterance.min() < 0:
                utterance[:] = -1
        return contexts

    def aligned(self, projection: Array | None, copy: int, adapted: bool = False) -> Frames:
        """Return the frames that have an alignment, `adapted` by their sessions' saved transforms if asked."""
        contexts = self.contexts(copy)
        usable = np.flatnonzero(contexts >= 0)
        utterances, sessions = (np.searchsorted(usable, self._saved(name, copy)) for name in ("utterances", "sessions"))
        features = np.concatenate(self.features(projection, copy))[usable]
        if adapted:
            for transform, (first, last) in zip(self._transforms(copy), pairwise(sessions), strict=True):
                features[first:last] = apply_transform(transform, features[first:last])
        return Frames(features, contexts[usable], utterances, sessions)


def deal_shards(sessions: list[Session], folder: Path, n_copies: int, front_end: FrontEnd, seed: int) -> list[Shard]:
    """Assign sessions to shards in rotation, so that every shard has a range of speakers."""
    folder.mkdir(exist_ok=True)
    n_shards = -(-len(sessions) // _SESSIONS_PER_SHARD)
    return [
        Shard(folder / str(number), sessions[number::n_shards], n_copies, front_end, (seed, number))
        for number in range(n_shards)
    ]
