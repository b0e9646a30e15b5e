"""Keeping the work: studies, recovery copies and reviews."""
