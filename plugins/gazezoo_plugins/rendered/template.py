"""What all people share: the mesh with its eyes capped, and fields on it that shape and colour a person."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from gazezoo_plugins.rendered.facekit import FaceKit

#: Toward the outer corner of each eye, along x.
OUTWARD = (-1, 1)
#: The inner and outer corner of each eye among the 68 landmarks.
EYE_CORNERS = ((39, 36), (42, 45))
#: The lids move the skin within this distance of their rim.
_LID_REACH_MM = 22
_BLOTCHES = 16


class Lid(NamedTuple):
    """The upper or lower lid of one eye."""

    #: The vertices that touch the eyeball, from the inner corner to the outer.
    rim: np.ndarray
    #: The vertices that move with it, how far along the rim each lies (0 to 1), and its share of the rim's move.
    skin: np.ndarray
    along: np.ndarray
    share: np.ndarray


@dataclass(frozen=True)
class Template:
    #: [V, 3]. The last two vertices are the tips of the caps that close the eyes' holes.
    neutral: np.ndarray
    #: [T, 3], and [T] which eye's cap each triangle belongs to, or -1.
    triangles: np.ndarray
    cap_of_triangle: np.ndarray
    landmarks: np.ndarray
    #: [shapes, 3V] ICT's identities, then the `eye_shapes`.
    shapes: np.ndarray
    eye_shapes: tuple[str, ...]
    #: [shapes, 3V]
    expressions: np.ndarray
    #: Each eye's upper and lower lid.
    lids: tuple[tuple[Lid, Lid], ...]
    #: [V, 5] for textures: the neutral x and y, the distance from the nearest rim, the place along it, and 1 above it.
    texture_coordinates: np.ndarray
    #: [V] each from 0 to 1, by name.
    regions: dict[str, np.ndarray]
    #: [fields, V] smooth random patterns.
    blotches: np.ndarray
    #: [V] how far above an average hairline, in mm.
    above_hairline: np.ndarray

    @classmethod
    def of(cls, kit: FaceKit) -> "Template":
        kit = _without_hidden_ring(kit)
        rims = [_rim(kit, eye) for eye in range(2)]
        tips = [kit.neutral[np.r_[upper, lower]].mean(0) for upper, lower in rims]
        neutral = np.r_[kit.neutral, tips]
        caps = [_cap(rim, len(kit.neutral) + eye, eye) for eye, rim in enumerate(rims)]
        distance = np.r_[_distance_from(kit, np.concatenate([*rims[0], *rims[1]])), 0, 0]
        along, above = _place_on_lids(neutral, rims[1])
        eye_shapes = _eye_shapes(neutral, distance, above)
        tip_offsets = ((0, 0), (0, 2), (0, 0))
        shapes = np.r_[np.pad(kit.identities, tip_offsets), list(eye_shapes.values())]

        def lid(eye: int, upper: bool) -> Lid:
            near = (distance < _LID_REACH_MM) & (np.sign(neutral[:, 0]) == OUTWARD[eye]) & (above == upper)
            share = _bell(distance[near], 8 if upper else 7)
            return Lid(rims[eye][0 if upper else 1], np.flatnonzero(near), along[near], share)

        return cls(
            neutral=neutral,
            triangles=np.concatenate([kit.triangles, *caps]).astype(np.int32),
            cap_of_triangle=np.repeat([-1, 0, 1], [len(kit.triangles), *map(len, caps)]).astype(np.int8),
            landmarks=kit.landmarks,
            shapes=shapes.reshape(len(shapes), -1).astype(np.float32),
            eye_shapes=tuple(eye_shapes),
            expressions=np.pad(kit.expressions, tip_offsets).reshape(len(kit.expressions), -1),
            lids=tuple((lid(eye, True), lid(eye, False)) for eye in range(2)),
            texture_coordinates=np.c_[neutral[:, :2], distance, along, above].astype(np.float32),
            regions=_regions(neutral, distance, above),
            blotches=_blotches(neutral),
            above_hairline=_above_hairline(neutral),
        )

    def around_the_eyes(self) -> "Template":
        """With only the triangles that an eye crop can show, or that shade one."""
        _, y, z = self.neutral[self.triangles[:, 0]].T
        kept = (np.abs(y + 3) < 48) & (z < 70)
        return replace(self, triangles=self.triangles[kept], cap_of_triangle=self.cap_of_triangle[kept])


def _bell(value: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.square(value / width)))


def _ramp(value: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.asarray(np.clip((value - start) / (end - start), 0, 1))


def _edges(triangles: np.ndarray) -> np.ndarray:
    return np.sort(triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2), axis=1)


def _rim(kit: FaceKit, eye: int) -> tuple[np.ndarray, np.ndarray]:
    """The upper and the lower half of the border of one eye's hole, each from the inner corner to the outer."""
    edges, uses = np.unique(_edges(kit.triangles), axis=0, return_counts=True)
    border = np.unique(edges[uses == 1])
    centre = kit.neutral[kit.landmarks[list(EYE_CORNERS[eye])]].mean(0)
    ring = border[np.linalg.norm(kit.neutral[border] - centre, axis=1) < 20]
    ring = ring[np.argsort(OUTWARD[eye] * kit.neutral[ring, 0])]
    x, y, _ = kit.neutral[ring].T
    height = np.interp(np.abs(x), np.abs(x[[0, -1]]), y[[0, -1]]) - y
    return ring[height >= 0], ring[height <= 0]


def _without_hidden_ring(kit: FaceKit) -> FaceKit:
    """The innermost ring of skin around each eye lies behind the lids. The next one is the rim that is seen."""
    hidden = np.concatenate([*_rim(kit, 0), *_rim(kit, 1)])
    return replace(kit, triangles=kit.triangles[~np.isin(kit.triangles, hidden).any(1)])


