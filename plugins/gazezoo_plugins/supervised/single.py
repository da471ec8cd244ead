"""One view."""

from typing import Annotated

import numpy as np
from pydantic import Field

from gazezoo import Chance, Plan, Sampler, Samples


class Single(Sampler):
    """The picture's centre. `size` is out of 224, at any input size."""

    def __init__(self, size: Annotated[int, Field(ge=1, le=224)] = 224) -> None:
        self.size = size

    def plan(self, samples: Samples, anchors: np.ndarray, chance: Chance) -> Plan:
        return Plan.of(anchors[:, None], zoom=self.size / 224)
