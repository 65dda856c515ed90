"""Decode each piece with a trained model, and adapt that model to it."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.acoustic.scoring import Scorer
from streamunits.adaptation.balance import Balance, phone_counts
from streamunits.adaptation.cmllr import TransformStatistics, apply_transform
from streamunits.adaptation.gaussians import GaussianAdaptation
from streamunits.adaptation.labels import Labels, Teacher, label_frames
from streamunits.adaptation.voice import EVIDENCE_PER_FRAME, Voice
from streamunits.adaptation.voices import Voices
from streamunits.adaptation.vtln import warp_scores
from streamunits.audio import Piece, is_voiced
from streamunits.decoder import PhoneLoop
from streamunits.decoder.clarity import Clarity
from streamunits.kernels import Array
from streamunits.lattice import Lattice

_LEAST_POSTERIOR = 1e-4
_UNFAMILIAR_FRAMES = 100
_LABELLING_BEAM = 3.0


class Gaussians(Protocol):
    """Gaussians that learn from labelled frames."""

    scorer: Scorer

    def hear(self, frames: Array, states: Array, weights: Array) -> None:
        """Take aligned frames, with the confidence in each."""

    def state(self) -> tuple[Any, ...]:
        """Return all that they have learned."""

    def restore(self, state: tuple[Any, ...]) -> None:
        """Go on from what `state` returned."""


class AdaptiveDecoder:
    """Each piece is decoded twice: roughly, for the labels that adaptation learns from, and then for its lattice.

    The labels come from the Gaussians as they were trained. Adapted ones would choose their own frames. The first to
    adapt would fit the room best, win more frames and adapt further, until one phone and silence had them all.
    """

    def __init__(self, model: AcousticModel, adapt: bool = True, gaussians: Gaussians | None = None) -> None:
        self.model, self.adapt, self.voices = model, adapt, Voices(model)
        self._topology = topology = model.topology.without_filler()
        self._skip = 2 if topology.step == 1 else 1  # labels and transforms need only one frame in 20 ms
        self._loop = PhoneLoop(topology, model.acoustic_scale, model.language_scale)
        self._rough_loop = PhoneLoop(topology, model.acoustic_scale, model.language_scale, _LABELLING_BEAM)
        self._gaussians, self._clarity = gaussians or GaussianAdaptation(model), Clarity(model)

    def state(self) -> dict[str, Any]:
        """Return all that listening has changed."""
        return {"voices": self.voices, "gaussians": self._gaussians.state()}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from what `state` returned."""
        self.voices = state["voices"]
        self._gaussians.restore(state["gaussians"])

    def decode(
        self, piece: Piece, speaker: str | None, voice: Voice | None, teacher: Teacher | None
    ) -> tuple[Lattice, Voice]:
        """Return the lattice, and whose voice it was. `voice` is that of the recording's last piece, if it had one."""
        model = self.model
        voice = voice or self.voices.begin(speaker, model)
        analysis = model.front_end.analyse_piece(piece, voice.warp(model))
        if not is_voiced(piece.samples):
            # It may be a whisper, so it is decoded. More likely it is noise, so nothing is learned from it.
            return self._search(model.features(analysis, replace(voice.normaliser)), voice, piece), voice
        frames = model.features(analysis, voice.normaliser)
        model.front_end.normalise(analysis, self.voices.pooled.normaliser)
        if not self.adapt:
            return self._search(frames, voice, piece), voice

        adapted = apply_transform(voice.transform(model), frames)
        scores = self._balanced(self._labelling_scores(adapted), voice)
        rough = self._rough_loop.decode(scores, piece.start_seconds, self._clarity.of(scores))
        labels = evidence = None
        if speaker is None or voice.own_frames < _UNFAMILIAR_FRAMES:
            evidence = self._evidence(frames, adapted, labels := label_frames(self._topology, rough, scores))
            voice = self.voices.identify(evidence, self.model) if speaker is None else voice
            if voice.own_frames < _UNFAMILIAR_FRAMES:
                # So little is known of the voice that this piece is worth hearing in the light of itself.
                voice.amounts = voice.estimate(self.model, evidence)
        lattice = self._search(frames, voice, piece)
        if (words := teacher.sure_words(lattice) if teacher else ()) or not (labels and evidence):
            evidence = self._evidence(frames, adapted, labels := label_frames(self._topology, rough, scores, words))
        self._learn(piece, frames, voice, labels, evidence)
        return lattice, voice

    def _labelling_scores(self, adapted: Array) -> Array:
        """Neighbouring frames are much alike, so every other one will do."""
        scores = self.model.mixtures.scorer.log_likelihoods(adapted[:: self._skip])
        return scores.repeat(self._skip, axis=0)[: len(adapted)] if self._skip > 1 else scores

    def _balanced(self, scores: Array, voice: Voice) -> Array:
        topology, pooled = self._topology, self.voices.pooled
        voice.balance, pooled.balance = (own.balance or Balance.even(topology) for own in (voice, pooled))
        pooled.balance.pool(counts := phone_counts(scores, topology, voice.balance))
        voice.balance.correct(counts, self._expected_shares(pooled.balance.shares()))
        return voice.balance.applied(scores, topology)

    def _expected_shares(self, everyones: Array) -> Array:
        return everyones

    def _search(self, frames: Array, voice: Voice, piece: Piece) -> Lattice:
        scores = self._gaussians.scorer.log_likelihoods(apply_transform(voice.transform(self.model), frames))
        return self._loop.decode(scores, piece.start_seconds, self._clarity.of(scores)).pruned(_LEAST_POSTERIOR)

    def _evidence(self, frames: Array, adapted: Array, labels: Labels) -> TransformStatistics:
        used = np.flatnonzero(labels.speech)[:: self._skip]
        weights = self._skip * self._topology.step * EVIDENCE_PER_FRAME * labels.confidence[used]
        return TransformStatistics.gather(
            self.model.mixtures, frames[used], adapted[used], labels.states[used], weights
        )

    def _learn(self, piece: Piece, frames: Array, voice: Voice, labels: Labels, evidence: TransformStatistics) -> None:
        model = self.model
        for remembering in (self.voices.pooled, voice):
            remembering.remember(evidence, len(frames) * self._topology.step)
        voice.amounts = voice.estimate(model)
        # Silence adapts too. Otherwise it would lose the room's hum to whichever phone first took some.
        self._gaussians.hear(apply_transform(voice.transform(model), frames), labels.states, labels.confidence)
        if len(model.front_end.warps) > 1:
            voice.score_warps(warp_scores(model, piece.samples, labels.states, labels.confidence * labels.speech))
