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

_MIN_ARC_POSTERIOR = 1e-4
_NEW_VOICE_FRAMES = 100
_LABELLING_BEAM = 3.0


class Gaussians(Protocol):
    """Gaussians that are updated online from frames labelled with HMM states."""

    scorer: Scorer

    def hear(self, frames: Array, states: Array, weights: Array) -> None:
        """Accumulate (frames, d) features, given each frame's aligned state and its confidence as a weight."""

    def state(self) -> tuple[Any, ...]:
        """Return everything that has been learned, for `restore`."""

    def restore(self, state: tuple[Any, ...]) -> None:
        """Resume from a value that `state` returned."""


class AdaptiveDecoder:
    """Decodes each piece twice: with a narrow beam for the adaptation labels, and then for the output lattice.

    The first pass uses the Gaussians as they were trained. With adapted Gaussians it would be a feedback loop: the
    first to adapt would fit the room best, be assigned more frames and adapt further, until one phone and silence had
    all the frames.
    """

    def __init__(self, model: AcousticModel, adapt: bool = True, gaussians: Gaussians | None = None) -> None:
        self.model, self.adapt, self.voices = model, adapt, Voices(model)
        self._topology = topology = model.topology.without_filler()
        self._subsampling = 2 if topology.step == 1 else 1  # labels and transforms need only one frame in 20 ms
        self._loop = PhoneLoop(topology, model.acoustic_scale, model.language_scale)
        self._first_pass_loop = PhoneLoop(topology, model.acoustic_scale, model.language_scale, _LABELLING_BEAM)
        self._gaussians, self._clarity = gaussians or GaussianAdaptation(model), Clarity(model)

    def state(self) -> dict[str, Any]:
        """Return the adaptation state: the voices and the adapted Gaussians."""
        return {"voices": self.voices, "gaussians": self._gaussians.state()}

    def restore(self, state: dict[str, Any]) -> None:
        """Resume from a value that `state` returned."""
        self.voices = state["voices"]
        self._gaussians.restore(state["gaussians"])

    def decode(
        self, piece: Piece, speaker: str | None, voice: Voice | None, teacher: Teacher | None
    ) -> tuple[Lattice, Voice]:
        """Decode a piece and adapt to it. Return its lattice and the voice that it was attributed to.

        `voice` is that of the recording's previous piece, or None for its first. With no `speaker` id, changes of
        speaker are detected. The words that a `teacher` is sure of replace the first pass's phones in the labels.
        """
        model = self.model
        voice = voice or self.voices.begin(speaker, model)
        analysis = model.front_end.analyse_piece(piece, voice.warp(model))
        if not is_voiced(piece.samples):
            # An unvoiced piece may be a whisper, so it is decoded. It is more likely noise, so it is not adapted to.
            return self._search(model.features(analysis, replace(voice.normaliser)), voice, piece), voice
        frames = model.features(analysis, voice.normaliser)
        model.front_end.normalise(analysis, self.voices.pooled.normaliser)
        if not self.adapt:
            return self._search(frames, voice, piece), voice

        adapted = apply_transform(voice.transform(model), frames)
        scores = self._balanced(self._labelling_scores(adapted), voice)
        first_pass = self._first_pass_loop.decode(scores, piece.start_seconds, self._clarity.of(scores))
        labels = evidence = None
        if speaker is None or voice.own_frames < _NEW_VOICE_FRAMES:
            evidence = self._transform_statistics(
                frames, adapted, labels := label_frames(self._topology, first_pass, scores)
            )
            voice = self.voices.identify(evidence, self.model) if speaker is None else voice
            if voice.own_frames < _NEW_VOICE_FRAMES:
                # With so little earlier speech, the transform for this piece also uses the piece's own statistics.
                voice.amounts = voice.estimate(self.model, evidence)
        lattice = self._search(frames, voice, piece)
        if (words := teacher.sure_words(lattice) if teacher else ()) or not (labels and evidence):
            evidence = self._transform_statistics(
                frames, adapted, labels := label_frames(self._topology, first_pass, scores, words)
            )
        self._learn(piece, frames, voice, labels, evidence)
        return lattice, voice

    def _labelling_scores(self, adapted: Array) -> Array:
        """Return the first pass's (frames, states) scores. Of 10 ms frames, only every other one is scored."""
        scores = self.model.mixtures.scorer.log_likelihoods(adapted[:: self._subsampling])
        return scores.repeat(self._subsampling, axis=0)[: len(adapted)] if self._subsampling > 1 else scores

    def _balanced(self, scores: Array, voice: Voice) -> Array:
        """Update the voice's phone biases from these scores, and return the scores with the biases added."""
        topology, pooled = self._topology, self.voices.pooled
        voice.balance, pooled.balance = (own.balance or Balance.even(topology) for own in (voice, pooled))
        pooled.balance.pool(counts := phone_counts(scores, topology, voice.balance))
        voice.balance.correct(counts, self._expected_shares(pooled.balance.shares()))
        return voice.balance.applied(scores, topology)

    def _expected_shares(self, pooled_shares: Array) -> Array:
        """Return the relative phone frequencies that each voice is biased towards."""
        return pooled_shares

    def _search(self, frames: Array, voice: Voice, piece: Piece) -> Lattice:
        scores = self._gaussians.scorer.log_likelihoods(apply_transform(voice.transform(self.model), frames))
        return self._loop.decode(scores, piece.start_seconds, self._clarity.of(scores)).pruned(_MIN_ARC_POSTERIOR)

    def _transform_statistics(self, frames: Array, adapted: Array, labels: Labels) -> TransformStatistics:
        """Return the CMLLR statistics of the piece's speech frames, weighted by their confidence."""
        used = np.flatnonzero(labels.speech)[:: self._subsampling]
        weights = self._subsampling * self._topology.step * EVIDENCE_PER_FRAME * labels.confidence[used]
        return TransformStatistics.gather(
            self.model.mixtures, frames[used], adapted[used], labels.states[used], weights
        )

    def _learn(self, piece: Piece, frames: Array, voice: Voice, labels: Labels, evidence: TransformStatistics) -> None:
        """Update the voice's transform, the shared Gaussians and the scores of the VTLN warps."""
        model = self.model
        for updated in (self.voices.pooled, voice):
            updated.remember(evidence, len(frames) * self._topology.step)
        voice.amounts = voice.estimate(model)
        # Silence adapts too. Otherwise a phone that was once aligned to background noise would come to model it.
        self._gaussians.hear(apply_transform(voice.transform(model), frames), labels.states, labels.confidence)
        if len(model.front_end.warps) > 1:
            voice.score_warps(warp_scores(model, piece.samples, labels.states, labels.confidence * labels.speech))
