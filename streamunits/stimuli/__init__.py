"""Generate stimuli: artificial languages, test items, strings of words and synthetic speech."""
