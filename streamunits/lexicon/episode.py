"""A stretch of speech as the buffer holds it."""

from dataclasses import dataclass, field

import numpy as np

from streamunits.kernels import Array
from streamunits.lexicon.activations import SPAN
from streamunits.lexicon.updates import NO_SHARES, Shares
from streamunits.state import saved


@saved("episode", "rows junctions seconds cut_start shares weights tiling surprise scene")
@dataclass
class Episode:
    """Rows with no pause among them, together with the shares that they have added to W."""

    rows: Array
    junctions: Array  # the odds of a word boundary before each row
    seconds: float
    cut_start: bool = False  # whether it starts where the learner cut a longer stretch
    shares: Shares = NO_SHARES
    # The shares' current weights in the usage, the columns and the tokens.
    weights: tuple[float, float, float] = (1.0, 1.0, 1.0)
    tiling: Array = field(default_factory=np.zeros(0, SPAN).copy)  # its likeliest words
    surprise: float = 0.0  # the negative log likelihood ratio, in nats for each row
    scene: int = 0  # the number of its scene, or 0 if there were no referents
