"""The rules that run a whole model as commands do: placed, in bfloat16, with the kernels, folded, and on every path."""

from contextlib import suppress
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from gazezoo.config.specs import Crop, RuntimeSpec
from gazezoo.data.examples import Examples
from gazezoo.data.pattern import EYES, FRAMES, Pattern
from gazezoo.data.trial import trial_batch, trial_examples
from gazezoo.errors import GazezooError
from gazezoo.evaluation.scoring import predict_feed
from gazezoo.geometry import angular_error_deg, vectors_from_degrees
from gazezoo.inference.folding import for_inference
from gazezoo.inference.graph import IMAGES, Graph
from gazezoo.inference.predictor import Predictor
from gazezoo.interfaces.task import GazeTask, Task, overrides
from gazezoo.models.assembly import copy_of
from gazezoo.models.gaze_model import GazeModel
from gazezoo.models.model_folder import Model
from gazezoo.models.placement import place
from gazezoo.runtime.device import Runtime, seeded
from gazezoo.testing.rules import Rules, expect
from gazezoo.training.validation import PREDICTS_OTHERWISE, Validator, own_step

_EXAMPLES = 2
_SAME_DEG = 0.05
#: How far maps and gradients may move, as a share of their length. Untrained, a deep network magnifies rounding.
_FLOAT32_MAPS = 0.01
_BFLOAT16_MAPS = 0.25
_GRADIENTS = 0.05


def check_fast_path(rules: Rules, task: Task) -> None:
    """A model that cannot take a layout or a kernel goes without it, as in a command. It must take bfloat16."""
    fp32 = Runtime.alone(RuntimeSpec(device="cpu", precision="fp32"))
    bf16 = Runtime.alone(RuntimeSpec(device="cpu", precision="bf16"))
    without_kernels = fp32.but(kernels=())
    with rules("placement"):
        plain = _maps(task, without_kernels)
        _expect_near(_maps(*_placed(task, without_kernels)), plain, _FLOAT32_MAPS, "placed on the device, its maps")
        gradient = _gradient(task, without_kernels)
    with rules("kernels"):
        _expect_near(_maps(*_placed(task, fp32)), plain, _FLOAT32_MAPS, "with the CPU kernels, its maps")
        _expect_near(_gradient(task, fp32), gradient, _GRADIENTS, "with the CPU kernels, its gradients")
    with rules("bfloat16"):
        _expect_near(_maps(*_placed(task, bf16)), plain, _BFLOAT16_MAPS, "in bfloat16, its maps")
        _gradient(task, bf16)
    if isinstance(task, GazeTask):
        with rules("folding"):
            for wanted, tolerance in ((fp32, _FLOAT32_MAPS), (bf16, _BFLOAT16_MAPS)):
                placed, runtime = _placed(task, wanted)
                assert isinstance(placed, GazeTask)
                _expect_near(_maps(for_inference(placed, runtime), runtime), plain, tolerance, "folded, its maps")


def _placed(task: Task, runtime: Runtime, training: bool = False) -> tuple[Task, Runtime]:
    placed = copy_of(task).train(training)
    return placed, place(placed, runtime, training)


def _maps(task: Task, runtime: Runtime) -> Tensor:
    """In eval mode. The rest of the model runs too."""
    batch = trial_batch(task, _EXAMPLES)
    with runtime.running(task.eval()):
        expect(task(batch).loss.isfinite(), "its loss is not finite.")
        return task.maps(batch)


def _gradient(task: Task, runtime: Runtime) -> Tensor:
    placed, runtime = _placed(task, runtime, training=True)
    placed.zero_grad()
    with seeded(0), runtime.running(placed, training=True):
        placed(trial_batch(placed, _EXAMPLES)).loss.backward()
    gradient = torch.cat([weight.grad.flatten() for weight in placed.parameters() if weight.grad is not None])
    expect(gradient.isfinite().all(), "a gradient is not finite.")
    return gradient


