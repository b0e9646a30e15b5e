"""A generated mammogram with masses whose true outlines are known. It shows no patient."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.special import expit

from mammoshape.checks import as_whole_number
from mammoshape.imaging import blurred
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Box, Mass

# By kind of mass: its centre (row, column) and radius, in pixels.
type MassPlaces = dict[str, tuple[int, int, int]]

_SHAPE = (1440, 1080)
_SPACING_MM = 0.12
MASSES = {"round": (470, 400, 62), "lobulated": (1010, 330, 72), "spiculated": (760, 610, 58)}


@dataclass(frozen=True)
class Sample:
    """A generated mammogram with its three masses: `round`, `lobulated` and `spiculated`.

    Attributes
    ----------
    image : Mammogram
        1440 x 1080 pixels of 0.12 mm.
    boxes : dict of Box
        A loose box around each mass, by its kind.
    masses : dict of Mass
        The true outline of each mass, by its kind.
    """

    image: Mammogram
    boxes: dict[str, Box]
    masses: dict[str, Mass]


def synthetic_mammogram(seed: int = 0) -> Sample:
    """Generate a 12-bit craniocaudal view with three masses whose true outlines are known.

    Parameters
    ----------
    seed : int, default 0
        Another seed gives other tissue and other outlines, in the same places.

    Returns
    -------
    Sample
        The `image`, and the masses' `boxes` and true `masses` by kind.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> sample.image.pixels.shape, list(sample.boxes)
    ((1440, 1080), ['round', 'lobulated', 'spiculated'])
    """
    random = np.random.default_rng(abs(as_whole_number(seed, "The seed")))
    return exposed(breast(random), MASSES, random)


def exposed(tissue: tuple[Array, Array], placed: MassPlaces, random: np.random.Generator) -> Sample:
    """An image of a `breast` with these masses."""
    density, thickness = tissue[0].copy(), tissue[1]
    boxes, masses = {}, {}
    for kind, (row, column, radius) in placed.items():
        inside, shadow = mass_shadow(kind, radius, random)
        half = len(inside) // 2
        window = Box(column, row, column + 1, row + 1).grown(half, half)
        density[window.slices] += 0.2 * shadow
        masses[kind] = Mass.from_crop(inside, (window.y0, window.x0), _SHAPE)
        boxes[kind] = masses[kind].box.grown(radius // 4, radius // 4)
    noise = blurred(random.standard_normal(_SHAPE, np.float32), 0.6) * (0.004 + 0.012 * thickness)
    pixels = np.clip(density + noise + 0.02, 0, 1) * 4095
    return Sample(Mammogram(pixels.astype(np.uint16), (_SPACING_MM, _SPACING_MM)), boxes, masses)


def power_law_texture(shape: tuple[int, int], beta: float, random: np.random.Generator) -> Array:
    """Noise of unit variance whose power falls as frequency ** -beta; breast tissue has about 3."""
    spectrum = fft.rfft2(random.standard_normal(shape, np.float32))
    spectrum *= _amplitudes(*shape, beta)
    texture = fft.irfft2(spectrum, shape)
    return np.asarray((texture - texture.mean()) / texture.std())


@functools.lru_cache(maxsize=3)  # a breast has seven textures, of three kinds
def _amplitudes(rows: int, columns: int, beta: float) -> Array:
    frequency = np.hypot(fft.fftfreq(rows)[:, None], fft.rfftfreq(columns))
    lowest = 4 / max(rows, columns)
    return np.asarray(np.maximum(frequency, lowest).astype(np.float32) ** (-beta / 2))


def mass_shadow(
    kind: str, radius: float, random: np.random.Generator, spikiness: float = 1
) -> tuple[Array, Array]:
    """A square window with a mass at its centre: the exact mask, and its X-ray shadow in 0..1."""
    half = round(2.2 * radius)
    y, x = np.mgrid[-half : half + 1, -half : half + 1].astype(np.float32) / radius
    distance, angle = np.hypot(y, x), np.arctan2(y, x)
    angles = np.linspace(-np.pi, np.pi, 1440, endpoint=False)
    body, spicules = (
        np.interp(angle, angles, profile, period=2 * np.pi)
        for profile in _profile(kind, angles, random)
    )
    depth = (body + spikiness * spicules - distance).astype(np.float32)
    dome = np.sqrt(np.clip(1 - (distance / body) ** 2, 0, 1))
    softness = 0.035 if kind == "spiculated" else 0.02
    rim = blurred((depth > 0).astype(np.float32), max(softness * radius, 0.5))
    fading = np.exp(-np.maximum(distance - body, 0))
    return depth > 0, 0.55 * rim * fading + 0.45 * blurred(dome, 0.05 * radius)


def _profile(kind: str, angles: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """At each angle, the radius of the mass's body and the height of a spicule on it."""

    def wave(order: float) -> Array:
        return np.asarray(np.cos(order * angles + random.uniform(0, 2 * np.pi)))

    body = 1 + 0.06 * wave(2) + 0.015 * wave(3)
    spicules = np.zeros_like(angles)
    if kind == "lobulated":
        body += 0.26 * (np.abs(wave(2.5)) - 0.64) + 0.03 * wave(3)
    elif kind == "spiculated":
        body += 0.06 * wave(3) + 0.04 * wave(5) + 0.03 * wave(7) - 0.1
        count = random.integers(11, 17)
        for position in (np.arange(count) + random.uniform(-0.3, 0.3, count)) * 2 * np.pi / count:
            offset = np.abs((angles - position + np.pi) % (2 * np.pi) - np.pi)
            taper = np.clip(1 - offset / random.uniform(0.12, 0.2), 0, 1) ** 1.6
            spicules = np.maximum(spicules, random.uniform(0.35, 0.95) * taper)
    return body, spicules


