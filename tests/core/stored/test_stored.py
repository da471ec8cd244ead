"""Files in each released format, made from synthetic data. They must keep opening, so never write them again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import gazezoo
from support import SMALL, Tiny

each_format = pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("format*")), ids=lambda p: p.name)


@each_format
def test_a_stored_model_still_gives_its_stored_results(folder):
    stored = gazezoo.Results.model_validate_json((folder / "results.json").read_text()).rows[0]
    row = gazezoo.evaluate(folder / "model", precision="fp32", settings=SMALL).rows[0]
    assert (row.samples, row.error_deg) == (stored.samples, pytest.approx(stored.error_deg, abs=0.01))


@each_format
def test_a_stored_checkpoint_goes_on_as_its_own_release_did(folder, caplog):
    shutil.copytree(folder / "stopped", "run")
    settings = SMALL | {"steps": 12, "image_size": 16, "batch_size": 8, "backbone.neck": 4, "validate_every": 2}
    settings |= {"choose_from": 0, "precision": "fp32", "device": "cpu"}
    gazezoo.train(backbone="tiny", method="msa", out="run", settings=settings)
    assert "Resuming at step 6" in caplog.text
    found, expected = (pd.read_csv(path).drop(columns="seconds") for path in ("run/curves.csv", folder / "curves.csv"))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-2)


def files(folder):
    return {
        path: path.read_bytes() for pattern in ("jobs/*/model*/*", "predictions/*") for path in folder.glob(pattern)
    }


@pytest.fixture
def stored_bench(folder):
    shutil.copytree(folder / "bench", "out")
    return lambda **arguments: gazezoo.Bench(folder / "suite.yaml", out="out", device="cpu", **arguments)


@each_format
def test_a_stored_bench_counts_as_finished_and_keeps_its_figures(folder, stored_bench):
    before = files(Path("out"))
    stored = gazezoo.Results.model_validate_json(Path("out/results.json").read_text())
    for _ in range(2):
        assert str(stored_bench()).count("; finished") == 2
        rows = [row for row in stored_bench().run().rows if "mean for " not in row.method]
        # Rows now name their device, and a setting that contradicts their method.
        as_before = [{"device": None, "precision": None, "method": row.method.partition(" (")[0]} for row in rows]
        assert [row.model_copy(update=changes) for row, changes in zip(rows, as_before, strict=True)] == stored.rows
    assert files(Path("out")) == before
    assert {path.stem for path in Path("out").glob("earlier/*/*")} <= {"bench", "results", "report"}


@each_format
def test_a_stored_bench_grows_and_outlives_a_change_of_its_test_data(folder, stored_bench):
    stored_bench().run()
    before = files(Path("out"))
    results = stored_bench(seeds=2, settings={"dataset.test": 2}).run()
    assert (results.rows[0].seeds, results.rows[0].subjects) == (2, 2)
    assert before.items() < files(Path("out")).items()
    assert len(list(Path("out/jobs").iterdir())) == 4


@each_format
@pytest.mark.parametrize("opened_before", [False, True])
def test_a_stored_bench_does_not_stand_for_edited_code(folder, stored_bench, opened_before):
    if opened_before:
        stored_bench().run()

    @gazezoo.register("backbone", "tiny")
    class Edited(Tiny):
        def feature_map(self, images):
            return self.trunk(images).tanh() * 9

    supervised, pretraining, _ = str(stored_bench()).splitlines()
    assert "finished" not in supervised
    # After three steps, this decoder's loss does not depend on the backbone, so only a fingerprint can tell.
    assert "finished" not in pretraining or not opened_before
