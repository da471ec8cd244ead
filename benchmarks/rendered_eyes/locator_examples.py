"""Cuts the locator's training examples from rendered pictures, anew for every step."""

from pathlib import Path

import cv2
import numpy as np
import torch

from gazezoo.geometry import degrees_of_rotation, ray_frame, rotation_from_degrees
from gazezoo_plugins.locator.networks import CELL, EYE_SPAN, FINDER_SPANS, MIDDLE, SIDE
from gazezoo_plugins.rendered.backdrop import draw_backdrop
from gazezoo_plugins.rendered.dataset import Rendered

CORNERS = [f"{name}_{axis}_px" for name in ("right_outer", "right_inner", "left_inner", "left_outer") for axis in "xy"]
FINDER_SIDE = 80
Example = dict[str, np.ndarray]


def dataset(data: Path, people: int) -> Rendered:
    return Rendered(
        data,
        train=people,
        val=250,
        test=250,
        clips=2,
        frames=1,
        cameras=1,
        crop="face",
        patches=("face", "frame"),
        turn_deg=28,
        blinks=0.15,
        frame_size=(144, 112),
        distance_mm=(350, 900),
        face_span_mm=185,
        seed=1,
    )


class Pictures:
    """One patch of one split, in grey, with the labels that the locator learns."""

    def __init__(self, source: Rendered, patch: str, split: str) -> None:
        rows = source.rows().query("patch == @patch and split == @split")
        self.images = [np.asarray(source.read(name, 0).convert("L")) for name in rows["image"]]
        self.corners = rows[CORNERS].to_numpy(float).reshape(-1, 4, 2)
        self.opening = rows[["right_opening_mm", "left_opening_mm"]].to_numpy(float) / 10
        poses = rows[["head_yaw_deg", "head_pitch_deg", "head_roll_deg"]].to_numpy(float)
        rays = rows[["origin_x_mm", "origin_y_mm", "origin_z_mm"]].to_numpy(float)
        self.head = np.array([_level_pose(pose, ray) for pose, ray in zip(poses, rays, strict=True)])
        centres = self.corners.reshape(-1, 2, 2, 2).mean(2)
        across = centres[:, 1] - centres[:, 0]
        self.angle = np.arctan2(across[:, 1], across[:, 0])
        #: How far apart the eyes would be if the head faced the camera.
        self.span = np.linalg.norm(across, axis=1) / np.maximum(np.cos(self.head[:, 0]), 0.3)


def _level_pose(pose_deg: np.ndarray, ray: np.ndarray) -> np.ndarray:
    """Yaw and pitch in radians, for a camera that looks along `ray` and is level with the eyes."""
    head = rotation_from_degrees(yaw_deg=pose_deg[0], pitch_deg=pose_deg[1], roll_deg=pose_deg[2])
    return np.radians(degrees_of_rotation(ray_frame(ray, right=head[:, 0]) @ head)[:2])


def backdrops(count: int, seed: int) -> list[np.ndarray]:
    """Grey pictures with no face."""
    rng = np.random.default_rng(seed)
    pictures = (draw_backdrop(rng, 160, 160).mean(2) for _ in range(count))
    pictures = (_draped(picture, rng) if rng.random() < 0.6 else picture for picture in pictures)
    return [(255 * np.tanh(picture / (2 * picture.mean())) ** 0.6).astype(np.uint8) for picture in pictures]


