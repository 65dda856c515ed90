"""Run the trials that a study file describes, and turn their outcomes into tables, figures and a report."""

from streamunits.studies.api import fit, read_notes, run_study

__all__ = ["fit", "read_notes", "run_study"]
