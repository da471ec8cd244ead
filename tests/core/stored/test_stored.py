"""Files in each released format, made from synthetic data. They must keep opening, so never write them again."""

from pathlib import Path

import pytest

import gazezoo
from support import SMALL


@pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("format*")), ids=lambda path: path.name)
def test_a_stored_model_still_gives_its_stored_results(folder):
    stored = gazezoo.Results.model_validate_json((folder / "results.json").read_text()).rows[0]
    row = gazezoo.evaluate(folder / "model", precision="fp32", settings=SMALL).rows[0]
    assert (row.samples, row.error_deg) == (stored.samples, pytest.approx(stored.error_deg, abs=0.01))
