"""Vocal tract length normalisation: which frequency warp makes a voice most like the model's."""

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.kernels import Array


def warp_scores(model: AcousticModel, samples: Array, states: Array, weights: Array) -> Array:
    """Return the weighted log-likelihood of aligned speech under each of the front end's warps.

    The features are normalised separately for each warp, which approximately compensates for the warp's Jacobian.
    """
    scores = []
    for warp in model.front_end.warps:
        features = model.features(model.front_end.analyse(samples, warp), model.typical.guess())
        scores.append(
            weights
            @ model.mixtures.scorer.responsibilities(model.mixtures.scorer.expand(features), states).log_likelihoods
        )
    return np.array(scores)
