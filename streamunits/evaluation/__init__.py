"""Measures of what was heard and learned. Only here, and in training, are words and lexicons known."""

from streamunits.evaluation.curve import LearningCurve, Point
from streamunits.evaluation.labelling import Labeller, Score
from streamunits.evaluation.phone_errors import PhoneErrors, phone_errors
from streamunits.evaluation.word_errors import map_units, word_error_rate

__all__ = ["Labeller", "LearningCurve", "PhoneErrors", "Point", "Score", "map_units", "phone_errors", "word_error_rate"]
