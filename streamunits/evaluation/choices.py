"""From familiarity to behaviour, and how well that agrees with people's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from streamunits.errors import require_number
from streamunits.kernels import Array

CHOICE_RULE = {"temperature": 1.0, "lapse": 0.0}  # the settings that any learner has in a study, and their defaults


def choice_probability(target: ArrayLike, foil: ArrayLike, temperature: ArrayLike, lapse: ArrayLike = 0.0) -> Array:
    """Luce's rule, S(target) / (S(target) + S(foil)), with S = exp(familiarity / temperature).

    It is the chance of choosing the target, and also the share of an infant's listening that goes to the foil. A share
    `lapse` of the responses are guesses.

    >>> float(choice_probability(np.log(3), 0, 1)), float(choice_probability(np.log(3), 0, 1, lapse=0.5))
    (0.75, 0.625)
    """
    return target_chance(np.subtract(target, foil)[..., None], temperature, lapse)


def target_chance(advantages: ArrayLike, temperature: ArrayLike, lapse: ArrayLike = 0.0) -> Array:
    """The same rule among any number of foils. The last axis has the target's advantage over each, or infinity.

    >>> target_chance([[0, 0, 0], [0, np.inf, np.inf]], 1).round(9).tolist()
    [0.25, 0.5]
    """
    chance = expit(-np.logaddexp.reduce(np.negative(advantages) / np.expand_dims(temperature, -1), axis=-1))
    return with_lapses(chance, lapse, guessing_chance(advantages))


def guessing_chance(advantages: ArrayLike) -> Array:
    """Return the chance that a guess is the target."""
    return 1 / (1 + np.isfinite(advantages).sum(axis=-1))


def with_lapses(chance: Array, lapse: ArrayLike, guessing: Array) -> Array:
    """Return the chance of the target when a share `lapse` of the responses are guesses."""
    return chance + np.multiply(lapse, guessing - chance)


def require_choice_rule(temperature: float = 1.0, lapse: float = 0.0, owner: str = "") -> None:
    """Refuse values that the rule cannot take. `owner` goes before their names in the message."""
    require_number(f"{owner}temperature", temperature, lambda value: value > 0, "more than 0")
    require_number(f"{owner}lapse", lapse, lambda rate: 0 <= rate <= 1, "from 0 to 1")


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
