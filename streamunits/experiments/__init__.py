"""Artificial languages, and the test items of the experiments that use them."""
