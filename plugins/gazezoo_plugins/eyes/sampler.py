"""Both eyes of one picture."""

import numpy as np

from gazezoo import Chance, Plan, Sampler, Samples, UnsupportedError


class BothEyes(Sampler):
    """Two views: the person's left eye, which is the anchor, and their right eye from the same instant and camera."""

    def anchors(self, samples: Samples) -> np.ndarray:
        for eye in ("left", "right"):
            if not samples.having("patch", eye).any():
                raise UnsupportedError(f"The method needs both eyes, and no row has {eye!r} in its 'patch' column.")
        has_right_eye = samples.beside(np.arange(len(samples)), "right") >= 0
        return np.asarray(samples.valid & samples.having("patch", "left") & has_right_eye)

    def sources(self, samples: Samples, anchors: np.ndarray) -> np.ndarray:
        return np.stack([anchors, samples.beside(anchors, "right")], 1)

    def plan(self, samples: Samples, anchors: np.ndarray, chance: Chance) -> Plan:
        return Plan.of(self.sources(samples, anchors))
