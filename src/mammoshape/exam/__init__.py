"""The model of the work: exams, their views, the marks on them, edits, and the study file."""
