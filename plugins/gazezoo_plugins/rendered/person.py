"""A seeded person: the shape of the head, the anatomy of the eyes, and colours."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gazezoo_plugins.rendered.facekit import CORNERS, IDENTITIES
from gazezoo_plugins.rendered.glasses import Glasses
from gazezoo_plugins.rendered.hair import Brows, Lashes, scalp_hair
from gazezoo_plugins.rendered.lids import LidShape
from gazezoo_plugins.rendered.shading import EyeLook, SkinLook
from gazezoo_plugins.rendered.skin import skin_look, vertex_colours
from gazezoo_plugins.rendered.template import Template


class Eyeballs(NamedTuple):
    """Where the eyeballs sit, and how they turn."""

    #: The pupil when the eye looks straight ahead, from the middle of the eye's corners: outward, down and back.
    pupil: np.ndarray
    #: From the iris back to the centre of rotation, which lies deeper for sideways turns than for vertical ones.
    lever_sideways: float
    lever_vertical: float
    #: Kappa: how far outward and upward of the line of sight the eye's own axis points.
    kappa_outward_deg: float
    kappa_upward_deg: float


@dataclass(frozen=True)
class Person:
    #: [V, 3] without an expression.
    vertices: np.ndarray
    #: [V, 3] linear RGB.
    colours: np.ndarray
    skin: SkinLook
    eye: EyeLook
    eyeballs: Eyeballs
    lids: LidShape
    lashes: Lashes
    brows: Brows
    glasses: Glasses | None
    hair_colour: np.ndarray
    clothes_colour: np.ndarray
    #: Strokes that do not move with an expression: the hair, and the frame of any glasses.
    strokes: np.ndarray


def draw_person(template: Template, rng: Generator, glasses_share: float) -> Person:
    # An epicanthic fold mostly comes with a flatter face, fuller lids and a narrower opening.
    fold = rng.uniform(0.4, 1.2) if rng.random() < 0.4 else 0.0
    vertices = _shape(template, rng, fold)
    darkness = rng.uniform(0.45, 1) if rng.random() < 0.3 else rng.uniform(0, 0.45)
    skin_colour = np.array([0.62, 0.43, 0.35]) * np.exp(-darkness * np.array([1.9, 2.3, 2.6]) + rng.normal(0, 0.04, 3))
    is_fair = darkness < 0.35 and not fold
    hair_colour = _hair_colour(rng, is_fair)
    clothes_colour = rng.uniform(0.1, 0.9) ** 2 * np.exp(rng.normal(0, 0.35, 3)) * 0.8
    glasses = Glasses.draw(rng, vertices[template.landmarks]) if rng.random() < glasses_share else None
    hair = scalp_hair(rng, vertices, hair_colour)
    return Person(
        vertices=vertices,
        colours=vertex_colours(template, rng, skin_colour, hair_colour, clothes_colour, is_bald=not len(hair)),
        skin=skin_look(rng, fold),
        eye=_eye_look(rng, is_fair, darkness),
        eyeballs=_eyeballs(rng, fold),
        lids=LidShape.draw(rng, fold),
        lashes=Lashes.draw(rng, fold),
        brows=Brows.draw(rng),
        glasses=glasses,
        hair_colour=hair_colour,
        clothes_colour=clothes_colour,
        strokes=np.concatenate([hair, glasses.frame]) if glasses else hair,
    )


def _shape(template: Template, rng: Generator, fold: float) -> np.ndarray:
    amounts = {
        "slant": rng.normal(0.1 + 0.6 * fold, 0.8),
        "width": rng.normal(1.5 - 0.8 * fold, 0.9),
        "prominence": rng.normal(2.0 * fold, 1.3),
        "hood": max(0.0, rng.normal(0.3 * fold, 0.7)),
        "fullness": rng.normal(1.3 * fold, 0.7),
        "hollow": 0.0 if fold else max(0.0, rng.normal(0.5, 1.3)),
        "bag": max(0.0, rng.normal(0.2, 0.7)),
        "lower roll": max(0.0, rng.normal(0.3, 0.4)),
        "epicanthus": rng.normal(1.0 * fold - 0.4, 0.5),
        "low bridge": rng.normal(3 * fold, 1.2),
    }
    weights = np.r_[rng.normal(0, 1.05, IDENTITIES), [amounts[name] for name in template.eye_shapes]]
    vertices = template.neutral + (weights.astype(np.float32) @ template.shapes).reshape(-1, 3)
    return np.asarray(vertices - vertices[template.landmarks[CORNERS]].mean(0))


def _eyeballs(rng: Generator, fold: float) -> Eyeballs:
    lever = rng.normal(11.0, 0.45)
    return Eyeballs(
        pupil=rng.normal([0.1 - 0.5 * fold, -1.9 - 1.7 * fold, -4.35], [0.4, 0.65, 0.5]),
        lever_sideways=lever,
        lever_vertical=lever * rng.normal(0.76, 0.04),
        kappa_outward_deg=rng.normal(3.5, 1.5),
        kappa_upward_deg=rng.normal(2.0, 1.0),
    )


def _hair_colour(rng: Generator, is_fair: bool) -> np.ndarray:
    if rng.random() < 0.08:
        return np.full(3, rng.uniform(0.12, 0.6))
    lightness = np.exp(rng.uniform(-4.2, -0.8) if is_fair else rng.uniform(-4.8, -3.2))
    return np.asarray(lightness * np.array([1, rng.uniform(0.55, 0.85), rng.uniform(0.3, 0.55)]))


def _eye_look(rng: Generator, is_fair: bool, darkness: float) -> EyeLook:
    if is_fair and rng.random() < 0.7:
        hue = np.array([[0.7, 1.0, 1.3], [0.9, 1.0, 0.7], [1.3, 0.95, 0.5]])[rng.integers(3)]
        iris = hue * rng.uniform(0.03, 0.17)
    else:
        iris = np.array([1.6, 0.8, 0.4]) * np.exp(rng.uniform(-5.2, -2.9))
    # Beside fair skin, the white of an eye is seldom the brighter of the two.
    whiteness = np.exp(rng.normal(-1.25, 0.33) - 1.0 * darkness)
    sclera = whiteness * np.array([1, rng.uniform(0.86, 0.98), rng.uniform(0.76, 0.98)])
    return EyeLook(
        iris=iris.astype(np.float32),
        sclera=sclera.astype(np.float32),
        iris_radius=rng.normal(6.05, 0.27),
        pupil_radius=rng.uniform(1.1, 3.0),
        limbus_width=rng.uniform(0.4, 1.3),
        limbal_ring=rng.uniform(0.1, 0.75),
        fibres=rng.uniform(0.1, 0.6),
        veins=rng.uniform(0, 0.3),
        corner_shade=rng.uniform(0.3, 0.85),
        lid_shade=rng.uniform(0.5, 0.95),
        lid_shade_mm=rng.uniform(0.8, 3.2),
    )
