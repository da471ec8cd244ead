"""The colour of each pixel of skin and eye. The eyeball is no mesh: each ray is traced through its cornea."""

from typing import NamedTuple

import numpy as np
from numba import njit

from gazezoo_plugins.rendered.lighting import Lamps

Vector = tuple[float, float, float]

#: A lid's colour is tabled in this many steps, up to this distance from its rim.
PROFILE_STEPS = 160
PROFILE_MM = 20.0
#: Of the usual schematic eye.
CORNEA_RADIUS = 7.8
_CORNEA_INDEX = 1.376
#: The iris lies this far behind the cornea's edge.
_IRIS_DEPTH = 0.7
#: The white is drawn on a ball that is larger than the eye, since the conjunctiva fills out the corners.
WHITE_RADIUS = 14.0
_NOISE = np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32)


class SkinLook(NamedTuple):
    #: [2, PROFILE_STEPS, 3] what the lower and the upper lid multiply the skin's colour by.
    lid_profiles: np.ndarray
    #: Negative where the crease runs into the lid at the inner corner.
    crease_slant: float
    grain: float
    spots: float
    gloss: float
    sharpness: float
    #: Where this person's texture starts in the noise.
    offset: float


class EyeLook(NamedTuple):
    #: Linear RGB.
    iris: np.ndarray
    sclera: np.ndarray
    iris_radius: float
    pupil_radius: float
    #: How gradually the iris fades into the white, and how dark its outer ring is.
    limbus_width: float
    limbal_ring: float
    fibres: float
    veins: float
    #: How dark the eyeball is toward the corners and under the upper lid, and how far that lid's shadow reaches.
    corner_shade: float
    lid_shade: float
    lid_shade_mm: float


class PosedEyes(NamedTuple):
    #: [2, 3] the centre of the cornea's edge, the eye's own axis, and the centre of the white's ball.
    iris_centres: np.ndarray
    axes: np.ndarray
    ball_centres: np.ndarray
    #: [2, 2] the x of the inner and the outer end of the lids, and [2, 2, K] the y of the upper and lower rim.
    ends: np.ndarray
    outlines: np.ndarray
    #: [2, L] how much of each lamp reaches the eye.
    visible: np.ndarray


@njit(cache=True, fastmath=True, inline="always")
def _row(array: np.ndarray, number: int) -> Vector:
    return array[number, 0], array[number, 1], array[number, 2]


@njit(cache=True, fastmath=True, inline="always")
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True, fastmath=True, inline="always")
def _along(start: Vector, direction: Vector, length: float) -> Vector:
    return start[0] + length * direction[0], start[1] + length * direction[1], start[2] + length * direction[2]


@njit(cache=True, fastmath=True, inline="always")
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@njit(cache=True, fastmath=True, inline="always")
def _unit(a: Vector) -> Vector:
    scale = 1 / np.sqrt(_dot(a, a) + 1e-12)
    return a[0] * scale, a[1] * scale, a[2] * scale


@njit(cache=True, fastmath=True, inline="always")
def _clip(value: float) -> float:
    return min(1.0, max(0.0, value))


@njit(cache=True, fastmath=True, inline="always")
def _noise(x: float, y: float) -> float:
    """Smooth, with features one unit apart."""
    column = int(x + 4096)
    row = int(y + 4096)
    across = x + 4096 - column
    down = y + 4096 - row
    upper = _NOISE[row & 255, column & 255] * (1 - across) + _NOISE[row & 255, (column + 1) & 255] * across
    lower = _NOISE[(row + 1) & 255, column & 255] * (1 - across) + _NOISE[(row + 1) & 255, (column + 1) & 255] * across
    return upper + down * (lower - upper)


@njit(cache=True, fastmath=True, inline="always")
def _hit(origin: Vector, ray: Vector, centre: Vector, radius: float) -> tuple[Vector, bool]:
    """Where a ray enters a ball, or passes nearest to it, and whether it enters."""
    to_centre = _minus(centre, origin)
    nearest = _dot(to_centre, ray)
    inside = radius * radius - _dot(to_centre, to_centre) + nearest * nearest
    return _along(origin, ray, nearest - np.sqrt(max(inside, 0.0))), inside > 0