def _cap(rim: tuple[np.ndarray, np.ndarray], tip: int, eye: int) -> np.ndarray:
    """A fan of triangles over an eye's hole. It only marks the pixels in which the eyeball is seen."""
    upper, lower = rim
    ring = np.r_[upper, lower[-2::-1]][:: -OUTWARD[eye]]
    return np.c_[ring[:-1], ring[1:], np.full(len(ring) - 1, tip)]


def _distance_from(kit: FaceKit, sources: np.ndarray) -> np.ndarray:
    """Along the mesh's edges."""
    start, end = np.unique(_edges(kit.triangles), axis=0).T
    lengths = np.linalg.norm(kit.neutral[start] - kit.neutral[end], axis=1)
    graph = sparse.csr_matrix((lengths, (start, end)), shape=(len(kit.neutral),) * 2)
    return np.asarray(np.minimum(csgraph.dijkstra(graph, directed=False, indices=sources, min_only=True), 1000))


def _place_on_lids(neutral: np.ndarray, rim: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """How far each vertex is from the inner end of the rim (0) to the outer (1), and whether it is above the eye."""
    inner, outer = neutral[rim[0][[0, -1]]]
    along = (np.abs(neutral[:, 0]) - inner[0]) / (outer[0] - inner[0])
    above = neutral[:, 1] < np.interp(along, [0, 1], [inner[1], outer[1]])
    return along, above


def _eye_shapes(neutral: np.ndarray, distance: np.ndarray, above: np.ndarray) -> dict[str, np.ndarray]:
    """Offsets [V, 3] of about 1 mm each, for ways in which eyes differ more than ICT's identities do."""
    x, y, z = neutral.T
    outward = np.sign(x)
    from_pupil = np.abs(x) - 32
    around = _bell(np.maximum(distance - 3, 0), 11)
    inner_corner = _bell(np.hypot(np.abs(x) - 18.5, y), 5) * (z < 20)
    bridge = _bell(x, 11) * _bell(y - 3, 20) * (z < 20)

    def moved(weight: np.ndarray, dx: np.ndarray | float = 0, dy: float = 0, dz: float = 0) -> np.ndarray:
        return np.stack([weight * dx, weight * dy, weight * dz], axis=1)

    return {
        "slant": moved(around * from_pupil / 13, dy=-1),
        "width": moved(around * from_pupil / 13, dx=outward),
        "prominence": moved(around, dz=-1),
        "hood": moved(above * _bell(distance - 7.5, 3.2), dy=1.3, dz=-1),
        "fullness": moved(above * _bell(distance - 10, 6), dz=-1),
        "hollow": moved(above * _bell(distance - 10, 3.5), dz=1),
        "bag": moved(~above * _bell(distance - 10, 4) * _bell(from_pupil, 14), dz=-1),
        "lower roll": moved(~above * _bell(distance - 4.5, 2.2) * _bell(from_pupil, 12), dz=-1),
        "epicanthus": moved(inner_corner, dx=outward, dy=0.8, dz=-0.6),
        "low bridge": moved(bridge, dz=1),
    }


def _regions(neutral: np.ndarray, distance: np.ndarray, above: np.ndarray) -> dict[str, np.ndarray]:
    x, y, z = neutral.T
    side = np.abs(x)
    front = _ramp(z, 60, 35)
    lips = _ramp(np.hypot(x / 26, (y - 67.5) / 10), 1.1, 0.85) * (z < 0)
    jaw = _ramp(y + 0.75 * np.maximum(side - 30, 0), 62, 82) * _ramp(y, 150, 125) * _ramp(z, 75, 55)
    moustache = _ramp(np.hypot(x / 30, (y - 55 - side**2 / 90) / 7), 1.2, 0.7) * (z < 0)
    regions = {
        "around the eyes": _bell(distance, 13),
        "upper lids": above * _bell(distance, 11),
        "under the eyes": ~above * _bell(distance - 11, 5) * _bell(side - 25, 14),
        "inner corners": _bell(np.hypot(side - 14, y + 1), 7) * front,
        "caruncles": _bell(np.hypot((side - 20.3) / 2.2, (y - 0.3) / 1.5), 1) * (distance < 4),
        "cheeks": _bell(np.hypot(side - 45, y - 32), 22) * front,
        "nostrils": _bell(np.hypot((side - 8.5) / 5, (y - 39.5) / 3.5), 1) * _ramp(z, -33, -27) * (z < -10),
        "lips": lips,
        "between the lips": _bell(y - 67.3, 1.2) * (side < 26) * (z < 0),
        "beard": np.maximum(jaw, moustache) * (1 - lips),
        "clothes": _ramp(y + 0.3 * z, 195, 205),
    }
    return {name: weights.astype(np.float32) for name, weights in regions.items()}


def _blotches(neutral: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    waves = rng.normal(size=(_BLOTCHES, 6, 3)) / rng.uniform(5, 25, (_BLOTCHES, 1, 1))
    phases = rng.uniform(0, 2 * np.pi, (_BLOTCHES, 6, 1))
    return np.asarray(np.sin(waves @ neutral.T + phases).mean(1), np.float32)


def _above_hairline(neutral: np.ndarray) -> np.ndarray:
    x, y, z = neutral.T
    hairline = np.interp(z, [0, 25, 45, 68, 80, 105, 125, 180], [-72, -62, -25, 5, -18, -15, 55, 75])
    is_ear = (np.abs(x) > 79) & (y > -20)
    return np.asarray(np.where(is_ear, -50, hairline - y), np.float32)
