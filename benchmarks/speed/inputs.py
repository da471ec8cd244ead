"""The files that both sides read: 300 px JPEG crops, two videos, and untrained models."""

from pathlib import Path

import av

from gazezoo import Model, read_image
from gazezoo.config.resolving import resolve
from gazezoo.config.specs import Part
from gazezoo.models.assembly import build
from gazezoo.models.model_folder import ModelConfig, TrainingData
from gazezoo_plugins.datasets.synthetic.dataset import Synthetic

VIDEO_FRAMES = (16, 120)
#: Every batch size divides it, so that neither side has a short last batch.
ROWS = 192


def write_inputs(folder: Path) -> None:
    data = Synthetic(train=3, val=1, test=1, clips=3)
    rows = data.rows().query("valid and split != 'test'")
    for name, some, size in (
        ("heads", rows[rows["patch"] == "head"], 300),
        ("eyes", rows[rows["patch"].isin(["left", "right"])], 128),
    ):
        some = some.groupby("split").head(ROWS)
        files = some["image"].str.replace("/", "_") + ".jpg"
        for image, file in zip(some["image"], files, strict=True):
            data.read(image, size).save(folder / file, quality=90)
        some.assign(image=files).drop(columns=["valid", *["patch"] * (name == "heads")]).to_csv(
            folder / f"{name}.csv", index=False
        )
    heads = sorted(folder.glob("*_head.jpg"))
    (folder / "crop.jpg").write_bytes(heads[0].read_bytes())
    for count in VIDEO_FRAMES:
        with av.open(str(folder / f"{count}.mp4"), "w") as container:
            stream = container.add_stream("libx264", 30, width=300, height=300)
            for path in heads[:count]:
                container.mux(stream.encode(av.VideoFrame.from_image(read_image(path))))
            container.mux(stream.encode())
    for method in ("msa", "msa-seq", "gaze360-lstm"):
        task = build(resolve(Part(name="resnet18"), method, "default").model)
        config = ModelConfig(
            model=task.spec, crop="head", label_frame="camera-ray", data=TrainingData(dataset="none"), licence=""
        )
        Model(task, config).save(folder / method)


if __name__ == "__main__":
    write_inputs(Path())
