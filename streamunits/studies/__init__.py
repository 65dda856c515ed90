"""A study file becomes trials, and the trials become tables and a report."""

from streamunits.studies.fitting import fit
from streamunits.studies.notes import read_notes
from streamunits.studies.running import run_study

__all__ = ["fit", "read_notes", "run_study"]
