"""Files in each released format, made from synthetic data. They must keep opening, so never write them again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import gazezoo
from support import SMALL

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
