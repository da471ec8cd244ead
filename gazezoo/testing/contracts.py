"""Checks a registered part of any kind."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from packaging.utils import canonicalize_name
from PIL import Image

from gazezoo import registry
from gazezoo.benchmark.suite import Suite
from gazezoo.config.document import load_document
from gazezoo.config.parts import create, part_class, takes
from gazezoo.config.recipe import Recipe
from gazezoo.config.resolving import resolve
from gazezoo.config.specs import DataSpec, Part, Settings
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError, unknown
from gazezoo.interfaces.dataset import Dataset
from gazezoo.interfaces.detector import Detector
from gazezoo.interfaces.importer import Importer
from gazezoo.interfaces.locator import Eyes, Locator
from gazezoo.io.files import StrPath
from gazezoo.models.loading import PublishedModel, load_model
from gazezoo.runtime.device import seeded
from gazezoo.testing import model_parts, whole_models
from gazezoo.testing.rules import Rules, expect
from gazezoo.testing.whole_models import BACKBONE, SIZE, qualified


def check_part(kind: str, name: str, settings: Settings | None = None, *, data: StrPath | None = None) -> list[str]:
    """Check a registered part against the contract, or raise `ContractError` at the first rule that it breaks.

    Args:
        kind: Such as `backbone`.
        name: The part's name, or `provider:name`.
        settings: Its settings.
        data: Some files for a dataset that reads them. Without any, it is only checked to be a dataset.

    Returns:
        The names of the rules that it keeps.

    Example:
        >>> gazezoo.testing.check_part("loss", "l1")
        ['construction', 'shapes', 'gradients', 'validity mask', 'batch independence']
    """
    entry = registry.find(registry.kind_named(kind), name)
    name = name.removeprefix(f"{entry.provider}:")
    part = Part(name=name, provider=entry.provider, settings=settings or {})
    rules = Rules(f"The {entry.kind} {name!r}")
    with seeded(0):
        if entry.kind == "dataset":
            _check_dataset(rules, part, data)
        else:
            _CHECKS[entry.kind](rules, part)
        whole_models.check_inside_a_model(rules, entry.kind, part)
    return rules.kept


def parts_named(name: str, kind: str | None = None) -> list[tuple[str, str]]:
    """Find the parts to check.

    Args:
        name: A part's name, or a distribution's for all of its parts.
        kind: Only parts of this kind.

    Returns:
        The kind and `provider:name` of each.

    Example:
        >>> gazezoo.testing.parts_named("bins")
        [('head', 'gazezoo:bins'), ('loss', 'gazezoo:bins')]
    """
    entries = registry.list_parts(kind)
    provided = [e for e in entries if canonicalize_name(e.provider) == canonicalize_name(name) and not e.is_family]
    found = [(entry.kind, qualified(entry)) for entry in provided]
    for entry in entries:
        own = {entry.name, qualified(entry)}
        if name in own or f"{name.partition('/')[0]}/*" in own:
            found.append((entry.kind, f"{entry.provider}:{name.removeprefix(f'{entry.provider}:')}"))
    if not found:
        names = (word for entry in entries for word in (entry.name, entry.provider))
        raise GazezooError(f"{unknown('part or distribution', name, names)} A new plugin needs a pip install first.")
    return list(dict.fromkeys(found))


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
            image = source.dataset.read(name, SIZE)
            expect(isinstance(image, Image.Image) and image.mode == "RGB", f"{name} is not an RGB PIL image.")
            expect(image.tobytes() == source.dataset.read(name, SIZE).tobytes(), f"{name} differs when read again.")


def _check_recipe(rules: Rules, part: Part) -> None:
    with rules("construction"):
        load_document(Recipe, "recipe", qualified(part))


def _check_suite(rules: Rules, part: Part) -> None:
    with rules("construction"):
        suite = load_document(Suite, "suite", qualified(part))
    with rules("names"):
        for backbone in suite.backbones:
            registry.find("backbone", backbone.name)
        for method in suite.methods:
            resolve(BACKBONE, method.name, suite.recipe or "default", method.set)
        if suite.dataset:
            registry.find("dataset", suite.dataset.name)


def _check_model(rules: Rules, part: Part) -> None:
    with rules("construction"):
        listed = load_document(PublishedModel, "model", qualified(part))
        if listed.folder:
            load_model(qualified(part))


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


def _check_locator(rules: Rules, part: Part) -> None:
    with rules("construction"):
        locator = create(Locator, part)[0]
    with rules("shapes"):
        for centres in ([[20, 30], [50, 32]], [[-5, 3], [200, 3]]):
            if eyes := locator.locate(Image.new("RGB", (80, 60), "grey"), Eyes.guess(centres)):
                expect(eyes.corners.shape == (2, 2, 2), "its corners are not [2, 2, 2].")
                expect(eyes.opening.shape == (2,), "it does not give an opening for each eye.")
                expect(eyes.span_px > 0, "its span is not above zero.")


_CHECKS: dict[str, Callable[[Rules, Part], None]] = {
    "backbone": model_parts.check_backbone,
    "aggregator": model_parts.check_aggregator,
    "head": model_parts.check_head,
    "loss": model_parts.check_loss,
    "sampler": model_parts.check_sampler,
    "task": whole_models.check_task,
    "method": whole_models.check_method,
    "evaluator": whole_models.check_evaluator,
    "recipe": _check_recipe,
    "suite": _check_suite,
    "model": _check_model,
    "importer": _check_importer,
    "detector": _check_detector,
    "locator": _check_locator,
}
