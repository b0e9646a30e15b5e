"""From a feature row to a probability of malignancy."""

from mammoshape.diagnosis.model import BUNDLED_MODELS, NOT_ASSESSABLE, Diagnosis, Model, load_model

RESEARCH_ONLY = "For research only. This is not a medical device."

__all__ = ["BUNDLED_MODELS", "NOT_ASSESSABLE", "RESEARCH_ONLY", "Diagnosis", "Model", "load_model"]
