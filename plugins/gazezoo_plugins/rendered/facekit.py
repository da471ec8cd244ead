"""Reads ICT-FaceKit's morphable head (Li et al., CVPR 2020; MIT licence)."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazezoo import GazezooError, read_json, read_text

IDENTITIES = 100
#: Each is the sum of its left and right shape, where it has two. The lids are moved by `lids`, not by these.
EXPRESSIONS = (
    "browDown",
    "browInnerUp",
    "browOuterUp",
    "cheekSquint",
    "cheekRaiser",
    "noseSneer",
    "mouthSmile",
    "mouthUpperUp",
    "mouthLowerDown",
    "mouthFrown",
    "mouthPress",
    "jawOpen",
    "mouthPucker",
)
_ONE_SIDED = ("jawOpen", "mouthPucker")
_NEUTRAL = "generic_neutral_mesh.obj"
_INDICES = "vertex_indices.json"
_ALL_VERTICES = 26719
#: The face, head and neck come first. The sockets, teeth and eyeballs that follow are not used.
_SKIN_VERTICES = 11248
_SKIN_POLYGONS = 11144
#: The eyes' corners among the usual 68 landmarks, from the picture's left.
CORNERS = [36, 39, 42, 45]
#: From ICT's cm, with y up and z toward the viewer.
_TO_HEAD_FRAME = np.array([10, -10, -10], np.float32)


@dataclass(frozen=True)
class FaceKit:
    """The skin of the head, with holes for the eyes and the mouth."""

    #: [V, 3]
    neutral: np.ndarray
    #: [T, 3] vertex numbers.
    triangles: np.ndarray
    #: [68] vertex numbers.
    landmarks: np.ndarray
    #: [shapes, V, 3] offsets from `neutral`.
    identities: np.ndarray
    expressions: np.ndarray


def model_folder(data: Path) -> Path:
    """`FaceXModel`, given itself or the clone that holds it, once every file that is needed is known to be there."""
    folder = data / "FaceXModel" if (data / "FaceXModel").is_dir() else data
    for name in _file_names():
        if not (folder / name).is_file():
            raise GazezooError(
                f"{folder} has no {name}. --data must be a clone of github.com/ICT-VGL/ICT-FaceKit, "
                "or its FaceXModel folder."
            )
    return folder


def content_digest(folder: Path) -> str:
    content = hashlib.sha256()
    for name in _file_names():
        content.update((folder / name).read_bytes())
    return content.hexdigest()[:16]


def read_facekit(folder: Path) -> FaceKit:
    landmarks = np.array(read_json(folder / _INDICES)["idx_to_landmark_verts"])
    neutral = _vertices(folder / _NEUTRAL)

    def offsets(names: list[str]) -> np.ndarray:
        return np.sum([_vertices(folder / name) - neutral for name in names], axis=0)

    return FaceKit(
        neutral=neutral - neutral[landmarks[CORNERS]].mean(0),
        triangles=_triangles(folder / _NEUTRAL),
        landmarks=landmarks,
        identities=np.stack([offsets([name]) for name in _identity_files()]),
        expressions=np.stack([offsets(_expression_files(name)) for name in EXPRESSIONS]),
    )


def _identity_files() -> list[str]:
    return [f"identity{number:03d}.obj" for number in range(IDENTITIES)]


def _expression_files(name: str) -> list[str]:
    return [f"{name}.obj"] if name in _ONE_SIDED else [f"{name}_L.obj", f"{name}_R.obj"]


def _file_names() -> list[str]:
    expressions = [file for name in EXPRESSIONS for file in _expression_files(name)]
    return [_NEUTRAL, _INDICES, *_identity_files(), *expressions]


def _vertices(path: Path) -> np.ndarray:
    lines = [line for line in read_text(path).splitlines() if line.startswith("v ")]
    if len(lines) != _ALL_VERTICES:
        raise GazezooError(f"{path} has {len(lines):,} vertices, and ICT Face Model Light has {_ALL_VERTICES:,}.")
    try:
        return np.loadtxt(lines[:_SKIN_VERTICES], np.float32, usecols=(1, 2, 3)) * _TO_HEAD_FRAME
    except ValueError as error:
        raise GazezooError(f"{path} is damaged: {error}") from error


def _triangles(path: Path) -> np.ndarray:
    lines = [line for line in read_text(path).splitlines() if line.startswith("f ")]
    if len(lines) < _SKIN_POLYGONS:
        raise GazezooError(f"{path} is cut short: it has only {len(lines):,} polygons.")
    triangles = []
    for line in lines[:_SKIN_POLYGONS]:
        polygon = [int(corner.partition("/")[0]) - 1 for corner in line.split()[1:]]
        triangles += [(polygon[0], polygon[k], polygon[k + 1]) for k in range(1, len(polygon) - 1)]
    return np.array(triangles, np.int32)
