import json
import pickle

import pytest

import gazezoo
from gazezoo import GazezooError
from support import read_rows, train_on, write_rows, write_table


@pytest.fixture
def folder(table, tmp_path):
    return train_on(table, tmp_path / "run")


def edit(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


def test_a_folder_is_two_files_with_no_path_or_name_from_the_data(folder, tmp_path):
    assert sorted(path.name for path in folder.iterdir()) == ["config.json", "model.safetensors"]
    text = (folder / "config.json").read_text()
    assert str(tmp_path) not in text
    assert '"p0"' not in text
    assert json.loads(text)["model"]["head"]["settings"].items() >= {"decoding": "wavg", "relu": True}.items()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(format=99), "Upgrade gazezoo"),
        (lambda c: c["model"]["head"].update(name="fancy", provider="gaze-fancy"), "pip install gaze-fancy"),
        (lambda c: c["model"]["head"].update(provider="x; rm -rf"), "provider"),
        (lambda c: c["model"]["head"].update(name="os.system"), "Unknown head"),
        (lambda c: c["model"]["head"].update(name="antigravity:fly", provider=None), "not installed"),
        (lambda c: c["model"].update(backbone="timm/local-dir:/tmp"), "Unknown timm model"),
        (lambda c: c["model"].update(backbone={"name": "resnet18", "pretrained": "x.pt"}), "Unknown setting"),
        (lambda c: c["model"].update(head="raw"), "does not fit"),
    ],
)
def test_a_folder_can_name_only_registered_parts(folder, change, message):
    edit(folder, change)
    with pytest.raises(GazezooError, match=message):
        gazezoo.load_model(folder)


def test_weights_are_never_unpickled(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    (folder / "model.safetensors").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(GazezooError, match="cannot be read as weights"):
        gazezoo.load_model(folder)
    assert not (tmp_path / "sprung").exists()


def test_no_flag_can_contradict_a_folder(table, tmp_path):
    folder = train_on(table, tmp_path / "run", **{"dataset.crop": "eye"})
    for settings, message in (({"image_size": 32}, "fixes its parts"), ({"model.crop": "head"}, "cannot be made")):
        with pytest.raises(GazezooError, match=message):
            gazezoo.evaluate(folder, dataset="table", data=table, settings=settings)


def test_another_kind_of_dataset_asks_for_the_frame_and_refuses_the_heads(folder):
    small = {"dataset.train": 1, "dataset.test": 1, "dataset.clips": 1, "model.crop": "head"}
    with pytest.raises(GazezooError, match=r"--set model\.label_frame"):
        gazezoo.evaluate(folder, dataset="synthetic", settings=small)
    with pytest.raises(GazezooError, match="cannot be compared"):
        gazezoo.evaluate(folder, dataset="synthetic", settings=small | {"model.label_frame": "head"})
    assert gazezoo.evaluate(folder, dataset="synthetic", settings=small | {"model.label_frame": "camera-ray"}).synthetic


def test_eval_refuses_people_that_the_model_trained_on_but_not_their_namesakes(folder, table, tmp_path):
    swapped = [row | {"split": "test" if row["subject"] == "p0" else "unused"} for row in read_rows(table)]
    with pytest.raises(GazezooError, match="trained or chosen on p0"):
        gazezoo.evaluate(folder, dataset="table", data=write_rows(table.with_name("swapped.csv"), swapped))
    others = write_table(tmp_path / "others", splits=["unused", "test"], frames=5, seed=1)
    assert gazezoo.evaluate(folder, dataset="table", data=others).rows[0].samples == 5
