import dataclasses
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import gazezoo
from gazezoo import Chance, Plan
from gazezoo.config.specs import Input
from gazezoo.data.batching import make_batch
from gazezoo.data.trial import TrialSamples
from gazezoo.evaluation.context import Context
from gazezoo.models.assembly import for_evaluator
from gazezoo.runtime.device import Runtime
from gazezoo_plugins.datasets.synthetic.dataset import Synthetic
from gazezoo_plugins.multiview.probe_evaluator import LabelProbe, Subsets
from gazezoo_plugins.multiview.samplers import Basis, Pairwise, ViewsAtHand
from gazezoo_plugins.multiview.summaries import ConfidenceSummary, MeanSummary
from support import BRIEF, SMALL, model_of, same_weights, source_of

METHODS = ["cross-encoder", "cross-encoder-head", "basis-mean", "basis-confidence"]
SAMPLES = TrialSamples()
EYES = np.flatnonzero(SAMPLES.having("patch", "left", "right"))
DATA = SMALL | {"dataset.clips": 4}
PROBE = {"probe.steps": 20, "probe.validate_every": 10}


def plan_of(sampler, anchors=EYES[:4], salt=(), samples=SAMPLES):
    return sampler.plan(samples, anchors, Chance(samples.keys[anchors], salt))


def batch_of(plan):
    pixels = np.random.default_rng(0).integers(0, 256, (len(SAMPLES), 1, 16, 16), dtype=np.uint8)
    return make_batch(plan, pixels.__getitem__, np.zeros((len(plan.rows), 3), np.float32), Input(), torch.device("cpu"))


def without(plan, missing):
    return Plan.of(np.where(missing, -1, plan.rows), target=plan.target, mask=plan.mask, terms=plan.terms)


def test_the_papers_configuration_has_its_parameter_count():
    model = model_of("basis-confidence", "resnet18", "paper", image_size=128)
    assert sum(p.numel() for p in model.parameters()) == 15_333_148
    assert model.aggregator.scale == 1000


@pytest.mark.parametrize(("method", "passes"), list(zip(METHODS, [4, 12, 8, 8], strict=True)))
@pytest.mark.parametrize("common", [True, False])
def test_decoder_passes_for_one_example(method, passes, common):
    model, seen = model_of(method, **{"task.common": common}), []
    model.head.layers.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0].shape[:2]))
    model(batch_of(plan_of(model.sampler, EYES[:1])))
    assert seen == [(passes, 76 + 12 * (method != "cross-encoder") + 64 * common)]


@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 3), st.integers(0, 99))
def test_views_are_a_full_grid_around_the_anchor(cameras, instants, patches, seed):
    sampler = Basis(cameras=cameras, instants=instants, patches=patches, among=("left", "right", "face"))
    plan = plan_of(sampler, EYES[seed : seed + 1], (seed, 0))
    views = SAMPLES.rows.iloc[plan.rows[0]]
    assert plan.rows[0, 0] == EYES[seed]
    assert len(set(plan.rows[0])) == cameras * instants * patches
    assert views[["camera", "frame", "patch"]].nunique().tolist() == [cameras, instants, patches]


def test_views_are_random_in_training_and_fixed_outside_it():
    sampler = Basis()
    assert np.array_equal(plan_of(sampler).rows[1], plan_of(sampler, EYES[1:2]).rows[0])
    assert not np.array_equal(plan_of(sampler, salt=(0, 0)).rows, plan_of(sampler, salt=(0, 1)).rows)


def test_views_stay_in_their_clip_and_are_never_invalid_rows():
    samples, sampler = source_of("synthetic", train=2, val=1, test=1).samples, Basis()
    anchors = np.flatnonzero(sampler.anchors(samples))
    rows = plan_of(sampler, anchors, (0, 0), samples).rows
    clips = samples.groups("subject", "clip")
    assert 0 < (rows < 0).mean() < 0.3
    assert ((samples.valid[rows] & (clips[rows] == clips[anchors, None])) | (rows < 0)).all()


@pytest.mark.parametrize("sampler", [Basis(), Pairwise(), Pairwise(cameras=3), ViewsAtHand(cameras=3)])
def test_a_feature_comes_only_from_views_that_share_it(sampler):
    plan = plan_of(sampler, salt=(0, 0))
    for feature, column in enumerate(["camera", "frame", "patch"]):
        example, result, source = np.nonzero(plan.mask[:, feature].numpy())
        values = SAMPLES.rows[column].to_numpy()[plan.rows]
        assert (values[example, source] == values[example, plan.target[example, result]]).all()


