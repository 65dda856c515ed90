"""Train an acoustic model with no transcripts, by discovering phone-like units in the audio.

Short stretches of speech are clustered, and the model is then repeatedly retrained on its own best paths (Viterbi
self-training). Without a constraint, that gives each speaker separate units. The paths are therefore decoded with
biases that give every speaker about the same unit frequencies, and speaker-adaptive training models the remaining
differences between speakers.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from streamunits.acoustic import AcousticModel
from streamunits.acoustic.blank import blank_model
from streamunits.adaptation.balance import Balance, phone_counts
from streamunits.adaptation.labels import label_frames
from streamunits.adaptation.naive import SEED_FRAMES, silent_in_pauses
from streamunits.corpora import Skipped, Utterance
from streamunits.decoder import PhoneLoop
from streamunits.errors import InputError, require_count
from streamunits.features import MFCC
from streamunits.features.pauses import pauses
from streamunits.kernels import Array
from streamunits.training.checkpoints import Checkpoints
from streamunits.training.passes import Passes
from streamunits.training.progress import Progress
from streamunits.training.recipe import Recipe
from streamunits.training.sessions import typical_voice, untranscribed_sessions
from streamunits.training.shards import Shard, deal_shards
from streamunits.training.stages import Stages

_PLAIN_ROUNDS, _ADAPTED_ROUNDS = 5, 3
_BALANCING_STEPS = 10
_GAUSSIANS_PER_STATE = 2
_VARIANCE_FLOOR = 0.7  # of the mean covariance; with narrow variances, a unit would fit only some speakers
_LABELLING_SCALES, _LANGUAGE_SCALE = (0.05, 0.2), 0.2
_SEED_SHARDS = 12


def discover(
    corpus: Iterable[Utterance | Skipped], work: Path, recipe: Recipe, jobs: int, progress: Progress
) -> tuple[AcousticModel, Checkpoints]:
    """Return the trained model, and the checkpoints that were written in the folder `work`."""
    require_count("jobs", jobs, 1, 1024)
    if recipe.front_end != MFCC():
        raise InputError("with no transcripts the features are mfcc, at 10 ms a frame")
    blank = blank_model(recipe.phones)
    recipe = replace(recipe, dimensions=blank.projection.shape[1])
    sessions = untranscribed_sessions(corpus, recipe.hours, progress.skipped)
    files = [said.path for session in sessions for said in session]
    run = Checkpoints(work, (recipe, sessions), files, progress.stage)
    shards = deal_shards(sessions, run.folder / "training", 1 + recipe.augmented_copies, MFCC(), recipe.seed)
    stages, typical = (
        Stages(recipe, Passes(shards, jobs, progress.advance), progress.note),
        typical_voice(sessions, MFCC()),
    )
    run.step("Analysing the audio", partial(stages.passes.each, lambda shard: shard.prepare(typical)))
    model = run.model("Clustering", partial(_clustered, replace(blank, typical=typical), shards, recipe.seed))
    for number in range(_PLAIN_ROUNDS + _ADAPTED_ROUNDS):
        if (settled := number >= _PLAIN_ROUNDS) and recipe.speaker_adaptive:
            run.step("Adapting to each session", partial(stages.passes.estimate_transforms, model))
            stages = stages.using(adapted=True)
        run.step(f"Labelling, round {number + 1}", partial(_relabel, stages.passes, model))
        model = run.model("Re-estimating", partial(_refitted, stages.using(augmented=settled), model, settled))
    model = run.model(f"Precision structure: {recipe.precision}", partial(stages.structured, model))
    model = run.model("Directions of voices", partial(stages.with_voice_prior, model))
    # The scales are fixed, because tuning them on the model's own labels would make it overconfident.
    return replace(model, language_scale=_LANGUAGE_SCALE), run


def _clustered(blank: AcousticModel, shards: list[Shard], seed: int) -> AcousticModel:
    """Give each unit's states the mean of a cluster of short stretches, and silence the mean of the pauses."""
    stretches, quiet = [], []
    for frames in (frames for shard in shards[:_SEED_SHARDS] for frames in shard.features(blank.projection)):
        pausing, length = pauses(frames), len(frames) // SEED_FRAMES * SEED_FRAMES
        means = frames[:length].reshape(-1, SEED_FRAMES, frames.shape[1]).mean(axis=1)
        stretches.append(means[~pausing[:length].reshape(-1, SEED_FRAMES).any(axis=1)])
        quiet.append(frames[pausing | (frames[:, 0] == frames[:, 0].min())])
    n_units, speech = len(blank.topology.phones) - 2, np.concatenate(stretches)
    if len(speech) < 10 * n_units:
        raise InputError(
            f"discovering {n_units} phones needs at least {10 * n_units * SEED_FRAMES / 100:.0f} s of speech"
        )
    spread = speech.std(axis=0)
    with threadpool_limits(1):  # or its sums would depend on the number of cores
        centres = KMeans(n_units, n_init=1, random_state=seed % 2**32).fit(speech / spread).cluster_centers_ * spread
    silence = np.concatenate(quiet).mean(axis=0)
    means = np.vstack([silence, centres, silence]).astype(float)[blank.topology.phone_of_state]
    precision = replace(blank.mixtures.precision, coefficients=np.tile(1 / spread.astype(float) ** 2, (len(means), 1)))
    return replace(blank, mixtures=replace(blank.mixtures, means=means, precision=precision))


def _relabel(passes: Passes, model: AcousticModel) -> None:
    """Align each utterance to its own best path, under its session's biases."""
    topology, scorer = model.topology.without_filler(), model.mixtures.scorer
    loop = PhoneLoop(topology, *_LABELLING_SCALES, beam=1.0)

    def count(shard: Shard) -> Array:
        frames = np.concatenate(list(chain.from_iterable(shard.by_session(model.projection, passes.adapted))))
        return phone_counts(scorer.log_likelihoods(frames), topology)

    def label(shard: Shard) -> None:
        contexts = []
        for session in shard.by_session(model.projection, passes.adapted):
            scores = [silent_in_pauses(scorer.log_likelihoods(frames), frames) for frames in session]
            balance, whole = Balance.even(topology), np.concatenate(scores)
            for _ in range(_BALANCING_STEPS):
                balance.usage[:] = 0
                balance.correct(phone_counts(balance.applied(whole, topology), topology), pooled.shares())
            for own in (balance.applied(own, topology) for own in scores):
                contexts.append(label_frames(topology, loop.decode(own), own).contexts)
        places = np.unravel_index(np.concatenate(contexts), topology.states.shape)
        shard.save_alignment(np.ravel_multi_index(places, model.topology.states.shape))

    pooled = replace(Balance.even(topology), usage=np.sum(list(passes.map(count)), axis=0))
    passes.each(label)


def _refitted(stages: Stages, model: AcousticModel, settled: bool) -> AcousticModel:
    """Re-estimate the model from the current labels. Until they have `settled`, each state has one Gaussian."""
    model = replace(model, topology=stages.passes.timed(model.topology))
    if settled:
        n_gaussians = min(_GAUSSIANS_PER_STATE * model.mixtures.n_states, stages.recipe.gaussians)
        return stages.em(model, 2, n_gaussians, basis=True)
    # The new floor comes from an almost unfloored fit, since the present variances include the previous floor.
    free = stages.em(replace(model, variance_floor=1e-3 * np.eye(len(model.variance_floor))), 1).mixtures
    usual = free.precision.covariances()[model.topology.without_filler().phone_of_state > 0].mean(axis=0)
    return stages.em(replace(model, variance_floor=_VARIANCE_FLOOR * usual), 1)
