"""Phones with errors in them, as strings and as lattices."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamunits.errors import require_number
from streamunits.lattice.graph import Lattice
from streamunits.state import saved
from streamunits.symbols import SILENCE

_REPLACED, _LOST, _ADDED = 0.7, 0.15, 0.15  # of the rate
_RIVALS = 3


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
    """Replace each phone of the best path with probability 0.7·rate, drop it with 0.15·rate, add one with 0.15·rate.

    Phones keep their times, and silence is left alone. With `rivals`, each phone heard has up to two less likely ones
    beside it. Their posteriors are calibrated: a phone is the one that was said as often as its posterior says.
    Nothing in the lattice shows where a phone was lost or added.
    """
    arcs, seconds = lattice.best_arcs, lattice.node_seconds
    ends, times, slots = seconds[lattice.targets[arcs]].tolist(), [float(seconds[0])], []
    for phone, end in zip(lattice.best_path(silence=True), ends, strict=True):
        said = [phone]
        if phone != SILENCE:
            said = [phone] * (rng.random() >= _LOST * rate) + [rng.choice(inventory)] * (rng.random() < _ADDED * rate)
        start = times[-1]
        for number, own in enumerate(said, 1):
            replaced = _REPLACED * rate / (1 - _LOST * rate) * (own != SILENCE)
            slots.append(_hearings(own, replaced, inventory, rng, rivals))
            times.append(start + (end - start) * number / len(said))
    if not slots:
        slots, times = [{SILENCE: 1.0}], [*times, ends[-1]]
    return replace(Lattice.from_slots(slots, [*times[:-1], ends[-1]]), stresses=lattice.stresses)


def _hearings(
    phone: str, replaced: float, inventory: Sequence[str], rng: random.Random, rivals: bool
) -> dict[str, float]:
    if not replaced or len(inventory) < 2:
        return {phone: 1.0}
    others = [other for other in inventory if other != phone]
    if not rivals:
        return {rng.choice(others) if rng.random() < replaced else phone: 1.0}
    # The doubt averages `replaced`. It stays under 0.6, so that the first phone is the likeliest.
    mean = min(replaced / 0.6, 0.999)
    doubt = 0.6 * rng.betavariate(mean, 1 - mean)
    candidates = rng.sample(others, min(_RIVALS - 1, len(others)))
    posteriors = [1 - doubt, 0.6 * doubt, 0.4 * doubt] if len(candidates) > 1 else [1 - doubt, doubt]
    candidates.insert(rng.choices(range(len(posteriors)), posteriors)[0], phone)
    return {own: posterior for own, posterior in zip(candidates, posteriors, strict=True) if posterior > 1e-4}
