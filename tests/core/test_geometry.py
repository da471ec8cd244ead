import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gazezoo.geometry import angular_error_deg, degrees_of_rotation, ray_frame, rotation_from_degrees, to_angles
from support import vector

yaws, pitches = st.floats(-179.9, 179.9), st.floats(-89, 89)


@pytest.mark.parametrize(
    ("yaw", "pitch", "expected"),
    [
        (0, 0, (0, 0, -1)),
        (90, 0, (-1, 0, 0)),
        (0, 90, (0, -1, 0)),
        (180, 0, (0, 0, 1)),
        (-30, -60, (0.25, 0.866, -0.433)),
    ],
)
def test_positive_yaw_is_left_and_positive_pitch_is_up(yaw, pitch, expected):
    assert vector(yaw, pitch).tolist() == pytest.approx(expected, abs=1e-4)


@given(yaws, pitches, st.floats(0.01, 100))
def test_angles_come_back_from_a_vector_of_any_length(yaw, pitch, length):
    angles = to_angles(length * vector(yaw, pitch))
    assert (angles.yaw_deg.item(), angles.pitch_deg.item()) == pytest.approx((yaw, pitch), abs=1e-3)


@given(yaws, pitches)
def test_equal_vectors_are_0_apart_and_opposite_ones_180(yaw, pitch):
    gaze = vector(yaw, pitch)
    assert angular_error_deg(gaze, gaze).item() == pytest.approx(0, abs=1e-5)
    assert angular_error_deg(gaze, -gaze).item() == pytest.approx(180)


def test_error_is_short_across_the_back_and_has_a_gradient_at_zero():
    assert angular_error_deg(vector(179), vector(-179)).item() == pytest.approx(2, abs=1e-3)
    gaze = vector(0).requires_grad_()
    angular_error_deg(gaze, vector(0)).backward()
    assert torch.isfinite(gaze.grad).all()


@given(st.floats(-5, 5), st.floats(-5, 5))
def test_a_ray_frame_is_an_upright_rotation_onto_the_ray(x, y):
    frame = ray_frame([x, y, 1])
    np.testing.assert_allclose(frame @ frame.T, np.eye(3), atol=1e-9)
    np.testing.assert_allclose(frame @ [x, y, 1], [0, 0, np.linalg.norm([x, y, 1])], atol=1e-9)
    assert np.linalg.det(frame) == pytest.approx(1)
    assert frame[0, 1] == pytest.approx(0)


@given(yaws, pitches, yaws)
def test_a_heads_rotation_points_as_its_angles_say_and_gives_them_back(yaw, pitch, roll):
    rotation = rotation_from_degrees(yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll)
    assert rotation @ [0, 0, -1] == pytest.approx(vector(yaw, pitch).numpy(), abs=1e-5)
    assert degrees_of_rotation(rotation) == pytest.approx((yaw, pitch, roll), abs=1e-6)


def test_positive_roll_is_clockwise():
    # The eye on the picture's right goes down.
    assert (rotation_from_degrees(yaw_deg=0, pitch_deg=0, roll_deg=30) @ [1, 0, 0])[1] == pytest.approx(0.5)
