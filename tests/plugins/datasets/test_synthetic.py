import dataclasses

import numpy as np
import pytest
import torch

from gazezoo.geometry import angular_error_deg, to_angles
from gazezoo_plugins.datasets.synthetic import scene
from gazezoo_plugins.datasets.synthetic.dataset import Synthetic
from gazezoo_plugins.datasets.synthetic.render import render
from support import source_of


@pytest.fixture(scope="module")
def samples():
    return source_of("synthetic", train=20).samples


def test_it_covers_every_yaw_with_eyes_apart_from_the_head(samples):
    gaze, head = (torch.tensor(vectors[samples.main]) for vectors in (samples.gaze, samples.head_direction))
    assert np.histogram(to_angles(gaze).yaw_deg, 12, (-180, 180))[0].min() > 50
    assert 15 < angular_error_deg(gaze, head).mean() < 25
    assert samples.rows["camera"].nunique() == 4
    assert 0.95 < samples.valid[samples.having("patch", "head")].mean() < 1


def test_cameras_agree_on_the_angle_between_head_and_gaze(samples):
    apart = samples.rows.assign(
        angle=angular_error_deg(torch.tensor(samples.gaze), torch.tensor(samples.head_direction)).numpy()
    )
    assert apart.groupby(["subject", "clip", "frame"], observed=True)["angle"].std().max() < 1e-3


def test_it_is_seeded_and_test_people_do_not_depend_on_the_other_splits():
    one, two, other = Synthetic(1, 1, 1), Synthetic(3, 2, 1), Synthetic(1, 1, 1, seed=1)
    tests = [data.rows().query("split == 'test'").reset_index(drop=True) for data in (one, two, other)]
    assert tests[0].equals(tests[1])
    assert not tests[0].equals(tests[2])
    assert one.read("0/0/0/0/head", 8).tobytes() == two.read("0/0/0/0/head", 8).tobytes()


def test_the_pupil_is_drawn_where_the_label_points():
    checked = 0
    for subject in range(30):
        clip = scene.clip(0, subject, 0)
        clip = dataclasses.replace(clip, aim=0 * clip.aim + (clip.head @ clip.person.eyes[0])[:, None, None])
        gaze = clip.seen(clip.eyes)[0, 1, 2]
        if clip.valid[0, 1, 2] and clip.openness[0] and gaze[2] < -0.8 and clip.eyes[0, 2] < -0.94:
            down, across = np.nonzero(np.asarray(render(clip, 0, 1, 2, 200)).max(-1) < 7)
            offset = (
                (np.array([across.mean(), down.mean()]) - 99.5) / 100 * clip.reach[0, 1, 2] / clip.person.eye_radius
            )
            assert offset == pytest.approx(gaze[:2], abs=0.03)
            checked += 1
    assert checked >= 3