def test_a_pair_keeps_one_feature_and_counts_only_when_whole():
    plan = plan_of(Pairwise())
    own = plan.mask.int().argmax(-1) == plan.target[:, None]
    assert (plan.mask.sum(-1) == 1).all()
    assert own[0].tolist() == [[result // 4 == feature for result in range(12)] for feature in range(4)]
    assert without(plan, np.arange(8) == 7).counted.sum(1).tolist() == [9] * 4


def test_dropout_keeps_one_to_all_of_a_group_equally_often():
    kept = plan_of(Basis(), np.tile(EYES, 1), (0, 0)).mask.sum(-1)[:, :3, [0, 7]]
    assert np.bincount(kept.flatten(), minlength=5) / kept.numel() == pytest.approx(
        [0, 0.25, 0.25, 0.25, 0.25], abs=0.04
    )
    assert (plan_of(Basis()).mask.sum(-1)[0, :, 0] == torch.tensor([4, 4, 4, 8])).all()


def test_summaries_are_the_mean_and_the_most_confident_view():
    vectors, plan = torch.randn(1, 3, 5), Plan.of(np.array([[0, 1, -1]]))
    mean, sharp = MeanSummary(5, {"gaze": 2}), ConfidenceSummary(5, {"gaze": 2}, 1e6)
    torch.testing.assert_close(mean(vectors, plan, lambda v: v)[0, 0], mean.features["gaze"](vectors)[0, :2].mean(0))
    best = sharp.confidences["gaze"](vectors)[0, :2].argmax()
    torch.testing.assert_close(sharp(vectors, plan, lambda v: v)[0, 0], sharp.features["gaze"](vectors)[0, best])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("training", [True, False])
def test_an_invalid_views_pixels_change_nothing(method, recipe, training):
    model = model_of(method, recipe=recipe).train(training)
    whole = plan_of(model.sampler)
    batch = batch_of(without(whole, np.arange(whole.rows.shape[1]) == 1))
    changed = dataclasses.replace(batch, images=batch.images.index_fill(0, batch.index[0, 1], 0.9))
    changed = dataclasses.replace(changed, clean=lambda: changed.images)
    results = []
    for one in (batch, changed):
        torch.manual_seed(0)
        results.append((model.features(model.maps(one), one.plan), model(one).loss))
    assert not torch.equal(batch.images, changed.images)
    assert all(map(torch.equal, *results))


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("missing", [np.arange(8) >= 4, np.arange(8) > 0])
def test_an_all_invalid_group_gives_no_nan(method, missing):
    model = model_of(method, recipe="paper").train()
    loss = model(batch_of(without(plan_of(model.sampler), missing))).loss
    loss.backward()
    assert loss.isfinite()
    assert all(p.grad.isfinite().all() for p in model.parameters())


def pretrain(out, dataset="synthetic"):
    return gazezoo.train(backbone="tiny", method="basis-confidence", dataset=dataset, out=out, settings=DATA | BRIEF)


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    return pretrain(tmp_path_factory.mktemp("pretrained"))


def test_removing_every_label_leaves_pretraining_unchanged(pretrained):
    @gazezoo.register("dataset", "unlabelled")
    class Unlabelled(Synthetic):
        def rows(self):
            return super().rows().drop(columns=["gaze_x", "gaze_y", "gaze_z", "head_yaw_deg", "head_pitch_deg"])

    assert same_weights(pretrained, pretrain("bare", "unlabelled"))


def test_eval_points_a_pretrained_model_to_fewshot(pretrained):
    with pytest.raises(gazezoo.GazezooError, match="gazezoo fewshot"):
        gazezoo.evaluate(pretrained, settings=DATA)


@pytest.mark.parametrize(
    "request_", [{}, {"target": "relative", "features": ["all"]}, {"cameras": 2, "instants": 3, "patches": 3}]
)
def test_a_saved_probe_scores_in_eval_as_it_did_in_fewshot(pretrained, request_):
    probed = gazezoo.fewshot(pretrained, shots=10, repeats=1, out="probe", settings=DATA | PROBE, **request_)
    again = gazezoo.evaluate("probe/model", settings=DATA)
    assert again.rows[0].error_deg == pytest.approx(probed.rows[0].error_deg, abs=1e-3)
    assert (again.rows[0].samples, again.protocol.crop) == (probed.rows[0].samples, "eye")
    assert [row.method for row in probed.rows[::4]] == ["basis-confidence", "mean", "test-mean"]


def test_probes_in_a_batch_learn_as_they_would_alone():
    probe = LabelProbe(steps=60, validate_every=20, shots=30, lr=0.01)
    task = for_evaluator(model_of("basis-mean"), probe)
    context = Context(None, Runtime.alone(), "", "test")
    features = torch.randn(3, 30, 1, task.aggregator.width)
    labels = torch.nn.functional.normalize(0.3 * features[:, :, 0, :3] + torch.tensor([0, 0, -1]), dim=-1)
    together = probe.fit_heads(task, context, Subsets(features, labels), Subsets(features, labels))
    alone = probe.fit_heads(task, context, Subsets(features[:1], labels[:1]), Subsets(features[:1], labels[:1]))[0]
    torch.testing.assert_close(together[0](features[0]), alone(features[0]), atol=0.02, rtol=0)
    for head, x, y in zip(together, features, labels, strict=True):
        assert gazezoo.geometry.angular_error_deg(head.decode(head(x)).direction[:, 0], y).mean() < 4


@pytest.mark.parametrize(
    ("request_", "message"),
    [({"shots": 10**6}, "shots need"), ({"features": ["gase"]}, "Did you mean 'gaze'"), ({"cameras": 5}, "at most 4")],
)
def test_an_impossible_probe_says_why(pretrained, request_, message):
    with pytest.raises(gazezoo.GazezooError, match=message):
        gazezoo.fewshot(pretrained, settings=DATA, **request_)


def test_the_report_has_the_curve_the_swaps_and_the_confidences():
    variants = [{"label": str(n), "set": {"probe.shots": n}} for n in (5, 10)]
    gazezoo.register("suite", "curve")(
        {"backbones": "tiny", "methods": "basis-confidence", "variants": variants, "seeds": 1}
    )
    results = gazezoo.bench("curve", out="out", settings=DATA | BRIEF | PROBE)
    assert [(row.shots, row.runs) for row in results.rows[:8:4]] == [(5, 8), (10, 8)]
    assert len(list(Path("out/jobs").iterdir())) == 1
    page = Path("out/report.html").read_text()
    assert all(title in page for title in ("number of labels", "swapped features", ": confidence"))
