"""The stages of training, each of which returns a new model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from streamunits.acoustic import AcousticModel, Mixtures, Topology
from streamunits.acoustic.precision import STC, STRUCTURES
from streamunits.features import Normaliser
from streamunits.features.mfcc import N_CEPSTRA
from streamunits.kernels import Array
from streamunits.training import ml, mpe
from streamunits.training.passes import Passes
from streamunits.training.recipe import Recipe
from streamunits.training.scale import FACTORS
from streamunits.training.transcripts import Pronouncer
from streamunits.training.tying import gaussians, tie

_VARIANCE_FLOOR = 0.02  # of the variance within a state
_FIRST_ACOUSTIC_SCALE, _FIRST_LANGUAGE_SCALE = 0.05, 0.5  # at 10 ms
_SCALE_ROUNDS = 4
_VOICE_DIRECTIONS = 200
_BOOTSTRAP_SHARDS = 12


@dataclass(frozen=True)
class Stages:
    """The training stages, bound to a recipe and to the passes over a corpus. `note` receives their results."""

    recipe: Recipe
    passes: Passes
    note: Callable[[str], None]

    def using(self, **changes: object) -> "Stages":
        """Return the same stages with some fields of `passes` changed, such as `shards` or `adapted`."""
        return replace(self, passes=replace(self.passes, **changes))  # type: ignore[arg-type]

    def monophones(self, typical: Normaliser, pronouncer: Pronouncer) -> AcousticModel:
        """Train context-independent phones on a sample of the corpus, from a flat start."""
        sample = self.using(shards=self.passes.shards[:_BOOTSTRAP_SHARDS], augmented=False)
        passes, phones = sample.passes, pronouncer.phones
        step = passes.shards[0].front_end.step
        per_demiphone = 2 if step == 1 else 1  # so that a phone can be as short as 40 ms
        states = np.zeros((2 * per_demiphone, len(phones), len(phones)), np.int32)
        topology = Topology(phones, states, per_demiphone, np.zeros(1), np.zeros(len(phones)), step)
        passes.align_flat(topology, pronouncer)
        projection = passes.shards[0].front_end.derivatives(N_CEPSTRA, 2)
        model = sample._single_gaussians(typical, projection, topology, 0)
        for per_state in (1, 1, 1, 1, 2, 2, 2, 4, 4, 4, 8, 8):
            passes.align(model, pronouncer)
            model = sample.em(
                replace(model, topology=passes.timed(model.topology)), 2, per_state * model.mixtures.n_states
            )
        return model

    def tied(self, topology: Topology, typical: Normaliser, n_gaussians: int) -> AcousticModel:
        """Build a context-dependent STC model on the current alignments."""
        passes, recipe, front_end = self.passes, self.recipe, self.passes.shards[0].front_end
        if front_end.n_features:
            projection = front_end.derivatives(len(typical.mean), front_end.n_features // len(typical.mean) - 1)
        else:
            projection = passes.class_scatter(topology.states).projection(recipe.dimensions)
        model = self._single_gaussians(typical, projection, topology, recipe.states)
        while True:
            size = len(model.mixtures.means)
            model = self.em(model, 3, min(n_gaussians, 2 * size), basis=True)
            if not 1.05 * size < len(model.mixtures.means) < 0.95 * n_gaussians:
                return model

    def _single_gaussians(
        self, typical: Normaliser, projection: Array, topology: Topology, n_states: int
    ) -> AcousticModel:
        tying = tie(topology, self.passes.moments(topology, projection), n_states)
        means, variances = gaussians(tying.moments)
        floor = _VARIANCE_FLOOR * np.average(variances, 0, tying.moments[:, -1])
        precision = STC.from_variances(np.maximum(variances, floor))
        return AcousticModel(
            self.passes.shards[0].front_end,
            typical,
            projection,
            self.passes.timed(replace(topology, states=tying.states)),
            Mixtures(np.arange(len(means) + 1), np.zeros(len(means)), means, precision),
            np.diag(floor),
            _FIRST_ACOUSTIC_SCALE * topology.step,
            _FIRST_LANGUAGE_SCALE,
            np.zeros((0, len(floor), len(floor) + 1), np.float32),
            np.zeros(0),
        )

    def em(self, model: AcousticModel, steps: int, n_gaussians: int = 0, basis: bool = False) -> AcousticModel:
        """Take EM steps. After the first, split up to `n_gaussians`; in the last, update the `basis` too."""
        for step in range(steps):
            statistics = self.passes.statistics(model, full=basis and step == steps - 1)
            mixtures = ml.update(model.mixtures, statistics, model.variance_floor)
            if step == 0 and n_gaussians > len(mixtures.means):
                silent = np.flatnonzero(model.topology.phone_of_state == 0)
                rng = np.random.default_rng([self.recipe.seed, len(mixtures.means)])
                mixtures = ml.split(mixtures, statistics.occupancy, n_gaussians, silent, rng)
            model = replace(model, mixtures=mixtures)
        per_frame = statistics.log_likelihood / statistics.occupancy.sum()
        self.note(
            f"{mixtures.n_states} states, {len(mixtures.means)} Gaussians, log-likelihood {per_frame:.3f} a frame"
        )
        return model

    def structured(self, model: AcousticModel) -> AcousticModel:
        """Convert the Gaussians to the recipe's precision structure, and re-estimate them by four EM steps."""
        structure, size = STRUCTURES[self.recipe.precision], self.recipe.precision_size
        if not isinstance(model.mixtures.precision, structure):
            samples = ml.full_samples(model.mixtures, self.passes.statistics(model, full=True), model.variance_floor)
            model = replace(
                model,
                mixtures=ml.with_precision(model.mixtures, samples, structure.initialise(samples, size)),
            )
        return self.em(self.em(model, 2, basis=True), 2)

    def with_voice_prior(self, model: AcousticModel) -> AcousticModel:
        """Estimate the basis of the speakers' CMLLR transforms, and the prior variance of each weight."""
        directions, spreads = self.passes.voice_scatter(model).prior(model.mixtures.precision, _VOICE_DIRECTIONS)
        return replace(model, voice_directions=directions, voice_spreads=spreads)

    def scaled(self, model: AcousticModel) -> AcousticModel:
        """Choose the acoustic and language-model scales, searching again while the best is at the grid's edge."""
        for _ in range(_SCALE_ROUNDS):
            weight, scale, bits = self.passes.scale_trials(model).best()
            acoustic, language = scale * model.acoustic_scale, scale * weight * model.language_scale
            model = replace(model, acoustic_scale=acoustic, language_scale=language)
            if not {weight, scale} & {FACTORS.min(), FACTORS.max()}:
                break
        self.note(f"acoustic scale {acoustic:.3f}, language scale {language:.2f}: {bits:.3f} bits a held-out frame")
        return model

    def map_prior(self, model: AcousticModel) -> AcousticModel:
        """Return the MAP estimate of the model's Gaussians on the corpus, which is the prior of MPE-MAP."""
        return replace(
            model, mixtures=mpe.map_prior(model.mixtures, self.passes.statistics(model), model.variance_floor)
        )

    def mpe_step(self, model: AcousticModel, prior: AcousticModel) -> AcousticModel:
        """Take one MPE step on the saved lattices, I-smoothed towards `prior`."""
        statistics = self.passes.mpe_statistics(model, self.recipe.exact_smoothing)
        self.note(f"expected phone accuracy before this step: {statistics.accuracy:,.1f}")
        return replace(model, mixtures=mpe.update(model.mixtures, statistics, prior.mixtures, model.variance_floor))
