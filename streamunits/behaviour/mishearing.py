"""Simulated phone errors: substitutions, deletions and insertions, in strings and in confusion networks."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamunits.errors import require_number
from streamunits.lattice.graph import Lattice
from streamunits.state import saved
from streamunits.symbols import SILENCE

_SUBSTITUTIONS, _DELETIONS, _INSERTIONS = 0.7, 0.15, 0.15  # as fractions of the error rate
_MOST_CANDIDATES = 3  # the most phones at one position of a confusion network


@saved("perceptual_noise", "rate", random="_rng")
class PerceptualNoise:
    """A listener's own errors in hearing phones, at a fixed `rate`."""

    def __init__(self, rate: float, seed: int | None) -> None:
        require_number("noise", rate, lambda value: 0 <= value < 1, "from 0 to under 1")
        self.rate, self._rng = rate, np.random.default_rng(seed)

    def applied(self, lattice: Lattice, known: Sequence[str]) -> Lattice:
        """Return the best path as it is misheard. A wrong phone is one of those `known`."""
        inventory = [phone for phone in known if phone != SILENCE]
        return mishear(lattice, self.rate, inventory, random.Random(self._rng.random()))


def mishear(
    lattice: Lattice, rate: float, inventory: Sequence[str], rng: random.Random, rivals: bool = False
) -> Lattice:
    """Return the best path with simulated errors.

    Each phone is substituted with probability 0.7·rate, deleted with 0.15·rate, and followed by an insertion with
    0.15·rate. Phones keep their times, and silence is left alone.

    With `rivals`, the result is a confusion network, in which each phone has up to two less likely competitors. The
    posteriors are calibrated: a phone is correct as often as its posterior says. Nothing in the lattice shows where a
    deletion or an insertion was made.
    """
    arcs, seconds = lattice.best_arcs, lattice.node_seconds
    ends, times, network = seconds[lattice.targets[arcs]].tolist(), [float(seconds[0])], []
    for phone, end in zip(lattice.best_path(silence=True), ends, strict=True):
        said = [phone]
        if phone != SILENCE:
            said = [phone] * (rng.random() >= _DELETIONS * rate) + [rng.choice(inventory)] * (
                rng.random() < _INSERTIONS * rate
            )
        start = times[-1]
        for number, own in enumerate(said, 1):
            substituted = _SUBSTITUTIONS * rate / (1 - _DELETIONS * rate) * (own != SILENCE)
            network.append(_heard_phones(own, substituted, inventory, rng, rivals))
            times.append(start + (end - start) * number / len(said))
    if not network:
        network, times = [{SILENCE: 1.0}], [*times, ends[-1]]
    return replace(Lattice.from_slots(network, [*times[:-1], ends[-1]]), stresses=lattice.stresses)


def _heard_phones(
    phone: str, substituted: float, inventory: Sequence[str], rng: random.Random, rivals: bool
) -> dict[str, float]:
    """Return the phones heard for one that was said, with their posteriors. `substituted` is the chance of an error."""
    if not substituted or len(inventory) < 2:
        return {phone: 1.0}
    others = [other for other in inventory if other != phone]
    if not rivals:
        return {rng.choice(others) if rng.random() < substituted else phone: 1.0}
    # The competitors' total posterior has the mean `substituted`. It stays under 0.6, so that the first of three phones
    # is the likeliest.
    mean = min(substituted / 0.6, 0.999)
    uncertainty = 0.6 * rng.betavariate(mean, 1 - mean)
    candidates = rng.sample(others, min(_MOST_CANDIDATES - 1, len(others)))
    posteriors = (
        [1 - uncertainty, 0.6 * uncertainty, 0.4 * uncertainty]
        if len(candidates) > 1
        else [1 - uncertainty, uncertainty]
    )
    candidates.insert(rng.choices(range(len(posteriors)), posteriors)[0], phone)
    return {own: posterior for own, posterior in zip(candidates, posteriors, strict=True) if posterior > 1e-4}
