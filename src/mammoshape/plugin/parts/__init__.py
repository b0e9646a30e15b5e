"""The controls that widgets are composed of."""
