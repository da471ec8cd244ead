"""Measures the pipeline on unlabelled photos and videos of whole faces, and prints a Markdown table.

    python benchmarks/rendered_eyes/measure_faces.py FOLDER [--model M] [WORD ...]

It needs YuNet, as the reference for which faces there are. Words choose measures. Time it on a quiet machine.
"""

import argparse
import statistics
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

import gazezoo
from gazezoo.geometry import angular_error_deg, rotation_from_degrees
from gazezoo.inference.frames import Frame, video_frames

ROLLS_DEG = (-45, -30, -15, 15, 30, 45)
NEAR_SHARE = 1 / 8


def pictures(folder: Path, every: int) -> Iterator[Image.Image]:
    yield from map(gazezoo.read_image, sorted(folder.glob("*.jpg")))
    for video in sorted(folder.glob("*.mp4")):
        yield from (frame.image for frame in islice(video_frames(video), 0, None, every))


def portraits(folder: Path, predictor: gazezoo.Predictor) -> Iterator[tuple[Image.Image, float]]:
    """A square around each face with open eyes, and its eyes' span in pixels."""
    for image in pictures(folder, every=40):
        for face in predictor(image):
            if face.eyes_open > 0.3:
                x, y = np.mean(face.eyes, axis=0).round()
                half = round(1.5 * (face.box[3] - face.box[1]))
                yield image.crop((x - half, y - half, x + half, y + half)), 63 * max(image.size) / face.origin_mm[2]


def central(predictor: gazezoo.Predictor, image: Image.Image) -> gazezoo.Prediction | None:
    faces = [face for face in predictor(image) if face.box[0] < image.width / 2 < face.box[2]]
    return faces[0] if faces else None


def apart_deg(a: np.ndarray, b: np.ndarray) -> float:
    return angular_error_deg(torch.tensor(a), torch.tensor(b)).item()


def turning(folder: Path, predictor: gazezoo.Predictor) -> str:
    """Whether the answer moves with a mirrored or rolled picture."""
    mirrored, rolled, lost = [], [], 0
    for image, _ in portraits(folder, predictor):
        if not (upright := central(predictor, image)):
            continue
        changes = [(mirrored, ImageOps.mirror(image), np.diag([-1.0, 1, 1]))]
        for roll in ROLLS_DEG:
            turn = rotation_from_degrees(yaw_deg=0, pitch_deg=0, roll_deg=roll)
            changes.append((rolled, image.rotate(-roll, Image.Resampling.BICUBIC), turn))
        for errors, changed, matrix in changes:
            if face := central(predictor, changed):
                errors.append(apart_deg(matrix @ upright.gaze, np.array(face.gaze)))
            else:
                lost += 1
    return f"mirrored {np.mean(mirrored):.2f}°, rolled {np.mean(rolled):.2f}° ({len(rolled)} found, {lost} lost)"


def jitter(folder: Path, predictor: gazezoo.Predictor) -> str:
    """The root mean square distance of an eye's centre from its mean, under shifts of up to 8 px and noise of 3."""
    rng = np.random.default_rng(0)
    spreads = []
    for image, span in portraits(folder, predictor):
        centres = []
        for _ in range(12):
            shift = rng.uniform(-8, 8, 2)
            moved = image.transform(image.size, Image.Transform.AFFINE, (1, 0, shift[0], 0, 1, shift[1]), Image.BICUBIC)
            noisy = np.asarray(moved) + rng.normal(0, 3, (image.height, image.width, 3))
            if face := central(predictor, Image.fromarray(noisy.round().clip(0, 255).astype(np.uint8))):
                centres.append(face.eyes + shift)
        if len(centres) > 1:
            spreads.append(np.sqrt(np.var(centres, axis=0, ddof=1).sum(1)).mean() * 63 / span)
    return f"{np.mean(spreads):.2f} mm ({len(spreads)} faces)"


def finding(folder: Path, predictor: gazezoo.Predictor) -> str:
    """Each picture is searched afresh. A false face is one that YuNet does not see even at a score of 0.3."""
    reference = gazezoo.create_part(gazezoo.Detector, "yunet")
    lenient = gazezoo.create_part(gazezoo.Detector, "yunet", score=0.3)
    count = false = 0
    # For each near face: whether it was found, and whether the picture's top edge cuts it.
    near = []
    for image in pictures(folder, every=3):
        count += 1
        middles = [np.mean(face.eyes, axis=0) for face in predictor(image)]
        for face in reference.detect(image):
            if face.box[3] - face.box[1] >= NEAR_SHARE * min(image.size):
                is_cut = face.box[1] < 0.1 * (face.box[3] - face.box[1])
                near.append((any(is_inside(middle, face.box) for middle in middles), is_cut))
        known = lenient.detect(image)
        false += sum(not any(is_inside(middle, face.box) for face in known) for middle in middles)
    found, is_cut = np.array(near).T
    return (
        f"{found.sum()} of {len(found)} near faces ({found.mean():.1%}); {found[~is_cut].sum()} of the "
        f"{(~is_cut).sum()} that are clear of the top edge; {false} false in {count} pictures"
    )


def is_inside(point: np.ndarray, box: tuple[float, ...]) -> bool:
    return bool((point > box[:2]).all() and (point < box[2:]).all())


def speed(folder: Path, predictor: gazezoo.Predictor) -> str:
    """The video's last 200 frames at 640×480, decoded beforehand and answered one at a time, on one thread."""
    frames = [ImageOps.fit(frame.image, (640, 480)) for frame in video_frames(next(folder.glob("*.mp4")))][-200:]
    torch.set_num_threads(1)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        stream = predictor.stream((Frame(image, "", n) for n, image in enumerate(frames)), "live")
        rows = sum(len(found) for _, found in stream)
        times.append((time.perf_counter() - start) / len(frames))
    return f"{1000 * statistics.median(times):.1f} ms a frame ({rows} rows from {len(frames)} frames)"


def main() -> None:
    measures = {measure.__name__: measure for measure in (turning, jitter, finding, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("words", nargs="*", metavar="|".join(measures))
    parser.add_argument("--model", default="rendered-eyes")
    options = parser.parse_intermixed_args()
    gazezoo.tune_process()
    predictor = gazezoo.Predictor(options.model)
    print("| Measure | Result |\n|---|---|")
    for name in options.words or measures:
        print(f"| {name} | {measures[name](options.folder, predictor)} |", flush=True)


if __name__ == "__main__":
    main()
