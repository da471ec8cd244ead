import json
import math
import pickle
import shutil
from pathlib import Path

import pytest
import torch

import gazezoo
from gazezoo.models.importing import read_checkpoint
from support import json_lines

NAME = "model_best_multiZoomGaze_TYPE:41_bkb:0_time:{}_diff_crop:224-150_seq_len:4_atype:2_bsz:64_v:master_1.pth.tar"
LAYOUTS = {
    "gaze360-lstm-resnet18": None,
    "l2cs-resnet50": None,
    "multizoom-msa-hardnet68": "msa",
    "multizoom-msa-raw-resnet18": None,
    "multizoom-msa-resnet18": "msa",
    "multizoom-msa-seq-hardnet68": "msa-seq",
    "multizoom-msa-seq-resnet18": "msa-seq",
    "multizoom-static-resnet18": None,
    "ptgaze-xgaze-resnet18": "linear",
}


@pytest.mark.parametrize(("layout", "method"), LAYOUTS.items())
def test_an_imported_model_answers_as_its_authors_code_does(cli, shared, checkpoint, layout, method):
    reference = json.loads((shared / "reference" / "checkpoints" / f"{layout}.json").read_text())
    frames = shared / "reference" / "frames"
    assert cli("import", checkpoint(layout), "--out", "model", *(["--method", method] if method else []))[0] == 0
    inputs = [frames, "--sequence"] if reference["frames"] > 1 else [frames / name for name in reference["expected"]]
    rows = json_lines(cli("predict", "model", *inputs, "--cropped", "--precision", "fp32")[1])
    rows = {Path(row["source"]).name: row for row in rows}
    for name, expected in reference["expected"].items():
        assert (rows[name]["yaw_deg"], rows[name]["pitch_deg"]) == pytest.approx(
            (expected["yaw_deg"], expected["pitch_deg"]), abs=0.1
        )
        if "sigma" in expected and "yaw_avg_deg" not in expected:
            assert rows[name]["uncertainty_deg"] == pytest.approx(math.degrees(expected["sigma"]), abs=0.1)


@pytest.mark.parametrize(
    ("time", "colon", "method"), [(False, ":", "msa"), (True, "_", "msa-seq"), (True, "%3A", "msa-seq")]
)
def test_the_files_name_tells_a_sequence_model(checkpoint, time, colon, method):
    path = Path(NAME.format(time).replace(":", colon))
    path.symlink_to(checkpoint("multizoom-msa-resnet18"))
    assert read_checkpoint(path, None).config.model.method == method


@pytest.mark.parametrize(
    ("name", "method", "message"),
    [
        ("model.pth", None, "Say which with --method"),
        ("model.pth", "static", "cannot be 'static'"),
        (NAME.replace("-150", "-100"), None, "diff_crop 224-100"),
    ],
)
def test_a_doubt_is_never_guessed(checkpoint, name, method, message):
    shutil.copy(checkpoint("multizoom-msa-resnet18"), name)
    with pytest.raises(gazezoo.GazezooError, match=message):
        gazezoo.import_checkpoint(name, "model", method)


@pytest.mark.parametrize("change", ["missing", "extra", "foreign", "object"])
def test_nothing_is_half_loaded(checkpoint, change):
    class Trap:
        def __reduce__(self):
            return open, ("sprung", "w")

    state = torch.load(checkpoint("multizoom-static-resnet18"))["state_dict"]
    changed = {
        "missing": {key: value for key, value in state.items() if "layer2.0.conv1" not in key},
        "extra": state | {"module.attention.weight": torch.zeros(1)},
        "foreign": {"encoder.weight": torch.zeros(1)},
        "object": {"state_dict": state, "args": Trap()},
    }
    torch.save(changed[change], "odd.pt", pickle_module=pickle)
    with pytest.raises(
        gazezoo.GazezooError,
        match={"foreign": "no importer knows", "object": "never loads"}.get(change, "does not fit"),
    ):
        gazezoo.import_checkpoint("odd.pt", "model")
    assert [path.name for path in Path().iterdir()] == ["odd.pt"]
