"""Checks a registered part of any kind."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from packaging.utils import canonicalize_name
from PIL import Image
from torch import Tensor

from gazezoo import registry
from gazezoo.assembly import build, trial_batch
from gazezoo.benchmark.suite import Suite
from gazezoo.config import Method, Part, Recipe, Settings, load_document
from gazezoo.data.source import DataSpec, Source
from gazezoo.errors import GazezooError, unknown
from gazezoo.files import StrPath
from gazezoo.interfaces.dataset import Dataset
from gazezoo.interfaces.detector import Detector
from gazezoo.interfaces.importer import Importer
from gazezoo.interfaces.task import Task
from gazezoo.loading import PublishedModel
from gazezoo.model_folder import Model, ModelConfig, TrainingData, read_model
from gazezoo.parts import create, part_class, takes
from gazezoo.runtime import seeded
from gazezoo.settings import resolve
from gazezoo.testing import model_parts
from gazezoo.testing.rules import Rules, check_module, expect, same

#: What methods are tried on: the quickest built-in backbone, at a size that instance norm can take.
_BACKBONE, _SIZE = Part(name="shufflenet", provider="gazezoo"), 48


def check_part(kind: str, name: str, settings: Settings | None = None, *, data: StrPath | None = None) -> list[str]:
    """Raise `ContractError` at the first rule that the part breaks, or return the rules that it keeps.

    A dataset that reads files is checked in full only when `data` names some.
    """
    entry = registry.find(registry.kind_named(kind), name)
    name = name.removeprefix(f"{entry.provider}:")
    part, rules = Part(name=name, provider=entry.provider, settings=settings or {}), Rules(f"The {entry.kind} {name!r}")
    with seeded(0):
        if entry.kind == "dataset":
            _check_dataset(rules, part, data)
        else:
            _CHECKS[entry.kind](rules, part)
    return rules.kept


def parts_named(name: str, kind: str | None = None) -> list[tuple[str, str]]:
    """The kind and full name of each part called `name`, or of each part in the distribution `name`."""
    entries = registry.list_parts(kind)
    provided = [e for e in entries if canonicalize_name(e.provider) == canonicalize_name(name) and "*" not in e.name]
    found = [(entry.kind, _qualified(entry)) for entry in provided]
    for entry in entries:
        own = {entry.name, _qualified(entry)}
        if name in own or f"{name.partition('/')[0]}/*" in own:
            found.append((entry.kind, f"{entry.provider}:{name.removeprefix(f'{entry.provider}:')}"))
    if not found:
        names = (word for entry in entries for word in (entry.name, entry.provider))
        raise GazezooError(f"{unknown('part or distribution', name, names)} A new plugin needs a pip install first.")
    return list(dict.fromkeys(found))


def _qualified(part: Part | registry.Entry) -> str:
    return f"{part.provider}:{part.name}"


def _check_method(rules: Rules, part: Part) -> None:
    with rules("construction"):
        spec = resolve(_BACKBONE, _qualified(part), "default", {"image_size": _SIZE}, part.settings).model
        task = build(spec)
    with rules("training step"):
        step = task.train()(trial_batch(task, 4))
        expect(
            step.loss.ndim == 0 and step.score.shape == (4,),
            "its step is not a scalar loss and a score for each example.",
        )
        expect(step.loss.isfinite(), "its loss is not finite.")
        step.loss.backward()

    def run(task: Task, count: int) -> Tensor:
        batch = trial_batch(task, count)
        outputs = task.head(task.features(task.maps(batch), batch.plan))
        return torch.cat([value.reshape(count, -1) for value in outputs.values()], 1)

    seeds = iter(range(2))
    check_module(rules, lambda: build(spec, seed=next(seeds)), run)
    with rules("model folder"), tempfile.TemporaryDirectory() as folder:
        config = ModelConfig(model=task.spec, crop=None, label_frame=None, data=TrainingData(dataset=""), licence="")
        Model(task.eval(), config).save(folder := f"{folder}/model")
        expect(same(run(read_model(Path(folder)).task, 2), run(task, 2)), "it answers otherwise from its model folder.")


def _check_task(rules: Rules, part: Part) -> None:
    """A task is tried through the first method from its own provider that names it."""
    with rules("construction"):
        part_class(Task, part)
        methods = [entry for entry in registry.list_parts("method") if entry.provider == part.provider]
        users = (e for e in methods if load_document(Method, "method", _qualified(e)).task.name == part.name)
        user = next(users, None)
    if user:
        _check_method(rules, Part(name=user.name, provider=user.provider))


def _check_dataset(rules: Rules, part: Part, data: StrPath | None) -> None:
    with rules("construction"):
        if takes(part_class(Dataset, part)[0], "data") and data is None:
            return
        source = Source(DataSpec(dataset=part, path=Path(data) if data else None))
    with rules("splits"):
        for fold in source.folds:
            source.fold(fold)
    with rules("labels"):
        lengths = np.linalg.norm(source.samples.gaze, axis=1)
        expect((np.isnan(lengths) | (abs(lengths - 1) < 1e-3)).all(), "its gaze vectors are not of unit length.")
    with rules("images"):
        for name in np.random.default_rng(0).choice(source.samples.images[source.samples.valid], 8):
            image = source.dataset.read(name, _SIZE)
            expect(isinstance(image, Image.Image) and image.mode == "RGB", f"{name} is not an RGB PIL image.")
            expect(image.tobytes() == source.dataset.read(name, _SIZE).tobytes(), f"{name} differs when read again.")


def _check_recipe(rules: Rules, part: Part) -> None:
    with rules("construction"):
        load_document(Recipe, "recipe", _qualified(part))


def _check_suite(rules: Rules, part: Part) -> None:
    with rules("construction"):
        suite = load_document(Suite, "suite", _qualified(part))
    with rules("names"):
        for backbone in suite.backbones:
            registry.find("backbone", backbone.name)
        for method in suite.methods:
            resolve(_BACKBONE, method.name, suite.recipe or "default", method.set)
        if suite.dataset:
            registry.find("dataset", suite.dataset.name)


def _check_model(rules: Rules, part: Part) -> None:
    with rules("construction"):
        load_document(PublishedModel, "model", _qualified(part))


def _check_importer(rules: Rules, part: Part) -> None:
    with rules("construction"):
        importer = create(Importer, part)[0]
    with rules("foreign checkpoints"):
        layout = importer.recognize({"no.such.layer": torch.zeros(1)}, "foreign.pt")
        expect(layout is None, "it claims a checkpoint that is not of its family.")


def _check_detector(rules: Rules, part: Part) -> None:
    with rules("construction"):
        detector = create(Detector, part)[0]
    with rules("shapes"):
        for size in ((640, 480), (9, 200)):
            for face in detector.detect(Image.new("RGB", size, "grey")):
                expect(
                    face.box[0] < face.box[2] and face.box[1] < face.box[3], "a box is not left, top, right, bottom."
                )
                expect(face.landmarks is None or face.landmarks.shape == (5, 2), "its landmarks are not [5, 2].")


_CHECKS: dict[str, Callable[[Rules, Part], None]] = {
    "backbone": model_parts.check_backbone,
    "aggregator": model_parts.check_aggregator,
    "head": model_parts.check_head,
    "loss": model_parts.check_loss,
    "sampler": model_parts.check_sampler,
    "task": _check_task,
    "method": _check_method,
    "recipe": _check_recipe,
    "suite": _check_suite,
    "model": _check_model,
    "importer": _check_importer,
    "detector": _check_detector,
}
