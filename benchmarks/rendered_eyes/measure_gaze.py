"""Scores a model on strips of the Columbia Gaze Data Set, through `predict`, and prints Markdown tables.

    python benchmarks/rendered_eyes/measure_gaze.py FOLDER [--model M] [--people tuning|held-out]

FOLDER has `strips.csv`, a table whose subjects are named c01, c02 and so on, and `eyes.jsonl` with a first guess at
each strip's eyes. The people whose number leaves 1 when divided by 4 are for tuning. Score the others only for a
finished model.
"""

import argparse
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image

import gazezoo
from gazezoo.geometry import angular_error_deg, vectors_from_degrees

#: The camera stood 2 m away.
FOCAL_PX = 4000
WEBCAM_SPAN_PX = 65
WEBCAM_NOISE = 4
CALIBRATION_SAMPLES = 9
CALIBRATION_DRAWS = 20
#: Pulls the affine fit toward no correction: on each slope, for angles in tens of degrees, and on the offset.
RIDGE = np.diag([1.0, 1.0, 0.1])
#: Model-labelled.
WITH_GLASSES = {"c01", "c11", "c17", "c23", "c25", "c37", "c39", "c41", "c43", "c55"}
ANGLES = ["yaw_deg", "pitch_deg"]


def read_strips(folder: Path, people: str) -> pd.DataFrame:
    strips = pd.read_csv(folder / "strips.csv")
    guesses = map(json.loads, (folder / "eyes.jsonl").read_text().splitlines())
    strips["eyes"] = strips["image"].map({line["source"]: np.array(line["eyes"]) for line in guesses})
    is_for_tuning = strips["subject"].str[1:].astype(int) % 4 == 1
    return strips[is_for_tuning == (people == "tuning")].reset_index(drop=True)


def as_a_webcam_gives_it(image: Image.Image, scale: float, rng: np.random.Generator) -> Image.Image:
    small = image.convert("L").resize([round(side * scale) for side in image.size], Image.Resampling.BILINEAR)
    noisy = np.asarray(small) + rng.normal(0, WEBCAM_NOISE, small.size[::-1])
    file = io.BytesIO()
    Image.fromarray(noisy.round().clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=80)
    return Image.open(file)


def predict(predictor: gazezoo.Predictor, folder: Path, strips: pd.DataFrame, webcam: bool) -> pd.DataFrame:
    """A row for each strip. One with no answer counts as straight ahead."""
    rng = np.random.default_rng(0)
    rows = []
    for strip in strips.itertuples():
        image = gazezoo.read_image(folder / strip.image)
        scale = 1.0
        if webcam:
            frontal_span = np.linalg.norm(strip.eyes[1] - strip.eyes[0]) / np.cos(np.radians(strip.head_yaw_deg))
            scale = WEBCAM_SPAN_PX / frontal_span
            image = as_a_webcam_gives_it(image, scale, rng)
        predictor.intrinsics = gazezoo.Intrinsics(scale * FOCAL_PX, scale * FOCAL_PX, image.width / 2, image.height / 2)
        found = predictor(image, boxes=[strip.eyes * scale])
        rows.append(vars(found[0]) if found else {"yaw_deg": 0.0, "pitch_deg": 0.0})
    return pd.DataFrame(rows)


def errors_deg(answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    vectors = [vectors_from_degrees(yaw_deg=angles[:, 0], pitch_deg=angles[:, 1]) for angles in (answers, labels)]
    return angular_error_deg(*map(torch.from_numpy, vectors)).numpy()


def calibrated_error_deg(answers: np.ndarray, labels: np.ndarray, subjects: pd.Series) -> float:
    """The mean error on each person's other strips, after an affine fit on a few random ones."""
    rng = np.random.default_rng(0)
    terms = np.c_[answers / 10, np.ones(len(answers))]
    means = []
    for rows in subjects.groupby(subjects).indices.values():
        for _ in range(CALIBRATION_DRAWS):
            known, others = np.split(rng.permutation(rows), [CALIBRATION_SAMPLES])
            fit = np.linalg.solve(terms[known].T @ terms[known] + RIDGE, terms[known].T @ (labels - answers)[known])
            means.append(errors_deg((answers + terms @ fit)[others], labels[others]).mean())
    return float(np.mean(means))


def report(strips: pd.DataFrame, found: pd.DataFrame) -> dict[str, str]:
    labels = strips[ANGLES].to_numpy(float)
    answers = found[ANGLES].to_numpy(float)
    errors = pd.Series(errors_deg(answers, labels))
    band = found["uncertainty_deg"].to_numpy(float)
    slopes = [np.polyfit(labels[:, axis], answers[:, axis], 1)[0] for axis in range(2)]
    inside = (np.abs(answers - labels) <= band[:, None]).mean(0)
    by_turn = errors.groupby(strips["head_yaw_deg"].abs()).mean()
    glasses = strips["subject"].isin(WITH_GLASSES)
    return {
        "Mean error": f"{errors.mean():.2f}°",
        "After 9 samples of the person": f"{calibrated_error_deg(answers, labels, strips['subject']):.2f}°",
        "Slope of yaw, pitch": "{:.2f}, {:.2f}".format(*slopes),
        "Mean offset of yaw, pitch": "{:+.1f}°, {:+.1f}°".format(*(answers - labels).mean(0)),
        "Yaw, pitch, whole angle within `uncertainty_deg`": "{:.0%}, {:.0%}, {:.0%}".format(
            *inside, (errors <= band).mean()
        ),
        "Head turned by 0°, 15°, 30°": ", ".join(f"{error:.1f}°" for error in by_turn),
        "Without, with glasses": f"{errors[~glasses].mean():.1f}°, {errors[glasses].mean():.1f}°",
        "Error of the head's yaw": f"{(found['head_yaw_deg'] - strips['head_yaw_deg']).abs().mean():.1f}°",
        "Strips without a row": f"{found['eyes'].isna().sum()} of {len(strips):,}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="rendered-eyes")
    parser.add_argument("--people", choices=["tuning", "held-out"], default="tuning")
    options = parser.parse_args()
    gazezoo.tune_process()
    strips = read_strips(options.folder, options.people)
    predictor = gazezoo.Predictor(options.model)
    sharp, webcam = (report(strips, predict(predictor, options.folder, strips, shrunk)) for shrunk in (False, True))
    print(f"| {options.people} people | As they are | As a webcam gives them |\n|---|---|---|")
    for name in sharp:
        print(f"| {name} | {sharp[name]} | {webcam[name]} |")


if __name__ == "__main__":
    main()