def _draped(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bent and softly shaded, as cloth, hair and hands are."""

    def hills(cells: int) -> np.ndarray:
        return cv2.resize(rng.standard_normal((cells, cells), np.float32), picture.shape, interpolation=cv2.INTER_CUBIC)

    y, x = np.indices(picture.shape, np.float32)
    cells = int(rng.integers(3, 9))
    reach = float(rng.uniform(10, 50) / cells)
    bent = cv2.remap(
        picture, x + reach * hills(cells), y + reach * hills(cells), cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
    folds = np.abs(hills(int(rng.integers(4, 14)))) + np.float32(rng.uniform(0.1, 1.5))
    return bent ** np.float32(rng.uniform(0.2, 1)) * folds


def similarity(source: np.ndarray, target: np.ndarray, scale: float, angle: float, mirror: bool) -> np.ndarray:
    """[2, 3] takes `source` to `target`, and lays level what lay at `angle`."""
    cos, sin = np.cos(angle), np.sin(angle)
    linear = scale * np.array([[cos, sin], [-sin, cos]]) * [[-1 if mirror else 1], [1]]
    return np.column_stack([linear, target - linear @ source])


def _warp(image: np.ndarray, matrix: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    scale = np.linalg.norm(matrix[0, :2])
    blur = 0.4 * np.sqrt(max(0, 1 / scale**2 - 1)) + (rng.uniform(0.3, 1.3) / scale if rng.random() < 0.2 else 0)
    if blur > 0.3:
        image = cv2.GaussianBlur(image, (0, 0), blur)
    # OpenCV counts from the first pixel's centre.
    shift = matrix[:, 2] + matrix[:, :2].sum(1) / 2 - 0.5
    border = cv2.BORDER_CONSTANT if rng.random() < 0.4 else cv2.BORDER_REPLICATE
    return cv2.warpAffine(image, np.column_stack([matrix[:, :2], shift]), (side, side), borderMode=border)


def _any_part(image: np.ndarray, side: int, scale: float, rng: np.random.Generator) -> np.ndarray:
    place = rng.uniform(0.2, 0.8, 2) * image.shape[::-1]
    angle = rng.uniform(-np.pi, np.pi) if rng.random() < 0.5 else rng.normal(0, 0.2)
    return _warp(image, similarity(place, np.full(2, side / 2), scale, angle, False), side, rng)


def _relight(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    light = cv2.resize(np.exp(rng.normal(0, 0.25 * rng.random(), (3, 3))).astype(np.float32), image.shape)
    levels = (np.linspace(0, 1, 256, dtype=np.float32) ** np.float32(np.exp(rng.normal(0, 0.3))))[image]
    noise = rng.standard_normal(image.shape, np.float32) * np.float32(0.03 * rng.random() ** 2)
    return np.clip(levels * light + noise, 0, 1)


def refiner_example(faces: Pictures, empty: list[np.ndarray], row: int, rng: np.random.Generator) -> Example:
    """Most guesses are near, as in tracking. Some are as rough as a detector's, and some are of no face."""
    is_face = rng.random() > 0.06
    roughness = rng.choice([0.25, 1.0], p=[0.55, 0.45])
    size = np.exp(rng.normal(0.02, 0.18) * roughness)
    mirror = rng.random() < 0.5
    target = MIDDLE + rng.normal(0, 6, 2) * roughness
    angle = faces.angle[row] + rng.normal(0, 0.22) * roughness
    matrix = similarity(faces.corners[row].mean(0), target, size * EYE_SPAN / faces.span[row], angle, mirror)
    if is_face:
        image = _warp(faces.images[row], matrix, SIDE, rng)
    elif rng.random() < 0.25:
        image = _any_part(empty[rng.integers(len(empty))], SIDE, rng.uniform(0.7, 2.5), rng)
    else:
        # A mouth, a cheek or one eye, or a face upside down.
        away = np.exp(1j * rng.uniform(0, 2 * np.pi)) * rng.uniform(0.8, 1.4) * faces.span[row]
        place = faces.corners[row].mean(0) + np.array([away.real, abs(away.imag)])
        scale = rng.uniform(0.8, 2.5) * EYE_SPAN / faces.span[row]
        image = _warp(faces.images[row], similarity(place, MIDDLE, scale, rng.normal(0, 1), False), SIDE, rng)

    if rng.random() < 0.25:
        # A hand, a mask or a cup, mostly over the lower face.
        cover = np.zeros_like(image)
        centre = rng.integers([0, 55], [SIDE, 110]) if rng.random() < 0.7 else rng.choice([0, SIDE], 2) * [1, 0.5]
        cv2.ellipse(cover, (centre.tolist(), rng.uniform(15, [90, 45]).tolist(), rng.normal(0, 30)), 1, -1)
        cv2.copyTo(_any_part(empty[rng.integers(len(empty))], SIDE, 3, rng), cover, image)
    image = _relight(image, rng)
    if rng.random() < 0.35:
        # The picture ends near the face.
        top, bottom, left, right = rng.integers([-10, 52, -25, 80], [16, 90, 16, 120]).clip(0)
        kept = np.zeros_like(image)
        kept[top:bottom, left:right] = 1
        image *= kept

    order = slice(None, None, -1 if mirror else 1)
    return {
        "images": image[None],
        "corners": (faces.corners[row] @ matrix[:, :2].T + matrix[:, 2])[order],
        "opening": faces.opening[row][order],
        "head": faces.head[row] * [-1 if mirror else 1, 1],
        "log_size": np.log(size),
        "is_face": np.float32(is_face),
        "weight": np.float32(is_face * (1 if roughness < 1 else 0.5)),
    }


def decoy_example(backdrop: np.ndarray, matrix: np.ndarray, rng: np.random.Generator) -> Example:
    """With no face, so only its `is_face` is learnt."""
    return {
        "images": _relight(_warp(backdrop, matrix, SIDE, rng), rng)[None],
        "corners": np.zeros((4, 2)),
        "opening": np.zeros(2),
        "head": np.zeros(2),
        **dict.fromkeys(["log_size", "is_face", "weight"], np.float32(0)),
    }


def finder_example(
    frames: Pictures, faces: Pictures, empty: list[np.ndarray], row: int, rng: np.random.Generator
) -> Example:
    kind = rng.choice(["face", "nothing", "too near"], p=[0.6, 0.34, 0.06])
    span = np.exp(rng.uniform(np.log(0.85 * FINDER_SPANS[0]), np.log(1.15 * FINDER_SPANS[1])))
    mirror = rng.random() < 0.5
    target = rng.uniform(10, FINDER_SIDE - 10, 2)
    angle = rng.uniform(-1, 1) if rng.random() < 0.45 else 0
    matrix = similarity(frames.corners[row].mean(0), target, span / frames.span[row], angle, mirror)
    eyes = (frames.corners[row].reshape(2, 2, 2).mean(1) @ matrix[:, :2].T + matrix[:, 2])[:: -1 if mirror else 1]
    if kind == "face":
        image = _warp(frames.images[row], matrix, FINDER_SIDE, rng)
    elif kind == "nothing":
        image = _any_part(empty[rng.integers(len(empty))], FINDER_SIDE, rng.uniform(0.5, 1.2), rng)
    else:
        image = _any_part(faces.images[row], FINDER_SIDE, rng.uniform(40, 80) / faces.span[row], rng)

    cells = CELL * np.stack(np.meshgrid(*[np.arange(FINDER_SIDE // CELL)] * 2), -1) + 0.5
    distance = np.linalg.norm(cells - target, axis=2) if kind == "face" else np.full(cells.shape[:2], np.inf)
    return {"images": _relight(image, rng)[None], "eyes": eyes, "span": np.float32(span), "distance": distance}


def stack(examples: list[Example]) -> dict[str, torch.Tensor]:
    return {key: torch.tensor(np.stack([example[key] for example in examples])).float() for key in examples[0]}
