"""Gideon, Su and Stent, "Unsupervised Multi-View Gaze Representation Learning", CVPR Workshops 2022."""
