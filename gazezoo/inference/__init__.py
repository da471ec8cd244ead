"""Runs a model on users' own pictures and videos, and exports it for their applications."""
