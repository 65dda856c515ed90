"""The untrained model from which phone discovery starts. None of its parameters was learned from speech."""

from dataclasses import replace

import numpy as np

from streamunits.acoustic.mixtures import Mixtures
from streamunits.acoustic.model import AcousticModel
from streamunits.acoustic.precision import STC
from streamunits.acoustic.topology import Topology
from streamunits.features import MFCC, Normaliser
from streamunits.features.mfcc import N_CEPSTRA
from streamunits.kernels import Array
from streamunits.symbols import FILLER, SILENCE

N_UNITS = 24
STATES_PER_UNIT = 4

_ACOUSTIC_SCALE, _LANGUAGE_SCALE, _SELF_LOOP = 0.025, 0.1, 0.6
_VOICE_PRIOR_VARIANCE = 0.04


def blank_model(n_units: int = N_UNITS) -> AcousticModel:
    """Return a model whose phone-like units, `u1` to `uN`, all have the same Gaussians.

    Each unit has `STATES_PER_UNIT` consecutive, context-independent states. Those of silence come first.
    """
    phones = (SILENCE, *(f"u{number}" for number in range(1, n_units + 1)), FILLER)
    n_states, size, middle = STATES_PER_UNIT * len(phones), 3 * N_CEPSTRA, STATES_PER_UNIT // 2
    untied = Topology(
        phones,
        np.zeros((STATES_PER_UNIT, len(phones), len(phones)), np.int32),
        middle,
        np.full(n_states, np.log(_SELF_LOOP)),
        np.full(len(phones), -np.log(len(phones))),
    )
    states = STATES_PER_UNIT * untied.owners + np.roll(np.arange(STATES_PER_UNIT), middle)[:, None, None]
    # Higher cepstra and derivatives vary less, so they are scaled up until all vary by about 1.
    lifter = np.kron([1, 4, 10], (1 + np.arange(N_CEPSTRA)) ** 0.7) / 8
    precision = STC.from_variances(np.ones((n_states, size)))
    return AcousticModel(
        MFCC(),
        Normaliser(),
        (MFCC().derivatives(N_CEPSTRA, 2) * lifter).astype(np.float32),
        replace(untied, states=states.astype(np.int32)),
        Mixtures(np.arange(n_states + 1), np.zeros(n_states), np.zeros((n_states, size)), precision),
        0.01 * np.eye(size),
        _ACOUSTIC_SCALE,
        _LANGUAGE_SCALE,
        *_voice_prior(),
    )


def _voice_prior() -> tuple[Array, Array]:
    """Return hand-designed basis matrices for CMLLR transforms, and the prior variance of each one's weight.

    A change in vocal tract length mixes each cepstrum with its neighbours, and does the same to their derivatives.
    """
    directions, spreads = [], []
    for row, column in np.ndindex(N_CEPSTRA, N_CEPSTRA + 1):
        one = np.zeros((N_CEPSTRA, N_CEPSTRA + 1))
        one[row, column] = 1
        directions.append(np.column_stack([np.kron(np.eye(3), one[:, :-1]) / 3, np.kron([1, 0, 0], one[:, -1])]))
        spreads.append(_VOICE_PRIOR_VARIANCE * (np.exp(-abs(row - column) / 2) if column < N_CEPSTRA else 0.3))
    return np.array(directions, np.float32), np.array(spreads)