def _expect_near(found: Tensor, expected: Tensor, tolerance: float, what: str) -> None:
    gap = (found - expected).norm() / expected.norm().clamp(min=torch.finfo(torch.float32).tiny)
    expect(gap <= tolerance, f"{what} differ by {gap:.1%} from those of plain PyTorch.")


def check_paths_agree(rules: Rules, task: GazeTask) -> None:
    """The training step, validation, `eval`, `predict` and `export` answer alike for the same pictures."""
    with rules("all paths agree"), torch.no_grad():
        model = GazeModel(task.eval())
        pattern = model.pattern
        examples = trial_examples(task, FRAMES)
        samples = examples.samples
        crop: Crop = "eye" if samples.patch[pattern.anchor] in EYES else "face"
        anchors = list(pattern.roles) if pattern.patches else [samples.patch[pattern.anchor]]
        examples.rows = np.concatenate([samples.beside(np.array([pattern.anchor]), patch) for patch in anchors])

        scored = predict_feed(task, examples)
        batch = examples.batch(examples.rows)
        expect(own_step(task, batch, model(batch).direction)[1], f"it {PREDICTS_OTHERWISE}")
        # A task with a step of its own may also have a measure of its own.
        if not overrides(task, GazeTask, "forward", "step", "step_on"):
            _expect_same_error("validation", Validator(task, examples, None)().score, scored["error_deg"].mean())
        # Without all of its views, `predict` refuses, or answers from fewer by the sampler's own leave.
        if task.predicts != "gaze" or pattern.out_of_reach or not pattern.at_hand.all():
            return

        directions = vectors_from_degrees(yaw_deg=scored["pred_yaw_deg"], pitch_deg=scored["pred_pitch_deg"])
        expected = functional.normalize(torch.tensor(directions.sum(0)), dim=0).float()
        pictures = _pictures(examples, pattern)
        predictor = Predictor(Model.of(model, crop=crop), cropped=True, device="cpu", precision="fp32")
        _expect_same_gaze("predict", torch.tensor(list(predictor.sequence(pictures))[pattern.behind].gaze), expected)
        # `export` refuses a model that asks which patch its one crop is.
        with suppress(GazezooError):
            graph = Graph(model)
            if not (graph.takes_one_crop and pattern.patches):
                _expect_same_gaze("export", graph(_graph_inputs(graph, pictures))[2][0], expected)


def _pictures(examples: Examples, pattern: Pattern) -> list[dict[str, Any]]:
    """The frames around the pattern's anchor, as a user would hand their crops to `predict`."""
    samples = examples.samples
    anchor = np.array([pattern.anchor])
    names = [name for column in examples.columns.values() if column.is_input for name in column.names]
    pictures = []
    for row in samples.window(anchor, np.arange(-pattern.behind, pattern.ahead + 1)).T:
        picture: dict[str, Any] = {name: float(samples.rows.at[row[0], name]) for name in names}
        for patch in pattern.patches or samples.patch[anchor]:
            (pixels,) = examples.pixels.read(samples.beside(row, patch))
            picture[patch] = Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
        pictures.append(picture)
    return pictures


def _graph_inputs(graph: Graph, pictures: list[dict[str, Any]]) -> list[Tensor]:
    inputs = []
    for name, shape in graph.shapes.items():
        if name in graph.pictures:
            # Plain crops are the one image of each picture.
            key = list(pictures[0])[-1] if name == IMAGES else name
            inputs.append(torch.from_numpy(np.stack([np.asarray(frame[key]) for frame in pictures])).view(1, *shape))
        else:
            inputs.append(torch.full((1, *shape), pictures[0][name]))
    return inputs


def _expect_same_error(path: str, found: float, expected: float) -> None:
    expect(abs(found - expected) < _SAME_DEG, f"{path} has an error of {found:.2f}°, and eval {expected:.2f}°.")


def _expect_same_gaze(path: str, found: Tensor, expected: Tensor) -> None:
    gap = angular_error_deg(found, expected)
    expect(
        gap < _SAME_DEG,
        f"{path} answers {gap:.2f}° away from eval. Only a batch's images and plan may decide an answer, "
        "and not the plan's row numbers, a label or another example.",
    )
