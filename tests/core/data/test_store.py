import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import gazezoo
from gazezoo.config.specs import Input
from gazezoo.data.store import CachedStore, Store
from support import same_weights, source_of, train_on

ROWS, SPEC = np.arange(45), Input(size=16)


def filled(table):
    store = CachedStore(source_of(path=table), SPEC)
    assert store.prepare(ROWS) == {}
    return store


def test_images_are_decoded_once(table, monkeypatch):
    expected = Store(source_of(path=table), SPEC).read(ROWS)
    filled(table)
    monkeypatch.setattr(Store, "_decode", None)
    np.testing.assert_array_equal(filled(table).read(ROWS), expected)


def test_a_changed_image_is_noticed_and_a_running_reader_keeps_its_pixels(table):
    old = filled(table)
    before = old.read(ROWS)
    Image.new("RGB", (16, 16), "white").save(table.with_name("p0_0.png"))
    assert (filled(table).read(ROWS[:1]) == 255).all()
    np.testing.assert_array_equal(old.read(ROWS), before)
    assert not old.path.exists()


def test_several_fillers_agree(table):
    with ThreadPoolExecutor(3) as pool:
        for store in pool.map(filled, [table] * 3):
            np.testing.assert_array_equal(store.read(ROWS), Store(source_of(path=table), SPEC).read(ROWS))


def test_a_cut_cache_is_made_again(table):
    path = filled(table).path
    path.write_bytes(path.read_bytes()[:5000])
    np.testing.assert_array_equal(filled(table).read(ROWS), Store(source_of(path=table), SPEC).read(ROWS))


def test_a_full_disk_is_found_before_decoding(table, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(gazezoo.GazezooError, match=r"needs .* GB .*--no-cache"):
        filled(table)


def test_training_is_the_same_without_the_cache(table, tmp_path):
    assert same_weights(train_on(table, tmp_path / "a"), train_on(table, tmp_path / "b", cache=False))


@pytest.mark.parametrize("cache", [True, False])
def test_unreadable_images_stop_a_run_or_are_skipped_on_the_record(table, tmp_path, cache):
    model = train_on(table, tmp_path / "run", "msa-seq")
    table.with_name("p4_0.png").unlink()
    table.with_name("p4_3.png").write_bytes(b"broken")
    with pytest.raises(
        gazezoo.GazezooError, match=r"2 images of the test split.*p4_0\.png.*p4_3\.png.*--skip-unreadable"
    ):
        gazezoo.evaluate(model, dataset="table", data=table, cache=cache)
    results = gazezoo.evaluate(model, dataset="table", data=table, cache=cache, skip_unreadable=True)
    assert (results.rows[0].samples, results.protocol.skipped_images) == (7, ["p4_0.png", "p4_3.png"])
