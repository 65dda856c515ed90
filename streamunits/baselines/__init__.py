"""Other learners to compare with. Each hears lattices through `learn_one`, as `Learner` does."""

from streamunits.baselines.factorisers import BatchRecipe, GapEncoder, MiniBatchNMF
from streamunits.baselines.segmenters import Parser, TransitionalProbability, Unigram
from streamunits.baselines.shuffled import Shuffled

__all__ = ["BatchRecipe", "GapEncoder", "MiniBatchNMF", "Parser", "Shuffled", "TransitionalProbability", "Unigram"]
