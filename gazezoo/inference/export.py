"""One ONNX file, from a crop's pixels to its gaze."""

import copy
import json
import logging
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from gazezoo.data.transforms import equalized, to_float, zoom
from gazezoo.errors import GazezooError, import_extra
from gazezoo.files import StrPath, write_bytes
from gazezoo.geometry import angular_error_deg, to_angles
from gazezoo.inference.pattern import Pattern
from gazezoo.interfaces.task import GazeTask
from gazezoo.loading import gaze_task, load_model
from gazezoo.model_folder import Model
from gazezoo.runtime import Runtime, RuntimeSpec

_OUTPUTS = ["yaw_deg", "pitch_deg", "gaze", "uncertainty_deg"]
_TOLERANCE_DEG = 0.05


class _Graph(nn.Module):
    def __init__(self, task: GazeTask) -> None:
        super().__init__()
        self.task, self.pattern = task, Pattern.of(task.sampler)
        self.frames, spec = self.pattern.behind + 1 + self.pattern.ahead, task.spec.input
        self.shape = (*([self.frames] if self.frames > 1 else []), spec.size, spec.size, spec.channels)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        task, pattern = self.task, self.pattern
        frames = to_float(equalized(images.reshape(-1, *self.shape[-3:]).permute(0, 3, 1, 2), task.spec.input))
        frames = frames.unflatten(0, (-1, self.frames))
        distinct = list(dict.fromkeys(pattern.views))
        views = torch.stack([zoom(frames[:, pattern.behind + offset], share) for offset, share in distinct], 1)
        maps = task.backbone(views.flatten(0, 1)).unflatten(0, (-1, len(distinct)))
        maps = torch.stack([maps[:, distinct.index(view)] for view in pattern.views], 1)
        gaze = task.head.decode(task.outputs(maps, pattern.repeated(images.shape[0])))
        angles = to_angles(gaze.direction)
        outputs = angles.yaw_deg, angles.pitch_deg, gaze.direction, gaze.uncertainty_deg
        return tuple(output[:, 0] for output in outputs if output is not None)


def export(model: StrPath | Model, out: StrPath) -> Path:
    """Write an ONNX file, after checking with onnxruntime that it gives the model's own answers.

    Its input `images` is uint8 [batch, size, size, channels], with a frames axis after the batch for a
    sequence model. Its outputs are `yaw_deg`, `pitch_deg`, `gaze` and, where the head has it, `uncertainty_deg`.
    """
    path, onnxruntime = Path(out), import_extra("onnxruntime", "onnx")
    import_extra("onnxscript", "onnx")
    onnxruntime.disable_telemetry_events()
    if path.suffix.lower() != ".onnx":
        raise GazezooError(f"--out must end in .onnx, not {path}.")
    loaded = load_model(model)
    task = Runtime(RuntimeSpec(device="cpu", precision="fp32")).place(copy.deepcopy(gaze_task(loaded)))
    graph, config = _Graph(task).eval(), loaded.config
    images = torch.randint(256, (3, *graph.shape), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        expected = graph(images)
        program = _convert(graph, images[:2], _OUTPUTS[: len(expected)])
    facts = config.model_dump(include={"crop", "label_frame", "licence"})
    facts |= {"method": config.model.method, "predicts": task.predicts, "target_frame": graph.pattern.behind}
    program.model.metadata_props["gazezoo"] = json.dumps(facts)
    # The exporter notes each node's Python stack, with this machine's paths in it.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    content = program.model_proto.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    gap = angular_error_deg(torch.from_numpy(session.run(["gaze"], {"images": images.numpy()})[0]), expected[2]).max()
    if not gap <= _TOLERANCE_DEG:
        raise GazezooError(f"onnxruntime differs from the model by {gap:.2f}°, so nothing was written.")
    write_bytes(path, content)
    return path


def _convert(graph: _Graph, images: Tensor, outputs: list[str]) -> torch.onnx.ONNXProgram:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                graph,
                (images,),
                input_names=["images"],
                output_names=outputs,
                dynamic_shapes=[{0: "batch"}],
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise GazezooError(f"One of this model's parts has no ONNX form: {cause}") from error
    assert program is not None
    return program
