import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazezoo import GazezooError, Samples
from gazezoo.data import splits


def samples(**columns):
    rows = pd.DataFrame(columns)
    return Samples(rows.assign(image=[f"{index}.png" for index in rows.index]))


@pytest.mark.parametrize("unit", ["subject", "clip"])
@given(names=st.lists(st.integers(0, 30).map(str), min_size=3).filter(lambda names: len(set(names)) >= 3))
def test_a_drawn_split_keeps_each_on_one_side_whatever_the_row_order(unit, names):
    done, drawn = splits.complete(samples(**{unit: names}))
    assert set(done.rows["split"]) == {"train", "val", "test"}
    assert not splits.overlap(done)
    assert splits.complete(samples(**{unit: names[::-1]}))[1] == drawn


def test_validation_people_come_out_of_training_only():
    done, drawn = splits.complete(samples(subject=list("aabbcd"), split=["train"] * 5 + ["test"]))
    assert set(done.rows["subject"][done.having("split", "val")]) == set(drawn["val"]) < set("abc")
    assert done.rows["split"].iloc[-1] == "test"


def test_with_nothing_to_split_by_it_asks():
    with pytest.raises(GazezooError, match="no 'split', 'subject' or 'clip'"):
        splits.complete(samples(frame=[1, 2, 3]))


def test_a_subject_on_both_sides_is_refused_unless_the_protocol_has_it():
    shared = samples(subject=["Ann", "b", "ann"], split=["train", "test", "val"])
    with pytest.raises(GazezooError, match=r"ann \(train and val\)"):
        splits.refuse_overlap(shared, ())
    splits.refuse_overlap(shared, ("val",))


@pytest.mark.parametrize("step", [1, 5])
def test_a_window_repeats_the_edge_at_ends_and_gaps(step):
    table = samples(clip=list("aaaaaab"), frame=np.array([2, 0, 1, 9, 10, 11, 3]) * step)
    assert table.window(np.array([2, 3, 6]), np.arange(-2, 3)).tolist() == [[1, 1, 2, 0, 0], [3, 3, 3, 4, 5], [6] * 5]


def test_a_window_never_reaches_into_another_split_or_a_missing_frame():
    table = samples(
        clip=["a"] * 6, frame=range(6), split=["train"] * 4 + ["test"] * 2, valid=[True, False] + [True] * 4
    )
    assert table.window(np.array([3]), np.arange(-3, 2)).tolist() == [[2, 2, 2, 3, 3]]
