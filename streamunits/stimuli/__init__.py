"""Stimuli that are made on the spot: artificial languages, test items, strings of words and synthetic speech."""
