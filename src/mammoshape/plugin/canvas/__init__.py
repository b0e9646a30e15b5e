"""Layers and what they carry, with no widget involved."""
