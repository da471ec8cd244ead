import pandas as pd
import pytest

from gazezoo import GazeModel
from gazezoo.config.specs import RuntimeSpec
from gazezoo.evaluation.costs import measure
from gazezoo.reports.results import summarize
from gazezoo.runtime.device import Runtime
from support import model_of


def rows_of(**columns):
    table = pd.DataFrame({"yaw_deg": 0.0, "subject": "a", "seed": 0, "repeat": 0, "fold": "", **columns})
    return {row.subset: row for row in summarize(table, backbone="b", method="m")}


def test_subsets_include_their_limits():
    rows = rows_of(yaw_deg=[0, -20.000002, 21, 90.000003, -91, 180], error_deg=[1, 2, 3, 4, 5, 9])
    assert {name: (row.samples, row.error_deg) for name, row in rows.items()} == {
        "all": (6, 4),
        "front180": (4, 2.5),
        "front40": (2, 1.5),
        "back": (2, 7),
    }


def test_deviation_is_over_seeds_and_an_empty_subset_has_no_error():
    rows = rows_of(seed=[0, 0, 1, 1, 2, 2], error_deg=[0, 2, 1, 3, 2, 4], inside_band=[1, 1, 1, 1, 0.5, 0.3])
    assert (rows["all"].error_deg, rows["all"].std_deg, rows["all"].seeds, rows["all"].samples) == (2, 1, 3, 2)
    assert rows["all"].coverage80 == pytest.approx(0.8)
    assert (rows["back"].error_deg, rows["back"].samples) == (None, 0)


def test_folds_weigh_the_same():
    assert rows_of(fold=["A", "A", "A", "B"], error_deg=[1, 1, 1, 5])["all"].error_deg == 3


def test_the_interval_resamples_subjects_and_needs_five():
    assert rows_of(subject=list("abcd"), error_deg=[1, 2, 3, 4])["all"].ci95_deg is None
    few = rows_of(subject=list("abcde"), error_deg=[1, 2, 3, 4, 5])["all"].ci95_deg
    many = rows_of(subject=list("abcde") * 100, error_deg=[1, 2, 3, 4, 5] * 100)["all"].ci95_deg
    assert few == many == pytest.approx((1.8, 4.2), abs=0.21)


def test_multiply_adds_count_every_view_and_the_lstm():
    view = 8 * 8 * 16 * 3 * 16 + 4 * 4 * 32 * 16 * 16
    runtime = Runtime.alone(RuntimeSpec(device="cpu"))
    assert measure(GazeModel(model_of("msa")), runtime).macs == 4 * view + 32 * 256 + 256 * 4
    lstm = 2 * 4 * 256 * (256 + 256) + 2 * 4 * 256 * (512 + 256)
    assert measure(GazeModel(model_of("gaze360-lstm")), runtime).macs == 7 * (view + 32 * 256 + lstm) + 512 * 3
