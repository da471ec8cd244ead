"""Writes known synthetic samples in each public dataset's layout. It shares no conversion code with the readers."""

import json
import math
from dataclasses import dataclass
from functools import cache

import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat

from gazezoo_plugins.datasets.synthetic.dataset import Synthetic
from support import write_video

SIZE = 32


@dataclass
class Known:
    image: Image.Image
    gaze: tuple

    @property
    def yaw(self):
        return math.atan2(-self.gaze[0], -self.gaze[2])

    @property
    def pitch(self):
        return math.asin(-self.gaze[1])


@cache
def known(patch):
    """Samples of one patch. All look downward, as people at a screen do."""
    data = Synthetic(8, 1, 1)
    rows = data.rows().query("valid and patch == @patch and gaze_y > 0").iloc[::2][:120]
    return [
        Known(data.read(r.image, SIZE).resize((SIZE, SIZE)), (r.gaze_x, r.gaze_y, r.gaze_z)) for r in rows.itertuples()
    ]


def save(image, path):
    """Always PNG inside, so that a `.jpg` name too gives the same pixels back."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, "PNG")


def bgr(samples):
    return np.stack([np.asarray(sample.image)[..., ::-1] for sample in samples])


def cells(names):
    array = np.empty((1, len(names)), dtype=object)
    array[0] = names
    return array


def gaze360(root, lists=False):
    """Three recordings of a 9-frame track, whose first and last frames are unused. Frame 9 is only on disk."""
    samples, expected, records = iter(known("head")), {}, []
    recordings, splits = ["rec_000", "rec_069", "rec_027"], ["train", "val", "test", "unused"]
    for recording, split in enumerate(("train", "test", "val")):
        for frame in range(10):
            sample, name = next(samples), f"{recordings[recording]}/head/000007/{frame:06d}.jpg"
            save(sample.image, root / "imgs" / name)
            x, y, z = sample.gaze
            if frame < 9:
                records.append((name, recording, frame, split if 0 < frame < 8 else "unused", (-x, -y, z)))
            if 0 < frame < 8:
                expected[name] = sample
    names, recording, frame, split, gaze = zip(*records, strict=True)
    if lists:
        for wanted, file in (("train", "train.txt"), ("val", "validation.txt"), ("test", "test.txt")):
            rows = [f"{n} {g[0]} {g[1]} {g[2]} \n" for n, s, g in zip(names, split, gaze, strict=True) if s == wanted]
            (root / file).write_text("".join(rows))
    else:
        numbers = {
            "recording": recording,
            "frame": frame,
            "person_identity": [7] * len(names),
            "split": [*map(splits.index, split)],
        }
        savemat(
            root / "metadata.mat",
            {"recordings": cells(recordings), "splits": cells(splits), "gaze_dir": np.array(gaze), **numbers},
        )
    return expected


RTGENE_FILES = {
    "original-wide": {"face": "original/face_before_inpainting/face_{}_rgb.png"},
    "original-face": {"face": "original/face/face_{}_rgb.png"},
    "inpainted-face": {"face": "inpainted/face/face_{}_rgb.png"},
    "inpainted-wide": {"face": "inpainted/face_after_inpainting/{}.png"},
    "inpainted-eyes": {"left": "inpainted/left/left_{}_rgb.png", "right": "inpainted/right/right_{}_rgb.png"},
    "original-eyes": {"left": "original/left/left_{}_rgb.png", "right": "original/right/right_{}_rgb.png"},
}


def rtgene(root, images="original-wide"):
    expected, place = {}, 0
    for person in ("s000", "s001", "s003", "s005"):
        lines = []
        for index in (3, 4, 17, 250):
            label = known("face")[place := place + 1]
            lines.append(f"{index}, [0.3, -0.2], [{label.yaw}, {label.pitch}], 1504000000.5\n")
            for patch, pattern in RTGENE_FILES[images].items():
                name = f"{person}_glasses/" + pattern.format(f"{index:06d}")
                expected[name] = Known(known(patch)[place].image, label.gaze)
                save(expected[name].image, root / name)
        (root / f"{person}_glasses" / "label_combined.txt").write_text("".join(lines))
    (root / "s000_noglasses").mkdir()
    return expected


def eve(root):
    """3.2 s from two cameras. At 10 Hz, frame 1 has no gaze and frame 2 no left eye."""
    expected = {}
    for person in ("train01", "train31", "val01", "test01"):
        (root / person / "step001_eye_tracker_calibration").mkdir(parents=True)
        (root / person / "step001_eye_tracker_calibration" / "basler.h5").touch()
        (step := root / person / "step008_image_MIT-i1").mkdir()
        for camera, stride in (("basler", 6), ("webcam_c", 3)):
            count = 32 * stride
            views = {
                patch: [known(patch)[(n + shift) % 101] for n in range(count)]
                for shift, patch in enumerate(("left", "right", "face"))
            }
            eyes = [
                Image.fromarray(np.hstack([r.image, le.image]))
                for r, le in zip(views["right"], views["left"], strict=True)
            ]
            write_video(step / f"{camera}_eyes.mp4", eyes, rate=10 * stride)
            write_video(step / f"{camera}_face.mp4", [view.image for view in views["face"]], rate=10 * stride)
            with h5py.File(step / f"{camera}.h5", "w") as file:
                for patch, samples in views.items() if person != "test01" else ():
                    tracked, seen = np.arange(count) != stride, (np.arange(count) != 2 * stride) | (patch != "left")
                    file[f"{patch}_g_tobii/data"] = [
                        (s.pitch, s.yaw) if ok else (np.nan, np.nan) for s, ok in zip(samples, tracked, strict=True)
                    ]
                    file[f"{patch}_g_tobii/validity"], file[f"{patch}_h/validity"] = tracked, seen
                    file[f"{patch}_h/data"] = [(0.1, -0.2)] * count
                    video = f"{person}/{step.name}/{camera}_{'face' if patch == 'face' else 'eyes'}.mp4"
                    expected |= {
                        f"{video}#{n}:{patch}": samples[n] for n in range(0, count, stride) if tracked[n] and seen[n]
                    }
    return expected


def mpiifacegaze(root, sign=1):
    root.mkdir(parents=True)
    expected = {}
    for person in range(3):
        samples = known("face")[person * 10 :][:10]
        with h5py.File(root / f"p{person:02d}.mat", "w") as file:
            file["Data/data"] = bgr(samples).transpose(0, 3, 1, 2).astype(np.float32)
            file["Data/label"] = [[sign * s.pitch, sign * s.yaw, 0.1, -0.2, *range(12)] for s in samples]
        expected |= {f"p{person:02d}.mat#{row}": sample for row, sample in enumerate(samples)}
    return expected


def xgaze(root):
    (root / "train").mkdir(parents=True)
    names, expected = [f"subject{number:04d}.h5" for number in (0, 3, 4)], {}
    for person, name in enumerate(names):
        samples = known("face")[person * 12 :][:12]
        with h5py.File(root / "train" / name, "w") as file:
            file["face_patch"], file["face_gaze"] = bgr(samples), [(s.pitch, s.yaw) for s in samples]
            file["face_head_pose"] = [(0.1, -0.2)] * 12
            file["frame_index"], file["cam_index"] = (column[:, None] for column in np.divmod(np.arange(12), 3))
        expected |= {f"train/{name}#{row}": sample for row, sample in enumerate(samples)}
    (root / "train_test_split.json").write_text(
        json.dumps({"train": names, "test": ["subject0001.h5"], "test_specific": []})
    )
    return expected


GAZEHUB = {
    "mpiifacegaze": (
        "Face Left Right Origin WhichEye 3DGaze 3DHead 2DGaze 2DHead Rmat Smat GazeOrigin",
        ["p00", "p01", "p02"],
    ),
    "mpiigaze": ("Image Origin WhichEye 3DGaze 3DHead 2DGaze 2DHead Rmat Smat GazeOrigin", ["p00", "p01", "p02"]),
    "gaze360": ("Face Left Right Origin 3DGaze 2DGaze", ["train", "val", "test", "unused"]),
    "xgaze": ("face gaze head origin cam_index frame_index normmat", ["train"]),
    "rtgene": (
        "Face Left Right Origin 3DGaze 3DHead 2DGaze 2DHead",
        [f"train/{n}" for n in ("train1", "train2", "valid")],
    ),
    "eyediap": ("Face Left Right metapath 3DGaze 3DHead 2DGaze 2DHead Rvec Svec GazeOrigin", ["Cluster0", "Cluster1"]),
}


def gazehub(root, kind, eyes=False):
    header, files = GAZEHUB[kind]
    labels, expected, place = root / ("ClusterLabel" if kind == "eyediap" else "Label"), {}, 0
    for number, file in enumerate(files):
        lines = [header]
        for row in range(9):
            sample, place = known("face")[place], place + 1
            folder = {
                "xgaze": f"subject{row // 3}",
                "rtgene": f"s00{number}_glasses",
                "eyediap": f"p{number}{row // 3}",
            }.get(kind, file)
            x, y, z = sample.gaze
            fields = {
                **dict.fromkeys(["Face", "Image", "face"], f"{folder}\\face\\{row}.jpg"),
                "Left": f"{folder}\\left\\{row}.jpg",
                "Right": f"{folder}\\right\\{row}.jpg",
                "Origin": f"rec_00{number}/head/000001/{row:06d}.jpg",
                "3DGaze": f"{-x},{-y},{z}" if kind == "gaze360" else f"{x},{y},{z}",
                "2DGaze": f"{sample.yaw},{sample.pitch}",
                "gaze": f"{sample.pitch},{sample.yaw}",
            }
            lines.append(" ".join(fields.get(name, "0.1,0.2") for name in header.split()))
            # `left` is the eye on the image's left, which is the subject's right.
            pictures = (
                {"left": known("right")[place].image, "right": known("left")[place].image}
                if eyes
                else {"face": sample.image}
            )
            for patch, picture in pictures.items():
                save(picture, root / ("Image/train" if kind == "xgaze" else "Image") / folder / patch / f"{row}.jpg")
                if file != "unused":
                    expected[f"{folder}/{patch}/{row}.jpg"] = Known(picture, sample.gaze)
        (labels / file).parent.mkdir(parents=True, exist_ok=True)
        (labels / f"{file}.label").write_text("\r\n".join(lines))
        if kind == "rtgene":
            (labels / "test").mkdir(exist_ok=True)
            (labels / f"{file.replace('train/', 'test/')}.label").write_text("\n".join(lines[:5]))
    if kind == "xgaze":
        (labels / "test.label").write_text("face head origin cam_index frame_index normmat\na.jpg 0,0 a 0 0 0\n")
    return expected
