"""From familiarity to behaviour, and how well that agrees with people's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from streamunits.numerics import Array


def choice_probability(target: ArrayLike, foil: ArrayLike, temperature: float) -> Array:
    """Luce's rule, S(target) / (S(target) + S(foil)), with S = exp(familiarity / temperature).

    It is the chance of choosing the target, and also the share of an infant's listening that goes to the foil.

    >>> float(choice_probability(np.log(3), 0, 1))
    0.75
    """
    return expit(np.subtract(target, foil) / temperature)


class Agreement(NamedTuple):
    """`r` and `slope`, that of the model on the people, need three conditions in which the people differ."""

    conditions: int
    absolute_error: float
    r: float | None
    slope: float | None

    @classmethod
    def of(cls, model: Sequence[float], people: Sequence[float]) -> "Agreement":
        error, r, slope = round(float(np.abs(np.subtract(model, people)).mean()), 3), None, None
        if len(people) > 2 and np.ptp(people):
            slope = round(float(np.polyfit(people, model, 1)[0]), 3)
            r = round(float(np.corrcoef(people, model)[0, 1]), 3) if np.ptp(model) else None
        return cls(len(people), error, r, slope)
