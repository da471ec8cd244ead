"""One training: what it is, its loop, its checkpoints and its folder."""
