"""Measures of what was recognised and learned.

Only this package and `training` may see the true words and their pronunciations. The learner never does.
"""

from streamunits.evaluation.acquisition import Acquisition
from streamunits.evaluation.agreement import Agreement
from streamunits.evaluation.curve import LearningCurve, Point
from streamunits.evaluation.labelling import Labeller, Score
from streamunits.evaluation.pairing import map_units
from streamunits.evaluation.phone_errors import PhoneErrors, phone_errors
from streamunits.evaluation.progressive import Follower
from streamunits.evaluation.protocol import CheckedLearner, OnlineLearner
from streamunits.evaluation.reference import Reference
from streamunits.evaluation.segmentation import SegmentationScores
from streamunits.evaluation.word_errors import word_error_rate

__all__ = [
    "Acquisition",
    "Agreement",
    "CheckedLearner",
    "Follower",
    "Labeller",
    "LearningCurve",
    "OnlineLearner",
    "PhoneErrors",
    "Point",
    "Reference",
    "Score",
    "SegmentationScores",
    "map_units",
    "phone_errors",
    "word_error_rate",
]