@njit(cache=True, fastmath=True)
def shade_skin(
    image: np.ndarray,
    seen: np.ndarray,
    weights: np.ndarray,
    triangles: np.ndarray,
    attributes: np.ndarray,
    look: SkinLook,
    lamps: Lamps,
    toward_camera: np.ndarray,
) -> None:
    """Fill the pixels that see a triangle.

    `attributes` [V, 14] are each vertex's lit colour, normal, view of three lamps, and texture coordinates.
    """
    halfway = lamps.directions + toward_camera
    for lamp in range(len(halfway)):
        halfway[lamp] /= np.sqrt(np.sum(halfway[lamp] ** 2)) + 1e-9
    profiles = look.lid_profiles
    colours = lamps.colours
    here = np.empty(attributes.shape[1], np.float32)
    for row in range(seen.shape[0]):
        for column in range(seen.shape[1]):
            triangle = seen[row, column]
            if triangle < 0:
                continue
            a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
            of_b, of_c = weights[row, column, 0], weights[row, column, 1]
            of_a = np.float32(1) - of_b - of_c
            for k in range(14):
                here[k] = of_a * attributes[a, k] + of_b * attributes[b, k] + of_c * attributes[c, k]
            x, y, distance, along, above = here[9], here[10], here[11], here[12], here[13]

            fine = _noise(1.3 * x + look.offset, 1.7 * y)
            coarse = _noise(0.33 * x, 0.33 * y + look.offset)
            texture = 1 + look.grain * (fine + 0.5 * coarse) - look.spots * _clip(coarse + 0.3 * fine - 1.6)

            # Lines on the lids wander, and fade out past the corners.
            wander = 1 + 0.025 * coarse + above * look.crease_slant * (_clip(along) - 0.5)
            step = min(PROFILE_STEPS - 1, int(max(0.0, distance * wander) * (PROFILE_STEPS / PROFILE_MM)))
            strength = _clip(0.7 + 3 * along) * _clip(6 - 4.6 * along)

            shine = 0.0
            normal = _unit((here[3], here[4], here[5]))
            for lamp in range(3):
                lobe = max(0.0, 1 - look.sharpness / 4 * (1 - _dot(normal, _row(halfway, lamp))))
                shine += colours[lamp, 1] * here[6 + lamp] * (lobe * lobe) * (lobe * lobe)
            shine *= look.gloss * max(0.0, 1 + 0.35 * fine)

            for channel in range(3):
                lid = profiles[0, step, channel] + above * (profiles[1, step, channel] - profiles[0, step, channel])
                image[row, column, channel] = (here[channel] * texture + shine) * (1 + strength * (lid - 1))


@njit(cache=True, fastmath=True)
def shade_eyes(
    image: np.ndarray,
    seen: np.ndarray,
    cap_of_triangle: np.ndarray,
    rays: np.ndarray,
    position: np.ndarray,
    eyes: PosedEyes,
    look: EyeLook,
    lamps: Lamps,
) -> None:
    """Fill the pixels that see an eye's cap. `rays` [3, 3] takes a pixel (x, y, 1) to its direction."""
    origin = (position[0], position[1], position[2])
    for row in range(seen.shape[0]):
        for column in range(seen.shape[1]):
            if seen[row, column] < 0 or cap_of_triangle[seen[row, column]] < 0:
                continue
            eye = cap_of_triangle[seen[row, column]]
            pixel = (column + 0.5, row + 0.5, 1.0)
            ray = _unit((_dot(_row(rays, 0), pixel), _dot(_row(rays, 1), pixel), _dot(_row(rays, 2), pixel)))
            on_white, _ = _hit(origin, ray, _row(eyes.ball_centres, eye), WHITE_RADIUS)
            white_normal = _unit(_minus(on_white, _row(eyes.ball_centres, eye)))
            iris_share, iris_tone, point, cornea_normal = _cornea(origin, ray, eyes, eye, look)
            if iris_share < 0.5:
                point = on_white
            normal = cornea_normal if iris_share >= 0.5 else white_normal
            shade, cornerness = _shade_of_lids(point, eyes, eye, look)

            mirrored = _along(ray, normal, -2 * _dot(ray, normal))
            # The cornea faintly mirrors the room.
            glint = 0.006 * iris_share * max(0.0, 1 + _noise(3 * mirrored[0] + look.veins * 99, 3 * mirrored[1]))
            for lamp in range(3):
                off_axis = 2 * (1 - _dot(mirrored, _row(lamps.directions, lamp))) / lamps.sizes[lamp] ** 2
                glint += eyes.visible[eye, lamp] * lamps.glints[lamp] * _clip(1.5 - off_axis) * (0.2 + 0.8 * iris_share)

            redness = look.veins * max(0.0, _noise(0.7 * point[0], 1.8 * point[1])) * (0.3 + cornerness)
            redness += 0.35 * cornerness**3
            for channel in range(3):
                on_sclera = 0.8 * lamps.ambient[channel]
                on_iris = on_sclera
                for lamp in range(3):
                    arriving = lamps.colours[lamp, channel] * (0.15 + 0.85 * eyes.visible[eye, lamp])
                    on_sclera += arriving * max(0.0, 0.25 + 0.75 * _dot(white_normal, _row(lamps.directions, lamp)))
                    on_iris += arriving * max(0.0, 0.4 + 0.6 * _dot(_row(eyes.axes, eye), _row(lamps.directions, lamp)))
                sclera = look.sclera[channel] * on_sclera * (1 - _clip(redness) * (0.25 if channel == 0 else 0.9))
                iris = (0.003 + look.iris[channel] * iris_tone) * on_iris
                image[row, column, channel] = shade * (sclera + iris_share * (iris - sclera) + glint)


