"""Zooms that double as augmentation."""

import numpy as np

import gazezoo


class RandomZooms(gazezoo.Sampler):
    """One zoom from each of `views` equal bands between 1 and `closest`: anywhere in training, else its middle."""

    def __init__(self, views: int = 3, closest: float = 0.6) -> None:
        self.views, self.closest = views, closest

    def plan(self, samples: gazezoo.Samples, anchors: np.ndarray, chance: gazezoo.Chance) -> gazezoo.Plan:
        place = (np.arange(self.views) + (chance.uniform(self.views) if chance.training else 0.5)) / self.views
        # Rounded, because the core zooms all the views of one size in one call.
        zoom = np.round(1 - (1 - self.closest) * place, 2)
        return gazezoo.Plan.of(anchors[:, None].repeat(self.views, 1), zoom=zoom)
