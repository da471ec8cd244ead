"""Heads rendered from 3D geometry, so that every label is exact."""
