"""Uses each extra's library once. `.ci/wheel` runs it on the oldest versions, in an empty folder."""

import importlib

import av
import cv2
import h5py
import numpy as np
import pillow_heif
from PIL import Image

import gazezoo

for entry in gazezoo.list_parts():
    assert entry.missing_extra is None, entry
for module in ("gazezoo_plugins.rendered.dataset", "submitit", "tensorboard.summary"):
    importlib.import_module(module)
with h5py.File("a.h5", "w") as file:
    file["gaze"] = np.ones(2)

picture = Image.radial_gradient("L").convert("RGB")
pillow_heif.from_pillow(picture).save("a.heic")
with av.open("a.mp4", "w") as container:
    container.metadata["title"] = "café"
    stream = container.add_stream("libx264", 25, width=256, height=256)
    container.mux([*stream.encode(av.VideoFrame.from_image(picture)), *stream.encode()])
with open("a.mp4", "r+b") as video:
    # Older cameras write their tags in Latin-1.
    content = video.read().replace("café".encode(), "cafés".encode("latin-1"))
    video.seek(0)
    video.write(content)

summary = gazezoo.predict("rendered-eyes", ["a.heic", "a.mp4"], out="rows.csv", draw="drawn")
assert (summary.frames, summary.errors) == (2, []), summary
assert gazezoo.export("rendered-eyes", "model.onnx").exists()
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
