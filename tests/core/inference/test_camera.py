import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from gazezoo import Face, Intrinsics
from gazezoo.geometry import unit
from gazezoo.inference import crops
from gazezoo.inference.camera import Normalization
from gazezoo.inference.head_pose import _FACE_MM, HeadPose
from support import untrained

CONFIG = untrained().config


def test_normalization_gives_the_worked_case():
    centre, target = np.array([30.0, 20, 500]), np.array([10.0, 170, -30])
    normalization = Normalization.at(centre, cv2.Rodrigues(np.array([-0.2, 0.05, 0.02]))[0], 600)
    for z_scaled, label in ((False, (0.02588, 0.30996, -0.95040)), (True, (0.02194, 0.26284, -0.96459))):
        assert unit(normalization.to_camera(z_scaled) @ label) == pytest.approx((-0.03629, 0.27214, -0.96157), abs=2e-5)
    assert unit(normalization.rotation @ (target - centre)) == pytest.approx((0.02588, 0.30996, -0.95040), abs=1e-5)


@given(st.floats(-150, 150), st.floats(400, 900), st.floats(-0.5, 0.5))
def test_a_normalized_face_has_level_eyes_63_mm_apart_wherever_it_is(x, z, roll):
    camera, image = Intrinsics(700, 700, 400, 300), Image.new("RGB", (800, 600))
    head = Normalization.at(np.array([x, 0, z]), np.eye(3), z).rotation.T
    points = (_FACE_MM @ (head @ cv2.Rodrigues(np.array([0, 0, roll]))[0]).T + (x, 0, z)) @ camera.matrix.T
    points = points[:, :2] / points[:, 2:]
    for point, colour in zip(points[:2], ("red", "blue"), strict=True):
        ImageDraw.Draw(image).circle(tuple(point - 0.5), 4, colour)
    config = CONFIG.replace(crop="normalized-face")
    pose = HeadPose.of(Face((0, 0, 1, 1), points), camera)
    crop, to_camera = crops.cut_face(image, (0, 0, 1, 1), pose, config, camera).patches["face"]
    pixels = np.asarray(crop.resize((224, 224)))
    left, right = (np.argwhere(pixels[..., channel] > 128).mean(0)[::-1] + 0.5 for channel in (0, 2))
    # 1.6 px to the mm, with the centre 22 mm below the eyes.
    assert [*left, *right] == pytest.approx([112 - 50, 112 - 35, 112 + 50, 112 - 35], abs=2.5)
    assert to_camera[:, 2] == pytest.approx(head[:, 2], abs=0.06)


def test_eye_contact_off_centre_points_back_at_the_camera():
    image, camera = Image.new("RGB", (200, 100)), Intrinsics(100, 100, 50, 50)
    ((_, to_camera),) = crops.cut_box(image, (140, 40, 160, 60), CONFIG, camera).patches.values()
    assert to_camera @ (0, 0, -1) == pytest.approx(unit([-1, 0, -1]))


def test_a_box_past_the_edge_is_padded_and_not_shifted():
    ((crop, _),) = crops.cut_box(
        Image.new("RGB", (20, 20), "white"), (-10, 0, 10, 20), CONFIG, Intrinsics.guess(20, 20)
    ).patches.values()
    assert np.asarray(crop)[..., 0].mean(0).tolist() == [0] * 10 + [255] * 10
