"""Other models to compare with. Each learns from lattices through `learn_one`, as `Learner` does."""

from streamunits.baselines.cross_situational import Fazly, Kachergis, ProposeButVerify
from streamunits.baselines.dibs import DiBS
from streamunits.baselines.factorisers import BatchRecipe, GapEncoder, MiniBatchNMF
from streamunits.baselines.parser import Parser
from streamunits.baselines.puddle import Puddle
from streamunits.baselines.shuffled import Shuffled
from streamunits.baselines.tracx import Tracx
from streamunits.baselines.transitions import TransitionalProbability
from streamunits.baselines.unigram import Unigram

__all__ = [
    "BatchRecipe",
    "DiBS",
    "Fazly",
    "GapEncoder",
    "Kachergis",
    "MiniBatchNMF",
    "Parser",
    "ProposeButVerify",
    "Puddle",
    "Shuffled",
    "Tracx",
    "TransitionalProbability",
    "Unigram",
]
