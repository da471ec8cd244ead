"""Views' roles, typed columns, and samplers that go their own way."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gazezoo
from gazezoo import Direction, GazezooError, Plan, Points, Scalar, UnsupportedError
from gazezoo.config.recipe import Recipe
from gazezoo.config.specs import RuntimeSpec
from gazezoo.data.examples import Epoch
from gazezoo.data.feed import SplitFeed
from gazezoo.runtime.device import Runtime
from gazezoo.testing import check_part
from support import BRIEF, errors_deg, model_of, read_rows, source_of, train_on, untrained, write_rows


def feed_of(table, task, cache=True):
    return SplitFeed(source_of(path=table), task, "train", Runtime.alone(RuntimeSpec(device="cpu", cache=cache)))


def task_with(columns, method="static", **settings):
    @gazezoo.register("task", "with-columns")
    class WithColumns(gazezoo.GazeTask):
        batch_columns = columns

    return model_of(method, task="with-columns", **settings)


@pytest.mark.parametrize("cache", [True, False])
def test_a_row_that_sources_leaves_out_is_read_all_the_same(table, cache):
    @gazezoo.register("sampler", "next")
    class Next(gazezoo.Sampler):
        def plan(self, samples, anchors, chance):
            return Plan.of(samples.window(anchors, np.array([0, 1])))

    unlabelled = {"yaw_deg": "", "pitch_deg": ""}
    write_rows(table, [row | unlabelled if int(row["frame"]) % 2 else row for row in read_rows(table)])
    feed = feed_of(table, model_of("msa", sampler="next"), cache)
    batch = feed.batch(feed.rows[:1])
    expected = np.asarray(gazezoo.read_image(table.with_name("p0_1.png")))
    np.testing.assert_allclose(batch.images[batch.index[0, 1]].permute(1, 2, 0) * 255, expected, atol=0.01)

    table.with_name("p0_3.png").unlink()
    with pytest.raises(GazezooError, match=r"p0_3\.png"):
        feed.batch(feed.rows[1:2])


@pytest.mark.parametrize("cache", [True, False])
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 999), st.booleans(), st.sampled_from([0, 0.1]), st.sampled_from([0, 0.3]))
def test_landmarks_follow_flips_warps_and_zooms(eyes, cache, seed, flip, shift, stretch):
    task = task_with({"pupil": Points(["pupil"])}, "msa", image_size="72x40", **{"sampler.sizes": [224, 190]})
    feed = feed_of(eyes, task, cache)
    batch = feed.batch(feed.rows[:6], Epoch(Recipe(epochs=1, flip=flip, shift=shift, stretch=stretch), seed, 0))
    brightness = (batch.images[batch.index][:, :, 0] - 0.5).clamp(min=0)
    places = [(torch.arange(length) + 0.5) / length for length in (72, 40)]
    x = (brightness.sum(2) * places[0]).sum(2) / brightness.sum((2, 3))
    y = (brightness.sum(3) * places[1]).sum(2) / brightness.sum((2, 3))
    torch.testing.assert_close(batch.columns["pupil"][:, :, 0], torch.stack([x, y], -1), atol=0.012, rtol=0)
    assert not batch.plan.inputs


def test_a_flip_swaps_the_eyes_with_their_columns_and_labels(eyes):
    # Each eye has a label and a number of its own.
    write_rows(
        eyes,
        [
            row | {"yaw_deg": 10 + 5 * (row["patch"] == "left"), "Lid (mm)": len(row["patch"])}
            for row in read_rows(eyes)
        ],
    )
    columns = {"head": Direction(is_input=True), "lid": Scalar("lid_mm"), "roll": Scalar("head_yaw_deg", True)}
    feed = feed_of(eyes, task_with(columns, sampler="both-eyes"))
    plain = feed.batch(feed.rows)
    batch = feed.batch(feed.rows, Epoch(Recipe(epochs=1, flip=True), 0, 0))
    flipped = batch.labels[:, 0] > 0
    assert 0 < flipped.sum() < len(flipped)

    def expect(found, unchanged, mirrored):
        torch.testing.assert_close(found[~flipped], unchanged[~flipped])
        torch.testing.assert_close(found[flipped], mirrored[flipped])

    views = plain.images[plain.index]
    expect(batch.images[batch.index], views, views.flip(1, -1))
    expect(batch.columns["lid"], plain.columns["lid"], plain.columns["lid"].flip(1))
    expect(batch.columns["roll"], plain.columns["roll"], -plain.columns["roll"])
    expect(batch.plan.inputs["head"], plain.columns["head"], plain.columns["head"] * torch.tensor([-1, 1, 1]))
    yaw = gazezoo.geometry.to_angles(batch.labels).yaw_deg
    expect(yaw, torch.full_like(yaw, 15), torch.full_like(yaw, -10))
    assert batch.plan.shows("left").tolist() == [[True, False]] * len(flipped)
    assert list(batch.plan.inputs) == ["head"]


def test_a_single_eye_counts_as_the_other_one_once_it_is_flipped(eyes):
    feed = feed_of(eyes, model_of("static"))
    batch = feed.batch(feed.rows, Epoch(Recipe(epochs=1, flip=True), 0, 0))
    plain = feed.batch(feed.rows)
    flipped = (batch.images[batch.index] != plain.images[plain.index]).flatten(1).any(1)
    assert torch.equal(batch.plan.shows("left")[:, 0], plain.plan.shows("left")[:, 0] ^ flipped)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (Scalar("absent"), "1", "needs absent, which .* does not give"),
        (Scalar("lid", is_input=True), "", "needs lid in every row, and .*line 2 has none"),
        (Scalar("lid"), "shut", "line 2: lid 'shut' is not a number"),
        (Scalar("lid"), "1,450", "line 2: lid '1,450' is not a number"),
    ],
)
def test_a_column_that_cannot_serve_is_named(table, column, cell, message):
    write_rows(table, [row | {"lid": "2" if number else cell} for number, row in enumerate(read_rows(table))])
    with pytest.raises(UnsupportedError, match=message):
        feed_of(table, task_with({"it": column}))


class Having(gazezoo.Sampler):
    def anchors(self, samples):
        return samples.valid & samples.having("light", "day")

    def plan(self, samples, anchors, chance):
        return Plan.of(anchors[:, None])


class ThroughTheFrame(Having):
    def anchors(self, samples):
        return ((samples.rows["light"] == "day") & (samples.rows.loc[:, "quality"] > 0.5)).to_numpy()


@pytest.mark.parametrize("sampler", [Having, ThroughTheFrame])
def test_a_sampler_may_read_a_column_of_its_own(table, sampler):
    gazezoo.register("sampler", "day")(sampler)
    check_part("sampler", "day")
    with pytest.raises(UnsupportedError, match="column 'light'"):
        train_on(table, "run", sampler="day")

    rows = [row | {"light": "night" if row["frame"] in "012" else "day", "quality": 0.9} for row in read_rows(table)]
    folder = train_on(write_rows(table, rows), "run", sampler="day")
    assert gazezoo.evaluate(folder, dataset="table", data=table).rows[0].samples == 6
    assert gazezoo.Predictor(folder, cropped=True)(table.with_name("p0_0.png"))
    with pytest.raises(GazezooError, match="differs in: data"):
        train_on(write_rows(table, [row | {"light": "day"} for row in rows]), "run", sampler="day")


class OtherCamera(gazezoo.Sampler):
    def plan(self, samples, anchors, chance):
        return Plan.of(np.stack([anchors, (anchors + 3) % len(samples)], 1))


class ZoomFromTheTable(gazezoo.Sampler):
    def plan(self, samples, anchors, chance):
        return Plan.of(anchors[:, None], zoom=samples.rows["zoom"].to_numpy()[anchors, None])


@pytest.mark.parametrize(("sampler", "needs"), [(OtherCamera, "other cameras"), (ZoomFromTheTable, "column 'zoom'")])
def test_what_only_a_table_can_give_is_refused_on_pictures_and_runs_on_a_table(table, sampler, needs):
    gazezoo.register("sampler", "mine")(sampler)
    rows = [row | {"zoom": 0.5} for row in read_rows(table)]
    model = untrained(sampler="mine")
    predictor = gazezoo.Predictor(model, cropped=True, precision="fp32")
    with pytest.raises(GazezooError, match=needs):
        predictor(table.with_name("p0_0.png"))
    with pytest.raises(GazezooError, match=needs):
        gazezoo.export(model, "model.onnx")
    scored = gazezoo.evaluate(model, dataset="table", data=write_rows(table, rows), split="all", precision="fp32")
    assert errors_deg(list(predictor.table(table)), rows).mean() == pytest.approx(scored.rows[0].error_deg, abs=1e-3)


class LeftThenTheNextRow(gazezoo.Sampler):
    """It says nothing about roles."""

    def anchors(self, samples):
        return samples.valid & samples.having("patch", "left")

    def plan(self, samples, anchors, chance):
        return Plan.of(np.stack([anchors, anchors + 1], 1))


class EitherEyeThenTheOther(gazezoo.Sampler):
    def plan(self, samples, anchors, chance):
        other = np.where(samples.patch[anchors] == "left", *(samples.beside(anchors, eye) for eye in ("right", "left")))
        return Plan.of(np.stack([anchors, other], 1))


@pytest.mark.parametrize("sampler", [LeftThenTheNextRow, EitherEyeThenTheOther])
def test_a_third_partys_two_eye_sampler_gets_both_eyes(eyes, sampler):
    gazezoo.register("sampler", "pair")(sampler)
    model = untrained("msa-lstm", "eye", "normalized", sampler="pair", image_size="24x16")
    pair = {patch: eyes.with_name(f"p0_0_{patch}.png") for patch in ("left", "right")}
    write_rows(eyes, read_rows(eyes)[1::-1])
    predictor = gazezoo.Predictor(model, cropped=True, precision="fp32")
    expected = gazezoo.geometry.unit(np.sum([p.gaze for p in predictor.table(eyes)], axis=0))
    assert predictor(pair)[0].gaze == pytest.approx(expected, abs=1e-5)
    assert predictor(pair | {"right": eyes.with_name("p1_5_left.png")})[0].gaze != pytest.approx(expected, abs=1e-5)
    session = onnxruntime.InferenceSession(gazezoo.export(model, "model.onnx"))
    (gaze,) = session.run(["gaze"], {patch: np.asarray(gazezoo.read_image(path))[None] for patch, path in pair.items()})
    assert gaze[0] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(GazezooError, match="was given one crop"):
        predictor(pair["left"])


def test_a_model_that_asks_which_eye_it_sees_is_not_left_to_guess(eyes):
    @gazezoo.register("task", "sided")
    class Sided(gazezoo.GazeTask):
        def outputs(self, maps, plan):
            return {"values": super().outputs(maps, plan)["values"] + plan.shows("left")[..., None] / 4}

    predictor = gazezoo.Predictor(untrained("linear", "eye", task="sided"), cropped=True)
    crop = eyes.with_name("p0_0_left.png")
    assert predictor({"left": crop})[0].yaw_deg - predictor({"right": crop})[0].yaw_deg == pytest.approx(
        14.32, abs=0.01
    )
    with pytest.raises(GazezooError, match="which patch"):
        predictor(crop)


def test_anchors_that_are_row_numbers_are_refused(table):
    @gazezoo.register("sampler", "numbers")
    class Numbers(Having):
        def anchors(self, samples):
            return np.flatnonzero(samples.valid)

    with pytest.raises(GazezooError, match="not row numbers"):
        train_on(table, "run", sampler="numbers")


def test_landmarks_train_as_a_side_task(eyes):
    @gazezoo.register("task", "pupils")
    class Pupils(gazezoo.GazeTask):
        batch_columns = {"pupil": Points(["pupil"])}

        def __init__(self, parts):
            super().__init__(parts)
            self.pupil = torch.nn.Linear(self.aggregator.width, 2)

        def outputs(self, maps, plan):
            features = self.features(maps, plan)
            return {**self.head(features), "pupil": self.pupil(features)}

        def side_task_loss(self, outputs, batch):
            return (outputs["pupil"] - batch.columns["pupil"][:, :, 0]).abs().mean()

    settings = BRIEF | {"task": "pupils", "steps": 150, "image_size": 24, "batch_size": 16, "erase": 0, "shift": 0.05}
    folder = gazezoo.train(backbone="whole", method="static", dataset="table", data=eyes, out="run", settings=settings)
    task = gazezoo.load_model(folder).task
    feed = feed_of(eyes, task)
    batch = feed.batch(feed.rows)
    truth = batch.columns["pupil"][:, 0, 0]
    found = task.outputs(task.maps(batch), batch.plan)["pupil"][:, 0]
    assert (found - truth).abs().mean() < 0.6 * (truth - truth.mean(0)).abs().mean()
    # A label is not needed once the model is trained.
    bare = write_rows(Path(eyes), [{k: v for k, v in row.items() if "pupil" not in k} for row in read_rows(eyes)])
    assert gazezoo.evaluate(folder, dataset="table", data=bare).rows[0].samples == 16


@pytest.mark.parametrize("backbone", ["resnet18", "timm/test_vit", "timm/test_resnet"])
@pytest.mark.parametrize("method", ["msa", "basis-mean"])
def test_backbones_and_methods_take_a_size_that_is_not_square(backbone, method):
    model = gazezoo.create_model(backbone, method, image_size="80x48")
    batch = model.batch(torch.rand(2, 3, 48, 80))
    height, width = model.maps(batch).shape[-2:]
    assert batch.images.shape[-2:] == (48, 80)
    assert width > height
