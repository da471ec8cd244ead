import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from gazezoo import Chance, Plan
from gazezoo.config.recipe import Recipe
from gazezoo.config.specs import Input
from gazezoo.data.batching import Augmentation, make_batch
from gazezoo.data.transforms import equalized

CPU = torch.device("cpu")
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 3, 224, 224), dtype=np.uint8)
LABELS = np.tile(np.float32([0.6, 0.1, -0.8]), (6, 1))


def batch_of(plan, **recipe):
    count = len(plan.rows)
    mirrored = (np.arange(count) % 2 == 0) & recipe.get("flip", False)
    training = Augmentation(Recipe(epochs=1, **recipe), Chance(np.arange(count), (0, 0)), mirrored) if recipe else None
    return make_batch(plan, PIXELS.__getitem__, LABELS[:count], Input(), CPU, training)


@pytest.mark.parametrize(("size", "offset"), [(224, 0), (200, 12), (175, 24), (150, 37), (215, 4), (213, 6)])
@pytest.mark.parametrize("training", [{}, {"flip": False}])
def test_a_zoom_is_pillows_centre_crop_and_resize(size, offset, training):
    batch = batch_of(Plan.of(np.array([[1, 1], [0, 0]]), zoom=[0.5, size / 224]), **training)
    crop = Image.fromarray(PIXELS[0].transpose(1, 2, 0)).crop((offset, offset, offset + size, offset + size))
    expected = np.asarray(crop.resize((224, 224), Image.Resampling.BILINEAR)).transpose(2, 0, 1)
    np.testing.assert_allclose(batch.images[batch.index[1, 1]] * 255, expected, atol=1.01)


def test_windows_share_their_frames_outside_training_only():
    plan = Plan.of(np.array([[0, 0, 1], [0, 1, 2]]))
    shared, apart = batch_of(plan), batch_of(plan, flip=False)
    assert (len(shared.images), len(apart.images)) == (3, 6)
    assert torch.equal(shared.images[shared.index], apart.images[apart.index])


def test_a_flip_mirrors_every_view_of_an_example_and_negates_its_yaw():
    plan = Plan.of(np.array([[row, (row + 1) % 6] for row in range(6)]))
    batch = batch_of(plan, flip=True)
    mirrored = (batch.labels[:, 0] < 0).numpy()
    assert 0 < mirrored.sum() < 6
    expected = np.where(mirrored[:, None, None, None, None], PIXELS[plan.rows][..., ::-1], PIXELS[plan.rows])
    np.testing.assert_allclose(batch.images[batch.index] * 255, expected, atol=0.01)
    np.testing.assert_array_equal(batch.labels[:, 1:], LABELS[:, 1:])


@pytest.mark.parametrize("setting", ["jitter", "shift", "stretch", "erase"])
def test_jitter_changes_the_views_but_not_the_clean_copy(setting):
    batch = batch_of(Plan.of(np.arange(6)[:, None]), **{setting: 0.8 if setting == "erase" else 0.2})
    assert (batch.images - batch.clean()).abs().mean() > 0.01
    assert 0 <= batch.images.min() <= batch.images.max() <= 1.0001
    np.testing.assert_allclose(batch.clean() * 255, PIXELS, atol=0.01)


def test_chance_is_uniform_and_belongs_to_the_sample():
    draws = Chance(np.arange(4000)).uniform(2)
    assert abs(draws.mean() - 0.5) < 0.01
    assert abs(np.corrcoef(draws.T)[0, 1]) < 0.05
    np.testing.assert_array_equal(Chance(np.array([7])).uniform(2)[0], draws[7])
    assert len({Chance(np.array([7]), salt).uniform()[0] for salt in [(), (0, 0), (0, 1), (1, 0)]}) == 4


@pytest.mark.parametrize(
    "pixels", [PIXELS[0, 0] // 4 + 9, PIXELS[0, 0, :40, :40] // 2, PIXELS[0, 0, :9, :9], 0 * PIXELS[0, 0]]
)
def test_equalization_is_pillows(pixels):
    result = equalized(torch.tensor(pixels)[None, None], Input(grey=True, equalize=True))[0, 0]
    np.testing.assert_allclose(result, np.asarray(ImageOps.equalize(Image.fromarray(pixels))), atol=0.01)
