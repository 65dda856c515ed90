"""A study file becomes trials, and the trials become tables and a report."""

from streamunits.studies.fitting import fit
from streamunits.studies.running import run_study

__all__ = ["fit", "run_study"]
