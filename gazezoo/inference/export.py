"""One ONNX file, from a crop's pixels to its gaze."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor

from gazezoo.config.specs import RuntimeSpec
from gazezoo.errors import GazezooError, import_extra
from gazezoo.geometry import angular_error_deg
from gazezoo.inference.graph import OUTPUTS, Graph
from gazezoo.io.files import StrPath, write_bytes
from gazezoo.io.messages import log
from gazezoo.io.output import refuse_foreign
from gazezoo.models.loading import AnyModel, private_copy
from gazezoo.runtime.device import Runtime

_TOLERANCE_DEG = 0.05


def export(model: AnyModel, out: StrPath) -> Path:
    """Write an ONNX file, after checking with onnxruntime that it gives the model's own answers.

    Its input `images` is uint8 [batch, height, width, channels], with a frames axis after the batch for a
    sequence model. A model that takes both eyes has `left` and `right` instead, and any input columns follow.
    Its outputs are `yaw_deg`, `pitch_deg`, `gaze` and, where the head has it, `uncertainty_deg`.

    Args:
        model: A model folder, a published model's name, a `Model` or a `GazeModel`. It is left as it is.
        out: The file to write. It must end in `.onnx`.

    Returns:
        That file.

    Example:
        >>> gazezoo.export("run/model", "gaze.onnx").name
        'gaze.onnx'
    """
    path = Path(out)
    onnxruntime = import_extra("onnxruntime", "onnx")
    import_extra("onnxscript", "onnx")
    onnxruntime.disable_telemetry_events()
    if path.suffix.lower() != ".onnx":
        raise GazezooError(f"--out must end in .onnx, not {path}.")
    refuse_foreign(path, _is_our_export)
    loaded = private_copy(model)
    runtime = Runtime.alone(RuntimeSpec(device="cpu", precision="fp32")).but(channels_last=False)
    graph = Graph(runtime.place(loaded.network)).eval()
    if graph.takes_one_crop and graph.pattern.patches:
        log.warning("This model was fitted on several patches. The ONNX file sees one crop at a time.")

    inputs = graph.noise(3)
    with torch.no_grad(), runtime.exactly():
        expected = dict(zip(OUTPUTS, graph(list(inputs.values())), strict=False))
        # Converted and checked at different batch sizes, which shows that any will do.
        program = _convert(graph, {name: tensor[:2] for name, tensor in inputs.items()}, list(expected))
    facts = loaded.config.model_dump(include={"crop", "label_frame", "licence"})
    facts["method"] = loaded.config.model.method
    facts["predicts"] = graph.model.task.predicts
    facts["target_frame"] = graph.pattern.behind
    program.model.metadata_props["gazezoo"] = json.dumps(facts)
    # The exporter notes each node's Python stack, with this machine's paths in it.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()

    content = program.model_proto.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    (gaze,) = session.run(["gaze"], {name: tensor.numpy() for name, tensor in inputs.items()})
    gap = angular_error_deg(torch.from_numpy(gaze), expected["gaze"]).max()
    if not gap <= _TOLERANCE_DEG:
        raise GazezooError(f"onnxruntime differs from the model by {gap:.2f}°, so nothing was written.")
    write_bytes(path, content)
    return path


def _is_our_export(path: Path) -> bool:
    onnx = import_extra("onnx", "onnx")
    try:
        return any(entry.key == "gazezoo" for entry in onnx.load(path, load_external_data=False).metadata_props)
    except import_extra("google.protobuf.message", "onnx").DecodeError:
        return False


def _convert(graph: Graph, inputs: dict[str, Tensor], outputs: list[str]) -> torch.onnx.ONNXProgram:
    try:
        with _quietly():
            program = torch.onnx.export(
                graph,
                (list(inputs.values()),),
                input_names=list(inputs),
                output_names=outputs,
                dynamic_shapes=([{0: "batch"} for _ in inputs],),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise GazezooError(f"One of this model's parts has no ONNX form: {cause}") from error
    assert program is not None
    return program


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own workings."""
    exporter = logging.getLogger("torch.onnx")
    level = exporter.level
    exporter.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        exporter.setLevel(level)
