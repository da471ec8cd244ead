"""Several zooms of one picture, or a window of frames. Zooms are centre-crop sizes out of 224, at any input size."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from gazezoo import Chance, GazezooError, Plan, Sampler, Samples, UnsupportedError

FULL = 224
Size = Annotated[int, Field(ge=1, le=FULL)]
Sizes = Annotated[tuple[Size, ...], Field(min_length=1, max_length=32)]
SIZES = (224, 200, 175, 150)


class Zooms(Sampler):
    """The target is the last zoom, which is where an LSTM is read."""

    def __init__(self, sizes: Sizes = SIZES) -> None:
        self.zoom = np.array(sizes) / FULL

    def plan(self, samples: Samples, anchors: np.ndarray, chance: Chance) -> Plan:
        return Plan.of(anchors[:, None].repeat(len(self.zoom), 1), zoom=self.zoom, target=len(self.zoom) - 1)


class Window(Sampler):
    """2T + 1 frames with one zoom each, from the T + 1 sizes C0, C1, ...

    | zoom    | middle target          | last target            |
    |---------|------------------------|------------------------|
    | zoom-in | C0 C1 C2 C3 C2 C1 C0   | C0 C0 C1 C1 C2 C2 C3   |
    | reverse | C3 C2 C1 C0 C1 C2 C3   | C3 C2 C2 C1 C1 C0 C0   |
    | random  | zoom-in's sizes, shuffled for each example, in testing too |
    """

    def __init__(
        self,
        frames: Annotated[int, Field(ge=1, le=63)] = 7,
        zoom: Literal["zoom-in", "reverse", "random", "none"] = "zoom-in",
        target: Literal["middle", "last"] = "middle",
        sizes: Sizes = SIZES,
    ) -> None:
        if zoom != "none" and frames != 2 * len(sizes) - 1:
            raise GazezooError(f"{len(sizes)} sampler.sizes make {2 * len(sizes) - 1} sampler.frames, not {frames}.")
        self.target = frames // 2 if target == "middle" else frames - 1
        self.offsets = np.arange(frames) - self.target
        self.shuffled = zoom == "random"
        if target == "middle":
            level = np.abs(self.offsets) if zoom == "reverse" else self.target - np.abs(self.offsets)
        else:
            level = (-self.offsets if zoom == "reverse" else np.arange(frames)) // 2
        self.zoom = np.ones(frames) if zoom == "none" else np.array(sizes)[level] / FULL

    def anchors(self, samples: Samples) -> np.ndarray:
        if not samples.video:
            raise UnsupportedError("Frame windows need video, and this dataset's frames are separate pictures.")
        samples.require("Frame windows", "clip", "frame")
        anchors = np.flatnonzero(samples.main)
        if len(self.offsets) > 1 and (samples.window(anchors, np.array([1]))[:, 0] == anchors).all():
            raise UnsupportedError("Frame windows need consecutive frames, and no clip has two.")
        return samples.main

    def sources(self, samples: Samples, anchors: np.ndarray) -> np.ndarray:
        return samples.window(anchors, self.offsets)

    def plan(self, samples: Samples, anchors: np.ndarray, chance: Chance) -> Plan:
        zoom = self.zoom[chance.uniform(len(self.zoom)).argsort(1)] if self.shuffled else self.zoom
        return Plan.of(samples.window(anchors, self.offsets), zoom=zoom, target=self.target)
