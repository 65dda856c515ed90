"""How well a model's results agree with people's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Agreement(NamedTuple):
    """The mean absolute error, the correlation, and the slope of the model's results on the people's.

    The last two need at least three conditions, among which the people's results differ.
    """

    conditions: int
    absolute_error: float
    r: float | None
    slope: float | None

    @classmethod
    def of(cls, model: Sequence[float], people: Sequence[float]) -> "Agreement":
        """Compare the model's result with the people's in each condition."""
        error, r, slope = round(float(np.abs(np.subtract(model, people)).mean()), 3), None, None
        if len(people) > 2 and np.ptp(people):
            slope = round(float(np.polyfit(people, model, 1)[0]), 3)
            r = round(float(np.corrcoef(people, model)[0, 1]), 3) if np.ptp(model) else None
        return cls(len(people), error, r, slope)
