"""The choice rule, which turns familiarity into a probability of choosing each test item."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from streamunits.errors import require_number
from streamunits.kernels import Array
from streamunits.state import saved

CHOICE_RULE = {"temperature": 1.0, "lapse": 0.0}  # the settings that any learner has in a study, and their defaults


@saved("choice_rule", "temperature lapse referent_temperature")
@dataclass(frozen=True)
class ChoiceRule:
    """How noisily a simulated participant chooses. None of this affects what is learned."""

    temperature: float  # of the softmax over test items
    lapse: float  # the fraction of responses that are guesses
    referent_temperature: float  # of the softmax over referents

    def __post_init__(self) -> None:
        require_choice_rule(self.temperature, self.lapse)
        require_choice_rule(self.referent_temperature, owner="referent_")


def target_chance(advantages: ArrayLike, temperature: ArrayLike, lapse: ArrayLike = 0.0) -> Array:
    """Apply Luce's rule: S(target) over the sum of S for all the items, with S = exp(familiarity / temperature).

    The last axis has the target's familiarity less that of each foil, or infinity where there is no foil. The result is
    the chance of choosing the target, and also the share of an infant's listening that goes to the foil. A fraction
    `lapse` of the responses are guesses.

    >>> target_chance([[np.log(3)]], 1, lapse=0.5).round(9).tolist()
    [0.625]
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
