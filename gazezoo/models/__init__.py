"""Builds a model from its parts, and saves, opens and imports it."""
