"""The supervised task."""

from gazezoo import GazeTask


class Supervised(GazeTask):
    """Learns each labelled row's gaze. Checkpoints are chosen by mean angular error."""