@njit(cache=True, fastmath=True, inline="always")
def _cornea(
    origin: Vector, ray: Vector, eyes: PosedEyes, eye: int, look: EyeLook
) -> tuple[float, float, Vector, Vector]:
    """How much of a ray goes through the cornea, the iris's tone where it lands, and the cornea's point and normal."""
    axis = _row(eyes.axes, eye)
    iris_centre = _row(eyes.iris_centres, eye)
    centre = _along(iris_centre, axis, -np.sqrt(CORNEA_RADIUS**2 - look.iris_radius**2))
    point, is_hit = _hit(origin, ray, centre, CORNEA_RADIUS)
    normal = _unit(_minus(point, centre))
    offset = _minus(point, iris_centre)
    height = _dot(offset, axis)
    if not is_hit or height < -1.2:
        return 0.0, 0.0, point, normal
    sideways = _along(offset, axis, -height)
    # The clear cornea is a little wider than it is high.
    radius = np.sqrt(_dot(sideways, sideways) + 0.12 * sideways[1] ** 2)
    share = _clip(0.5 + (look.iris_radius - radius) / look.limbus_width)

    # Snell's law.
    cosine = -_dot(ray, normal)
    ratio = 1 / _CORNEA_INDEX
    bending = ratio * cosine - np.sqrt(1 - ratio * ratio * (1 - cosine * cosine))
    bent = _along(_along((0.0, 0.0, 0.0), ray, ratio), normal, bending)
    landing = _along(offset, bent, (max(height, 0.0) + _IRIS_DEPTH) / max(0.1, -_dot(bent, axis)))
    landing = _along(landing, axis, -_dot(landing, axis))
    from_pupil = np.sqrt(_dot(landing, landing)) + 1e-6

    fibres = _noise(7 * landing[0] / from_pupil + 40 * eye + 0.3 * from_pupil, 7 * landing[1] / from_pupil)
    ring = look.limbal_ring * _clip((radius - look.iris_radius + 1.6) / 1.1)
    tone = max(0.1, 1 + look.fibres * fibres) * (1 - ring) * _clip(0.5 + 3 * (from_pupil - look.pupil_radius))
    return share, tone, point, normal


@njit(cache=True, fastmath=True, inline="always")
def _shade_of_lids(point: Vector, eyes: PosedEyes, eye: int, look: EyeLook) -> tuple[float, float]:
    """The share of the light that the lids leave a point, and how near a corner it is, from 0 to 1."""
    along = _clip((point[0] - eyes.ends[eye, 0]) / (eyes.ends[eye, 1] - eyes.ends[eye, 0]))
    place = min(along, 0.999) * (eyes.outlines.shape[2] - 1)
    before = int(place)
    beyond = place - before
    upper = eyes.outlines[eye, 0, before] * (1 - beyond) + eyes.outlines[eye, 0, before + 1] * beyond
    lower = eyes.outlines[eye, 1, before] * (1 - beyond) + eyes.outlines[eye, 1, before + 1] * beyond
    cornerness = abs(2 * along - 1)
    shade = 1 - look.lid_shade * np.exp(-max(0.0, point[1] - upper) / look.lid_shade_mm)
    shade *= 1 - 0.35 * look.lid_shade * _clip(1 - (lower - point[1]) / 0.9)
    shade *= 1 - look.corner_shade * cornerness**3
    return shade, cornerness
