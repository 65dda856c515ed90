"""Fit learners' settings to people's results by maximum likelihood, cross-validate them, and compare the learners."""
