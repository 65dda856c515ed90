"""What stands between a learner and an experiment: errors in perception, and a rule for choosing responses."""
