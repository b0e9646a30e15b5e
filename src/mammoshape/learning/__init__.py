"""Training classifiers and measuring how good they are."""
