"""A recipe: how to train."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from gazezoo.config.document import Document
from gazezoo.config.specs import COMMAS, ImageSize, Settings

Share = Annotated[float, Field(ge=0, lt=1)]


class Recipe(Document):
    """How to train. Each default here is the neutral choice; the `default` recipe holds the good ones."""

    description: str = ""
    epochs: PositiveInt | None = None
    steps: PositiveInt | None = None
    #: An epoch takes every example, or one random example from each clip and camera.
    epoch: Literal["examples", "clips"] = "examples"
    batch_size: PositiveInt = 64
    #: Keeps the images per batch constant. With `batch_size: 128` and `batch_views: 8`, a method with 4 views
    #: gets a batch of 256.
    batch_views: PositiveInt | None = None
    #: Split each batch into this many passes and add up their gradients.
    accumulate: PositiveInt = 1
    image_size: ImageSize = 224
    #: Left open, backbones start from ImageNet weights unless the data is synthetic.
    pretrained: bool | None = None
    optimizer: Literal["adamw", "muon"] = "adamw"
    lr: Annotated[float, Field(gt=0)] = 1e-4
    #: The backbone's own peak learning rate, where it should differ.
    backbone_lr: Annotated[float, Field(gt=0)] | None = None
    #: Parts whose weights and batch statistics stay as they start.
    freeze: Annotated[tuple[Literal["backbone", "aggregator"], ...], COMMAS] = ()
    betas: tuple[Share, Share] = (0.9, 0.999)
    weight_decay: Annotated[float, Field(ge=0)] = 0
    schedule: Literal["constant", "cosine"] = "constant"
    warmup: Share = 0
    #: Validate and keep a moving average of the weights, which reaches back about this share of the steps so far.
    average: Share = 0
    flip: bool = False
    jitter: Share = 0
    shift: Annotated[float, Field(ge=0, lt=0.5)] = 0
    #: Random vertical stretch and shear. It bends angles, so it suits pretraining better than labelled gaze.
    stretch: Share = 0
    #: Paint over a random rectangle, each of whose sides is up to this share of the image's.
    erase: Share = 0
    #: Steps between validations. Left open, each epoch ends with one.
    validate_every: PositiveInt | None = None
    #: Only checkpoints from this share of the training on can be chosen. Under a decaying schedule, an early
    #: one that happens to suit a few validation people is rarely the better model.
    choose_from: Share = 0
    val_samples: PositiveInt | None = None
    #: Stop after this many validations without a lower validation loss.
    patience: PositiveInt | None = None
    #: Settings of parts that belong to this recipe, such as `backbone.norm`.
    set: Settings = {}
    #: Settings that apply only where the method has that part, under keys such as `head image-decoder`.
    parts: dict[str, Settings] = {}

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if (self.epochs is None) == (self.steps is None):
            raise ValueError("Give either epochs or steps.")
        if self.backbone_lr and "backbone" in self.freeze:
            raise ValueError("A frozen backbone has no learning rate. Give freeze=backbone or backbone_lr.")
        if self.patience and self.choose_from:
            raise ValueError("patience may stop before any checkpoint can be chosen. Set choose_from=0 with it.")
        return self
