"""Fit learners' settings to people's results by maximum likelihood, cross-validate them, and compare the learners."""

from streamunits.studies.fitting.people import read_people
from streamunits.studies.fitting.running import fit

__all__ = ["fit", "read_people"]
