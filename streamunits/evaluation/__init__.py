"""Measures of what was heard and learned. Only here, and in training, are words and lexicons known."""

from streamunits.evaluation.curve import LearningCurve, Point
from streamunits.evaluation.labelling import Labeller, Score
from streamunits.evaluation.phone_errors import PhoneErrors, phone_errors

__all__ = ["Labeller", "LearningCurve", "PhoneErrors", "Point", "Score", "phone_errors"]