def breast(random: np.random.Generator, oblique: bool = False) -> tuple[Array, Array]:
    """X-ray density without masses, and the compressed breast's thickness, both in 0..1."""
    y, x = np.mgrid[-1 : 1 : _SHAPE[0] * 1j, 0 : 1 : _SHAPE[1] * 1j].astype(np.float32)
    muscle = np.zeros_like(y)
    if oblique:  # the breast hangs down from the pectoral muscle, which runs up into the armpit
        muscle = expit((0.3 - x - 0.27 * (y + 1)) / 0.012)
        armpit = 1.01 + 1.6 * (x - 0.36 - 0.1 * (y + 1))
        y = (y - 0.04 - 0.2 * x**2) * 1.1
    nipple = 0.03 * np.exp(-(((y - 0.04) / 0.04) ** 4))
    reach = np.hypot(y / 0.93, np.abs(x / (0.88 + nipple)) ** 0.85)
    if oblique:
        reach = np.where(y < 0, -np.logaddexp(-30 * reach, -30 * armpit) / 30, reach)
    thickness = np.sqrt(np.clip(1 - np.clip((reach - 0.8) / 0.2, 0, 1) ** 2, 0, 1))
    gland = np.exp(-((y / 0.62) ** 4) - ((x - 0.5) / 0.34) ** 4)
    tissue = power_law_texture(_SHAPE, 3.0, random)
    # The zero lines of smooth noise look like ligaments and vessels.
    strands = sum(
        np.exp(-((power_law_texture(_SHAPE, 4.6, random) / width) ** 2))
        * expit(2 * power_law_texture(_SHAPE, 4, random) - 1)
        for width in (0.03, 0.045, 0.06)
    )
    density = 0.34 + gland * (0.13 + 0.035 * tissue) + 0.022 * tissue + 0.035 * strands
    skin = 0.05 * np.exp(-(((reach - 0.992) / 0.006) ** 2))
    return thickness * (density + 0.17 * muscle) + skin, thickness
