"""A person at one moment, lit, and ready to be seen by any camera."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazezoo.geometry import degrees_of_vector, rotation_from_degrees
from gazezoo_plugins.rendered.camera import Camera
from gazezoo_plugins.rendered.lids import move_lid, outline, raise_corners
from gazezoo_plugins.rendered.lighting import Lamps, light_vertices
from gazezoo_plugins.rendered.motion import AHEAD, Moment
from gazezoo_plugins.rendered.person import Person
from gazezoo_plugins.rendered.raster import rasterize, vertex_normals
from gazezoo_plugins.rendered.shading import WHITE_RADIUS, PosedEyes, shade_eyes, shade_skin
from gazezoo_plugins.rendered.strokes import draw_strokes, strokes_along
from gazezoo_plugins.rendered.template import EYE_CORNERS, OUTWARD, Template

#: Each brow's landmarks, outward.
_BROWS = ([21, 20, 19, 18, 17], [22, 23, 24, 25, 26])
_NOSE_BASE = 33
_INNER_LIPS = [60, 62, 64, 66]
#: The points that `Pose.eye_points` has for each eye.
EYE_POINTS = ("inner", "outer", "upper", "lower", "iris")


@dataclass(frozen=True)
class Pose:
    template: Template
    person: Person
    moment: Moment
    lamps: Lamps
    vertices: np.ndarray
    #: [V, 14] as `shade_skin` takes them.
    attributes: np.ndarray
    eyes: PosedEyes
    #: The strokes of the brows and lashes.
    eye_hair: np.ndarray

    @cached_property
    def eye_points(self) -> np.ndarray:
        """[2, 5, 3] each eye's corners, the middle of each lid's rim, and the centre of its iris."""
        points = np.empty((2, len(EYE_POINTS), 3))
        for eye, lids in enumerate(self.template.lids):
            points[eye, :2] = self.vertices[self.template.landmarks[list(EYE_CORNERS[eye])]]
            middle = self.eyes.ends[eye].mean()
            for place, lid in enumerate(lids, 2):
                x, y, z = self.vertices[lid.rim[:: OUTWARD[eye]]].T
                points[eye, place] = middle, np.interp(middle, x, y), np.interp(middle, x, z)
        points[:, 4] = self.eyes.iris_centres
        return points

    def draw(self, camera: Camera, backdrop: np.ndarray, reflection: np.ndarray, with_body: bool) -> np.ndarray:
        """Linear RGB [H, W, 3], drawn over `backdrop` in place. `reflection` is what any glasses mirror."""
        triangles = self.template.triangles
        person = self.person
        image = backdrop
        seen, weights, depth = rasterize(self.vertices, triangles, camera.projection, camera.width, camera.height)
        shade_skin(image, seen, weights, triangles, self.attributes, person.skin, self.lamps, -camera.rotation[2])
        rays = np.linalg.inv(camera.projection[:, :3])
        shade_eyes(image, seen, self.template.cap_of_triangle, rays, camera.position, self.eyes, person.eye, self.lamps)
        light = 0.8 * self.lamps.ambient + 0.6 * self.lamps.colours.sum(0)
        if with_body:
            draw_strokes(image, depth, self._mouth_and_body, camera.projection, light)
        draw_strokes(image, depth, self.eye_hair, camera.projection, light)
        if person.glasses:
            person.glasses.refract(image, camera, reflection)
        draw_strokes(image, depth, person.strokes, camera.projection, light)
        return image

    @cached_property
    def _mouth_and_body(self) -> np.ndarray:
        landmarks = self.vertices[self.template.landmarks]
        throat = landmarks[_INNER_LIPS].mean(0) + np.array([[[-8, 0, 22], [8, 0, 22]]])
        x = np.linspace(-22, 22, 9)
        teeth = landmarks[_NOSE_BASE] + np.c_[x, np.full_like(x, 19.5), 9 + x**2 / 32]
        # The body stays in the room's frame as the head turns.
        shoulders = [[-150, 250, 110], [0, 225, 110], [150, 250, 110]]
        chest = [[-70, 330, 110], [0, 560, 110], [70, 330, 110]]
        body = np.array([shoulders, chest]) @ self.moment.head
        return np.concatenate(
            [
                strokes_along(throat, 44, np.array([0.04, 0.012, 0.012])),
                strokes_along(teeth[None], 9, np.array([0.5, 0.46, 0.38]) * (1 - np.abs(x[1:, None]) / 40)),
                strokes_along(body, np.array([[140], [290]]), self.person.clothes_colour),
            ]
        )


def pose(template: Template, person: Person, moment: Moment, lamps: Lamps) -> Pose:
    """`lamps` are in the room's frame."""
    lamps = lamps.turned(moment.head)
    vertices = person.vertices + (moment.expression @ template.expressions).reshape(-1, 3)
    eyeballs = person.eyeballs
    iris_centres = np.empty((2, 3))
    axes = np.empty((2, 3))
    ball_centres = np.empty((2, 3))
    outlines = []
    hair = []
    for eye, lids in enumerate(template.lids):
        outward = OUTWARD[eye]
        corners = person.vertices[template.landmarks[list(EYE_CORNERS[eye])]]
        rest = corners.mean(0) + eyeballs.pupil * [outward, 1, 1]
        yaw, pitch = degrees_of_vector(moment.target - rest)
        yaw -= outward * eyeballs.kappa_outward_deg
        pitch += eyeballs.kappa_upward_deg
        axes[eye] = rotation_from_degrees(yaw_deg=yaw, pitch_deg=pitch) @ AHEAD
        levers = np.array([eyeballs.lever_sideways, eyeballs.lever_vertical, eyeballs.lever_sideways])
        iris_centres[eye] = rest + levers * (axes[eye] - AHEAD)
        ball_centres[eye] = rest - (WHITE_RADIUS - 1) * AHEAD

        pupil_rise = rest[1] - iris_centres[eye, 1]
        raise_corners(vertices, lids, person.lids.corners_follow * pupil_rise)
        above, below = person.lids.heights(pupil_rise, moment.widening, moment.squint)
        outlines.append(outline(vertices, lids, person.lids, rest[1] - above, rest[1] + below, moment.closure))
        for lid, rim_y in zip(lids, outlines[eye], strict=True):
            move_lid(vertices, lid, rim_y, rest)
        upper_rim, lower_rim = (vertices[lid.rim] for lid in lids)
        vertices[eye - 2] = (upper_rim[len(upper_rim) // 2] + lower_rim[len(lower_rim) // 2]) / 2

        droop = (outlines[eye][0, len(rim_y) // 2] - rest[1] + person.lids.above_pupil) / 12
        hair.append(person.brows.on(vertices[template.landmarks[_BROWS[eye]]], outward, person.hair_colour))
        hair.append(person.lashes.on(upper_rim, lower_rim, outward, droop, person.hair_colour))

    normals = vertex_normals(vertices, template.triangles)
    light = light_vertices(vertices, normals, template.triangles, lamps)
    attributes = np.hstack([person.colours * light[:, :3], normals, light[:, 3:], template.texture_coordinates])
    ends = np.array([vertices[upper.rim[[0, -1]], 0] for upper, _ in template.lids], float)
    visible = np.array([light[lower.rim, 3:].mean(0) for _, lower in template.lids], float)
    eyes = PosedEyes(iris_centres, axes, ball_centres, ends, np.array(outlines), visible)
    return Pose(template, person, moment, lamps, vertices, attributes, eyes, np.concatenate(hair))
