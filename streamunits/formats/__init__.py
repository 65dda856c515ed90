"""Readers and writers of other tools' file formats.

These files may hold the true words, so the learner and the recogniser must not import this package.
"""
