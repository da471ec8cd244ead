"""Everything that decides a training's result, and so whether an earlier one can be reused."""

from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from gazezoo.config.document import Document
from gazezoo.config.fingerprint import Fingerprint
from gazezoo.config.recipe import Recipe
from gazezoo.config.resolving import Resolved
from gazezoo.config.specs import Crop, DataSpec, ModelSpec
from gazezoo.data.content import Selection, content_id
from gazezoo.data.feed import SplitFeed, wanted_columns
from gazezoo.data.source import Source
from gazezoo.data.trial import trial_examples
from gazezoo.errors import GazezooError, first
from gazezoo.interfaces.task import Task
from gazezoo.io.files import digest, sha256_of
from gazezoo.models.assembly import build, for_selection, require_starting_weights, try_out
from gazezoo.models.placement import workable_runtime
from gazezoo.models.pretrained import no_weights
from gazezoo.models.provenance import crop_of
from gazezoo.runtime.device import Runtime
from gazezoo.training.fine_tuning import content_of, starting_model, take_over


class Training(Document):
    model: ModelSpec
    #: Each part's code, by its kind.
    code: dict[str, Fingerprint]
    recipe: Recipe
    seed: NonNegativeInt = 0
    data: DataSpec
    fold: str = ""
    #: The further columns that the model reads, or None for all.
    columns: tuple[str, ...] | None
    #: The content of the training and validation splits.
    data_id: str = ""
    #: What the training examples are. It describes the model, and has no effect on its weights.
    crop: Crop | None = None
    weights: Path | None = None
    #: The model to fine-tune. `weights_id` is a digest of it, or of the `weights`.
    init: str = ""
    weights_id: str = ""
    #: `fp32`, `bf16` or `fp16`, and whether `--precision auto` chose it.
    precision: str
    auto_precision: bool

    @property
    def start(self) -> bool | Path:
        """The starting weights, as a backbone takes them."""
        return self.weights or bool(self.recipe.pretrained)

    @property
    def start_name(self) -> str:
        if self.init:
            return f"model {Path(self.init).name if Path(self.init).name != 'model' else Path(self.init).parent.name}"
        if self.weights:
            return f"file {self.weights.name}"
        return "imagenet" if self.recipe.pretrained else "scratch"

    @property
    def selection(self) -> Selection:
        return Selection(fold=self.fold, splits=("train", "val"), columns=self.columns)

    def identity(self) -> dict[str, Any]:
        """What the trained weights depend on: not paths, the test data, the method's name, or the head's decoding."""
        return {
            **for_selection(self.model).model_dump(mode="json", exclude={"method"}),
            **{f"the {kind}'s code": code.model_dump(exclude_defaults=True) for kind, code in self.code.items()},
            **self.recipe.model_dump(mode="json", exclude_defaults=True),
            **self.model_dump(include={"seed", "fold", "precision"}),
            "data": self.data_id,
            "weights": self.weights_id,
        }

    @property
    def key(self) -> str:
        return digest(self.identity())

    def on_fold(self, train: SplitFeed, fold: str) -> "Training":
        """This training, on the data of that fold's `train` feed."""
        training = self.replace(fold=fold, crop=crop_of(train))
        data_id = content_id(train.source, training.selection, remember=train.runtime.spec.cache)
        return training.replace(data_id=data_id)

    def require_start(self, task: Task) -> None:
        """Refuse starting weights that the backbone does not have, without fetching any."""
        if self.init:
            take_over(task, self.init)
        if self.start:
            require_starting_weights(task.spec)
        if self.start is True and task.backbone.weights and not task.backbone.weights.source:
            raise no_weights(f"The backbone {task.spec.backbone.name!r} has none")

    def require_same_code(self, task: Task) -> None:
        """Refuse a model that was built from other code than this training was planned with."""
        for kind, planned in self.code.items():
            # A constant such as the device's name may differ on another machine.
            if task.fingerprints[kind].replace(constants=planned.constants).differs_from(planned):
                raise GazezooError(
                    f"The code of the {kind} {self.model.parts[kind].name!r} changed after this training was "
                    "planned. Run the command again."
                )


def plan_training(resolved: Resolved, source: Source, runtime: Runtime) -> tuple[Training, Task]:
    """Write out every setting but the fold, and try the parts together. Also gives the model, with random weights."""
    task = build(resolved.model)
    try_out(task)
    precision = runtime.precision
    if precision != "fp32":
        precision = workable_runtime(task, runtime, training=True).precision
    training = Training(
        model=task.spec,
        code=task.fingerprints,
        recipe=_written_out(resolved, source, task),
        data=source.spec,
        columns=wanted_columns(task),
        weights=resolved.weights.absolute() if resolved.weights else None,
        init=resolved.init,
        weights_id=_start_digest(resolved),
        precision=precision,
        auto_precision=runtime.spec.precision == "auto",
    )
    return training, task


def _written_out(resolved: Resolved, source: Source, task: Task) -> Recipe:
    recipe = resolved.recipe
    pretrained = not source.info.synthetic if recipe.pretrained is None else recipe.pretrained
    batch_size = recipe.batch_size
    if recipe.batch_views:
        batch_size = batch_size * recipe.batch_views // trial_examples(task).views
    return recipe.replace(pretrained=pretrained or bool(resolved.weights), batch_size=batch_size, batch_views=None)


def _start_digest(resolved: Resolved) -> str:
    if resolved.init:
        return content_of(starting_model(resolved.init))
    return sha256_of(resolved.weights) if resolved.weights else ""


def differing_keys(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    """What two identities differ in, down to a part's setting, or to a constant that its code reads."""
    found = []
    for key in sorted(one | other):
        ours = one.get(key)
        theirs = other.get(key)
        if ours == theirs:
            continue
        if not (isinstance(ours, dict) and isinstance(theirs, dict)):
            found.append(key)
        elif ours | {"settings": 0} == theirs | {"settings": 0}:
            found += [f"{key}.{setting}" for setting in differing_keys(ours["settings"], theirs["settings"])]
        elif ours | {"constants": 0} == theirs | {"constants": 0}:
            found.append(f"{key} ({first(differing_keys(ours.get('constants', {}), theirs.get('constants', {})))})")
        else:
            found.append(key)
    return found
