"""The colours of a person's skin: broad ones for each vertex, and fine ones by the distance from the lids' rim."""

import numpy as np
from numpy.random import Generator

from gazezoo_plugins.rendered.shading import PROFILE_MM, PROFILE_STEPS, SkinLook
from gazezoo_plugins.rendered.template import Template

_DISTANCES = np.linspace(0, PROFILE_MM, PROFILE_STEPS)
#: How blood and pigment darken red, green and blue.
_RED = np.array([0.25, 1, 0.95])
_BROWN = np.array([0.85, 1, 1.05])


def vertex_colours(
    template: Template, rng: Generator, skin: np.ndarray, hair: np.ndarray, clothes: np.ndarray, is_bald: bool
) -> np.ndarray:
    """[V, 3] linear RGB."""
    eye_shadow = rng.uniform(0.2, 1.1) * rng.uniform(0.6, 1.2, 3) if rng.random() < 0.12 else 0.15 * rng.random() * _RED
    darkening = {
        "around the eyes": rng.uniform(0.05, 0.65) * _BROWN,
        "upper lids": eye_shadow,
        "under the eyes": rng.uniform(-0.05, 0.35) * _BROWN,
        "inner corners": rng.uniform(-0.1, 0.4) * _BROWN,
        "caruncles": rng.uniform(0.2, 0.9) * _RED + rng.uniform(0.2, 1.3),
        "cheeks": rng.uniform(0, 0.25) * _RED,
        "nostrils": rng.uniform(0.8, 2.5) * _BROWN,
        "lips": rng.uniform(0.2, 0.8) * _RED + rng.uniform(0, 1) ** 3,
        "between the lips": rng.uniform(0.3, 1.5) * _BROWN,
    }
    fields = np.concatenate([[template.regions[name] for name in darkening], template.blotches])
    blotches = rng.normal(0, rng.uniform(0.02, 0.1), (len(template.blotches), 1)) * (_RED + _BROWN) / 2
    amounts = np.concatenate([list(darkening.values()), blotches]).astype(np.float32)
    colours = np.exp(np.log(skin.astype(np.float32))[:, None] - amounts.T @ fields)  # [3, V]

    def cover(colour: np.ndarray, share: np.ndarray) -> None:
        colours[:] += (colour.astype(np.float32)[:, None] - colours) * share

    if rng.random() < 0.3:
        cover(hair, template.regions["beard"] * rng.uniform(0.15, 0.95))
    scalp = np.clip((template.above_hairline - rng.normal(0, 8)) / 10, 0, 1)
    cover(hair, scalp * (rng.uniform(0, 0.9) if is_bald else 1))
    cover(clothes, template.regions["clothes"])
    return np.ascontiguousarray(colours.T)


def skin_look(rng: Generator, fold: float) -> SkinLook:
    age = rng.random() ** 2
    has_crease = rng.random() > 0.5 * fold
    crease = rng.uniform(3, 5.5) if fold else rng.uniform(3.5, 8.5)
    has_liner = rng.random() < 0.15

    # The first millimetre or so of each lid is its wet margin, and the lashes grow just beyond it.
    upper = rng.uniform(1.2, 3.2) * _beyond(rng.uniform(1.5, 3.8 if has_liner else 2.8)) * (1.4 if has_liner else 1)
    upper += has_crease * rng.uniform(0.2, 1.1) * _line(crease, rng.uniform(0.3, 0.9))
    upper += _wrinkles(rng, age, 4, 16)
    lower = rng.uniform(-0.35, 0.25) * _beyond(1.3) + rng.uniform(0.1, 0.9) * _beyond(0.3)
    lower += (rng.uniform(0.8, 2.2) if has_liner else rng.uniform(0, 0.55)) * _line(rng.uniform(1.6, 2.3), 0.7)
    lower += rng.uniform(0, 0.3) * _line(rng.uniform(4.5, 9), rng.uniform(0.4, 1.3))
    lower += _wrinkles(rng, age, 4, 18)

    wet_margin = rng.uniform(0.1, 0.4) * _beyond(1.5)[:, None] * _RED
    profiles = np.exp(-np.stack([lower, upper])[..., None] * _BROWN - wet_margin)
    return SkinLook(
        lid_profiles=profiles.astype(np.float32),
        crease_slant=rng.normal(-0.5 * fold, 0.2),
        grain=rng.uniform(0.01, 0.1),
        spots=rng.uniform(0, 1) ** 3,
        gloss=0.01 + 0.14 * rng.random() ** 2,
        sharpness=rng.uniform(10, 50),
        offset=rng.uniform(0, 256),
    )


def _beyond(distance: float) -> np.ndarray:
    """1 from the rim up to about this distance."""
    return np.asarray(np.exp(-((_DISTANCES / distance) ** 4)))


def _line(distance: float | np.ndarray, width: float | np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.square((_DISTANCES - distance) / width)))


def _wrinkles(rng: Generator, age: float, nearest: float, farthest: float) -> np.ndarray:
    lines = _line(rng.uniform(nearest, farthest, (5, 1)), rng.uniform(0.25, 0.6, (5, 1)))
    return np.asarray(rng.uniform(0, 0.08 + 0.35 * age, 5) @ lines)
