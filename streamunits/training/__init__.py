"""Training an acoustic model from transcribed speech."""

from streamunits.training.recipe import Recipe
from streamunits.training.trainer import Progress, Quiet, Trainer, train

__all__ = ["Progress", "Quiet", "Recipe", "Trainer", "train"]
