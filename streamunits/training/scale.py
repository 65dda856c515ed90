"""Choose the acoustic scale and the language-model scale on held-out speakers.

The acoustic scale sets how sharp the posteriors are, and maximises their mutual information with the true phones
(Stouten, Demuynck & Van hamme 2007, section 3). The unigram's weight relative to it balances insertions against
deletions, and minimises phone errors. If it too were chosen by mutual information, there would be too many deletions.
"""

from dataclasses import dataclass, replace

import numpy as np

from streamunits.acoustic import AcousticModel
from streamunits.corpora import Lexicon
from streamunits.decoder import PhoneLoop, frame_posteriors
from streamunits.evaluation import phone_errors
from streamunits.kernels import Array
from streamunits.training.mpe_lattice import Reference

# The candidates, as multiples of the values that the lattices were decoded with.
FACTORS = np.array([1, 1 / 1.25, 1.25, 1 / 1.6, 1.6])
_WIDE_BEAM = 6.5  # so that pruning, which keeps more arcs at a low scale, does not bias the choice
_UNIGRAM_WEIGHTS = np.array([0.003, 0.03, 0.08, 0.15, 0.25, 0.4])


@dataclass(frozen=True)
class ScaleTrials:
    """The scores of each candidate pair of scales. Results on two sets of utterances add with `+`.

    A frame's bits are log₂ of its true phone's probability over that phone's unigram probability. Their mean is, up to
    a constant, a lower bound on the mutual information between arc probabilities and phone identity. The probability is
    the lattice posterior interpolated with the unigram. Taking the best interpolation weight tightens the bound, and
    keeps errors in the reference alignments from being mistaken for uncertainty in the model.
    """

    edits: Array  # (language-model weights,): the number of phone errors
    bits: Array  # (language-model weights, acoustic scales, interpolation weights)
    n_frames: int

    @classmethod
    def gather(cls, model: AcousticModel, features: Array, contexts: Array) -> "ScaleTrials":
        """Decode one utterance's (frames, d) features, and score each candidate against its aligned `contexts`."""
        topology, truth = model.topology.without_filler(), model.topology.owners.ravel()[contexts]
        frames = np.flatnonzero(truth < len(topology.phones))
        priors = np.exp(topology.log_unigram[truth[frames]])
        # A word of unknown pronunciation costs every candidate insertions, which would favour those with fewer phones.
        scorable = len(frames) == len(truth)
        spoken = [str(label) for label in Reference.of(contexts, model.topology).labels if label and scorable]
        spelling: Lexicon = {label: [(topology.phones[int(label)],)] for label in spoken}

        loop = PhoneLoop(topology, model.acoustic_scale, model.language_scale, _WIDE_BEAM)
        decoded = loop.decode(model.mixtures.scorer.log_likelihoods(features))
        language = model.language_scale * topology.log_unigram[decoded.labels]
        edits, bits = np.zeros(len(FACTORS)), np.empty((len(FACTORS), len(FACTORS), len(_UNIGRAM_WEIGHTS)))
        for row, weight in enumerate(FACTORS):
            for column, scale in enumerate(FACTORS):
                lattice = replace(decoded, log_weights=scale * (decoded.log_weights + (weight - 1) * language))
                true_posteriors = frame_posteriors(lattice, topology.step)[frames, truth[frames]]
                bits[row, column] = np.log2(
                    np.outer(true_posteriors / priors, 1 - _UNIGRAM_WEIGHTS) + _UNIGRAM_WEIGHTS
                ).sum(axis=0)
            edits[row] = phone_errors(lattice.best_path(), spoken, spelling).edits if scorable else 0
        return cls(edits, bits, len(frames))

    def __add__(self, other: "ScaleTrials") -> "ScaleTrials":
        return ScaleTrials(self.edits + other.edits, self.bits + other.bits, self.n_frames + other.n_frames)

    def best(self) -> tuple[float, float, float]:
        """Return the best factors for the language-model weight and the acoustic scale, and the bits per frame."""
        row = self.edits.argmin()
        bits = self.bits[row].max(axis=1)
        return float(FACTORS[row]), float(FACTORS[bits.argmax()]), float(bits.max()) / max(1, self.n_frames)
